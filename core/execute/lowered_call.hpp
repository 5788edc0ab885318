// Runs a routine other than real GEMM as the products and small kernels that it is lowered to.
#pragma once

#include <optional>

#include "core/execute/dispatcher.hpp"

namespace gemmdock::core {

// All null on the CPU.
struct GpuQueue {
  GpuState* state = nullptr;
  cuda::StreamHandle stream = nullptr;
  bool capturing = false;
};

// Every step is recorded and checked before any runs. Returns nothing, having run nothing, if a variant is to take the
// whole call: one that is chosen for it, or the vendor's library where lowering cannot be had.
std::optional<Outcome> run_lowered(Dispatcher& dispatcher, DeviceState& state, const Canonical& call,
                                   const CallOptions& options, const GpuQueue& gpu);

}  // namespace gemmdock::core
