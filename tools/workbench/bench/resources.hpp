// What each kernel of a call asks of the GPU, and how much of the GPU that leaves it.
#pragma once

#include "core/execute/engine.hpp"
#include "tools/workbench/io/json.hpp"

namespace gemmdock::bench {

// One object for each launch in the variant's plan: none for a plugin that works through callbacks.
io::Json describe_kernels(core::Engine& engine, const core::Device& device, const core::Variant& variant,
                          const gemmdock_problem& problem);

}  // namespace gemmdock::bench
