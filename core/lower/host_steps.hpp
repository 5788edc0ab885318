// The host's own steps in a lowered call: how each is launched, run on the CPU, and estimated.
#pragma once

#include <gemmdock/plugin.hpp>

#include <string>
#include <variant>

#include "kernels/level3/arguments.hpp"

namespace gemmdock::core::lower {

using kernels::level3::Copy;
using kernels::level3::Mend;
using kernels::level3::Merge;
using kernels::level3::Solve;
using HostStep = std::variant<Copy, Merge, Solve, Mend>;

// The largest triangle of a Solve.
int64_t most_solved_rows(const gemmdock_device& device, bool is_complex);

// A launch of the host's kernels, or on the CPU a callback.
void record(const HostStep& step, const gemmdock_device& device, plugin::Recorder& recorder);
void run_on_cpu(const HostStep& step);

double seconds_of(const HostStep& step, const gemmdock_device& device);

// "copy_complex 512x512"
std::string to_string(const HostStep& step);

}  // namespace gemmdock::core::lower
