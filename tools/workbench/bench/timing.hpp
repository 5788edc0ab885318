// Interleaves the samples of contenders, so that all meet the same clocks and the same heat.
#pragma once

#include <span>
#include <vector>

#include "tools/workbench/bench/clocks.hpp"
#include "tools/workbench/bench/statistics.hpp"
#include "tools/workbench/bench/validation.hpp"
#include "tools/workbench/problems/timing_options.hpp"

namespace gemmdock::bench {

struct Timing {
  // Of one call, from each round; empty for a contender that is not ok.
  std::vector<std::vector<double>> seconds;
  std::vector<int64_t> calls_per_sample;
  int64_t throttled_rounds = 0;
  std::string throttling;
  unsigned lowest_megahertz = 0;
};

// Times the contenders whose findings are ok on the bench's workload. One that fails meanwhile gets its finding
// changed.
Timing time_interleaved(Bench& bench, Clocks& clocks, std::span<const Contender> contenders,
                        std::vector<Finding>& findings, const TimingOptions& options);

// No call can be faster: the largest of arithmetic at peak rate, memory traffic at peak rate, and a launch.
double floor_seconds(const verify::Workload& workload, const gemmdock_device& device, uint32_t accuracy_class);
double peak_flops(const gemmdock_device& device, uint32_t accuracy_class);

}  // namespace gemmdock::bench
