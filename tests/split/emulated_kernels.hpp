// The kernels of ampere_split on the CPU. Its pre-pass, schedule, guard, join, store and repair are also hopper_split's.
#pragma once

#include <functional>

#include "core/execute/plan.hpp"

namespace gemmdock::shim {

std::function<void()> bind_split_kernel(const core::Plan& plan, const core::Step& step);

}  // namespace gemmdock::shim
