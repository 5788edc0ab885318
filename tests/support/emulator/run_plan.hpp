// Runs a plugin's launch policy and kernels on the CPU.
#pragma once

#include <gemmdock/gemmdock.h>

#include <cstring>
#include <functional>
#include <optional>

#include "core/execute/plan.hpp"
#include "tests/support/emulator/emulator.hpp"

namespace gemmdock::shim {

template <class Argument>
Argument argument_of(const core::Plan& plan, const core::Step& step, size_t index) {
  const auto bytes = plan.argument(step, index);
  if (bytes.size() != sizeof(Argument)) throw KernelFault("an argument has the wrong size");
  Argument argument{};
  std::memcpy(&argument, bytes.data(), sizeof(Argument));
  return argument;
}

// Binds a launch's kernel to its arguments. The default knows the kernels on the FP32 units.
using KernelBinder = std::function<void()> (*)(const core::Plan&, const core::Step&);

// The call's pointers are host addresses. Returns the plan that ran, or nothing if the variant declines.
std::optional<core::Plan> run_plan(const core::Variant& variant, const gemmdock_call& call,
                                   const gemmdock_device& device, Order order, KernelBinder bind = nullptr);

}  // namespace gemmdock::shim
