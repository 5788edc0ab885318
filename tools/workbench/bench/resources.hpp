// What each kernel of a call asks of the GPU, and how much of the GPU that leaves it.
#pragma once

#include "core/execute/engine.hpp"
#include "core/formats/json.hpp"

namespace gemmdock::measure {

// One object for each launch in the variant's plan: none for a plugin that works through callbacks.
formats::Json describe_kernels(core::Engine& engine, const core::Device& device, const core::Variant& variant,
                               const gemmdock_problem& problem);

}  // namespace gemmdock::measure
