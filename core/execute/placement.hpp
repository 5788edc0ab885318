// Works out from a call's pointers where its matrices are.
#pragma once

#include <optional>

#include "core/config/settings.hpp"
#include "core/problem/problem.hpp"

namespace gemmdock::core {

// The GPU that holds the operands (or ContextScope::kCurrentGpu), or nothing for host memory. Throws
// GEMMDOCK_INVALID_ARGUMENT for a pointer that the device could not follow: a kernel's fault would end the caller's
// context.
std::optional<int> locate_operands(const gemmdock_call& call, Work work, DeviceChoice device);

}  // namespace gemmdock::core
