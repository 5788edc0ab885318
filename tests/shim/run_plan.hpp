// Runs a plugin's launch policy and kernels on the CPU.
#pragma once

#include <gemmdock/gemmdock.h>

#include <optional>

#include "core/execute/plan.hpp"
#include "tests/shim/emulator.hpp"

namespace gemmdock::shim {

// The call's pointers are host addresses. Returns the plan that ran, or nothing if the variant declines.
std::optional<core::Plan> run_plan(const core::Variant& variant, const gemmdock_call& call,
                                   const gemmdock_device& device, Order order);

}  // namespace gemmdock::shim
