// The launch policy of every level of the ladder: one block for each tile of C.
#pragma once

#include <gemmdock/plugin.hpp>

#include <algorithm>
#include <cmath>

#include "kernels/common/gemm_arguments.hpp"
#include "kernels/common/tile_grid.hpp"
#include "kernels/ladder/levels.hpp"
#include "plugins/common/cost_model.hpp"

namespace gemmdock::plugin {

struct LadderKernel {
  const char* name;
  kernels::ladder::Level level;
  double LadderShares::*share_of_peak;
  int64_t most_depth = INT64_MAX;
};

// Levels 7 and up are fast on large squares of ordinary data, but have no plan for anything else. So they give an
// estimate at level 3's slow rate, which keeps `auto` from choosing them on any GPU.
constexpr LadderKernel upper_level(const char* name, const kernels::ladder::Level& level) {
  return {name, level, &LadderShares::tiled, int64_t{1} << 30};
}

constexpr Variant ladder_variant(const LadderKernel& kernel, const char* parameters,
                                 uint32_t accuracy_class = GEMMDOCK_CLASS_STRICT,
                                 uint32_t features = kEpilogueFeatures) {
  return variant("default", accuracy_class, {.parameters = parameters, .data = &kernel, .features = features});
}

struct LadderPolicy {
  static double blocks(const Problem& problem, const kernels::ladder::Level& level) {
    return tile_count(problem.m, problem.n, problem.batch, level.rows, level.columns);
  }

  static Answer query(const Problem& problem, const Device& device, const Variant& variant) {
    const auto& kernel = data_of<LadderKernel>(variant);
    const kernels::ladder::Level& level = kernel.level;
    if (blocks(problem, level) > kMostBlocks) return decline("C has more tiles than a grid has blocks");
    if (problem.k > kernel.most_depth) return decline("k is too large for this kernel's 32-bit count");
    if (level.dynamic_shared_bytes > device.shared_bytes_per_block) return decline("too little shared memory");

    const double share_of_peak = costs_of(device).ladder_shares.*kernel.share_of_peak;
    const double multiplies =
        real(round_up(problem.k, level.depth)) / (share_of_peak * multiply_adds_per_cycle(device));
    const double waves = std::ceil(blocks(problem, level) / device.multiprocessors);
    const double cycles = waves * (costs_of(device).ladder.block_cycles + level.rows * level.columns * multiplies);
    return accept(launch_seconds(device, false) + cycles / device.clock_hz + memory_seconds(problem, device));
  }

  static void record(const Call& call, Recorder& recorder) { launch(call, recorder); }

  template <class... More>
  static void launch(const Call& call, Recorder& recorder, const More&... more_arguments) {
    const auto& kernel = data_of<LadderKernel>(call.variant);
    recorder.launch({.kernel = kernel.name,
                     .grid = static_cast<int64_t>(blocks(call.problem, kernel.level)),
                     .block = kernel.level.threads,
                     .shared_bytes = kernel.level.dynamic_shared_bytes},
                    gemm_of(call),
                    kernels::tile_grid(call.problem.m, call.problem.n, kernel.level.rows, kernel.level.columns),
                    more_arguments...);
  }
};

}  // namespace gemmdock::plugin
