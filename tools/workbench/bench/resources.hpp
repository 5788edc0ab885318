// What each kernel of a call asks of the GPU, and how much of the GPU that leaves it.
#pragma once

#include "core/execute/engine.hpp"
#include "tools/workbench/io/json.hpp"

namespace gemmdock::bench {

// A symbol that is not mangled stays as it is.
std::string demangle(const std::string& symbol);
// "sgemm<64, 8>": with no type or parameters.
std::string kernel_name(const std::string& symbol);

// One object for each launch in the variant's plan: none for a plugin that works through callbacks.
io::Json describe_kernels(core::Engine& engine, const core::Device& device, const core::Variant& variant,
                          const gemmdock_problem& problem);

}  // namespace gemmdock::bench
