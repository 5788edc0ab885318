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
  double share_of_peak;            // What its main loop reaches of the FP32 rate, on a full GPU.
  double waiting_cycles_per_step;  // What a block that is alone on its multiprocessor loses to latency.
  int64_t most_depth = INT64_MAX;
};

constexpr Variant ladder_variant(const LadderKernel& kernel, const char* parameters) {
  return variant("default", GEMMDOCK_CLASS_STRICT,
                 {.parameters = parameters, .data = &kernel, .features = kEpilogueFeatures});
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

    // Cycles of a multiprocessor, which does nothing else while a block starts and stores.
    constexpr double kStartCycles = 2000;
    constexpr double kStoreCyclesPerElement = 0.3;
    // The share of peak is that of aligned operands with no transposes.
    const bool plain = problem.transpose_a == 0 &&
                       has_aligned_columns(problem.alignment_a, problem.lda, problem.stride_a) &&
                       has_aligned_columns(problem.alignment_b, problem.ldb, problem.stride_b);
    const double share_of_peak = kernel.share_of_peak * (plain ? 1 : 0.9);

    const double steps = real(ceil_div(problem.k, level.depth));
    const double step_cycles =
        level.rows * level.columns * level.depth / (share_of_peak * multiply_adds_per_cycle(device));
    const double blocks_in_turn = std::ceil(blocks(problem, level) / device.multiprocessors);
    const double block_cycles =
        kStartCycles + steps * step_cycles + kStoreCyclesPerElement * level.rows * level.columns;
    const double cycles = blocks_in_turn * block_cycles + steps * kernel.waiting_cycles_per_step;
    return accept(launch_seconds(device, false) + cycles / device.clock_hz + memory_seconds(problem, device));
  }

  static void record(const Call& call, Recorder& recorder) {
    const auto& kernel = data_of<LadderKernel>(call.variant);
    recorder.launch({.kernel = kernel.name,
                     .grid = static_cast<int64_t>(blocks(call.problem, kernel.level)),
                     .block = kernel.level.threads,
                     .shared_bytes = kernel.level.dynamic_shared_bytes},
                    gemm_of(call),
                    kernels::tile_grid(call.problem.m, call.problem.n, kernel.level.rows, kernel.level.columns));
  }
};

}  // namespace gemmdock::plugin
