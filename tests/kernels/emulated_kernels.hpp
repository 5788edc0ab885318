// The kernels of the tensor-core plugins, on the CPU.
#pragma once

#include <functional>

#include "core/execute/plan.hpp"

namespace gemmdock::shim {

std::function<void()> bind_split_kernel(const core::Plan& plan, const core::Step& step);

}  // namespace gemmdock::shim
