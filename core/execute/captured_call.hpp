#pragma once

#include "core/execute/dispatcher.hpp"

namespace gemmdock::core {

// Captures a product within the graphs' budget. Whatever its workspace and its pointers, it adds the same number of
// nodes, since a program can update an executable only from a graph of the same form.
Outcome capture_within_budget(Dispatcher& dispatcher, GpuState& state, const Canonical& call,
                              const CallOptions& options, cuda::StreamHandle stream);

}  // namespace gemmdock::core
