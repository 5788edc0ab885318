// Asks Nsight Compute why a call is slow.
#pragma once

#include <string>
#include <vector>

#include "tools/workbench/bench/bench.hpp"
#include "tools/workbench/io/json.hpp"

namespace gemmdock::bench {

// Makes one call on the bench's workload for a profiler to see, after another that loads and compiles.
void call_for_profiler(Bench& bench, const Contender& contender);

// Runs the command, which must use call_for_profiler(), under ncu, and describes the kernel that took longest. Throws
// GEMMDOCK_SYSTEM_ERROR with what to do, if there is no ncu or no permission.
io::Json profile_command(const std::vector<std::string>& command);

}  // namespace gemmdock::bench
