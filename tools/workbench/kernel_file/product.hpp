// A plugin's problem as a kernel file sees it: in its own layout, and one matrix at a time.
#pragma once

#include <gemmdock/plugin.h>

#include <array>

#include "tools/workbench/kernel_file/launch_line.hpp"

namespace gemmdock::kernel_file {

// Both are in the order of Argument.
using Matrices = std::array<float*, 3>;
using Sizes = std::array<int32_t, 6>;

Sizes sizes_of(const Launch& launch, const gemmdock_problem& problem);
Matrices matrices_of(const Launch& launch, const gemmdock_problem& problem, const gemmdock_operands& operands,
                     int64_t item);

// Why the file cannot take the problem, or null.
const char* objection(const Launch& launch, const gemmdock_problem& problem);

}  // namespace gemmdock::kernel_file
