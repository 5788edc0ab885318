// Chooses the function to call in a source, and tells from its parameters' names what to pass.
// Failures throw GEMMDOCK_PLUGIN_ERROR, and name the setting that would settle the matter.
#pragma once

#include <optional>

#include "tools/workbench/kernel_file/launch_line.hpp"
#include "tools/workbench/kernel_file/source.hpp"

namespace gemmdock::kernel_file {

// The host function that `entry` names, or else the only one that looks like a product. Null if none does.
const Function* choose_host_function(const std::vector<Function>& functions, const Launch& launch,
                                     const std::string& file);

// The kernel that `kernel` names, or else the only one; null if the source does not tell.
const Function* choose_kernel(const std::vector<Function>& functions, const Launch& launch);

// Nothing unless each parameter finds a place.
std::optional<std::vector<Argument>> place_arguments(const Function& function, const std::vector<Function>& functions);
[[noreturn]] void fail_to_place(const Function& function, const std::string& file);

// Refuses matrices of another type than float.
void check_matrix_types(const std::string& name, const std::vector<Parameter>& parameters, const Launch& launch,
                        const std::string& file);

// "sgemm<64,8>": the macros of the same names give a template its values, and its types are float.
std::string instance_of(const Function& function, const Launch& launch, const std::string& file);

// The macros that name no parameter of a template, where they would be a syntax error.
Macros macros_to_define(const std::vector<Function>& functions, const Launch& launch);

// "assuming solve(A, B, C, M, N, K) multiplies row-major ..."
std::string describe_assumption(const Function& function, const Launch& launch);

}  // namespace gemmdock::kernel_file
