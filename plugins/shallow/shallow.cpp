// Products with k up to 32, such as rank-k updates, at the speed at which C can be written.
#include <gemmdock/plugin.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>

#include "kernels/fp32/shallow_shape.hpp"
#include "plugins/common/cost_model.hpp"
#include "plugins/common/gemm_arguments.hpp"

namespace gemmdock::plugin {
namespace {

namespace fp32 = kernels::fp32;

struct ShallowKernel {
  const char* name;
  fp32::ShallowShape shape;
};

constexpr std::array kKernels{
    ShallowKernel{"sgemm_shallow_4", fp32::kShallow4}, ShallowKernel{"sgemm_shallow_8", fp32::kShallow8},
    ShallowKernel{"sgemm_shallow_16", fp32::kShallow16}, ShallowKernel{"sgemm_shallow_24", fp32::kShallow24},
    ShallowKernel{"sgemm_shallow_32", fp32::kShallow32}};

struct ShallowPlan {
  const ShallowKernel* kernel;
  fp32::ShallowTile tile;
  int64_t row_tiles, column_tiles;
  double blocks, seconds;
};

// Fitted on an H200.
double seconds_of(const Problem& problem, const Device& device, const ShallowPlan& plan) {
  const double depth = plan.kernel->shape.depth;
  const double turns = std::ceil(plan.tile.columns * plan.tile.rows / 1024.0);
  const double work = 300 + 8 * turns * (4 * depth + 20) * 32 / multiply_adds_per_cycle(device) +
                      0.15 * depth * (plan.tile.rows + plan.tile.columns) + 30 * depth;
  const double blocks = std::ceil(plan.blocks / device.multiprocessors);
  const double waiting = std::ceil(blocks / plan.kernel->shape.resident_blocks) * (1500 + work);
  return launch_seconds(device, true) + 500 / device.clock_hz +
         overlapped(overlapped(blocks * work, waiting) / device.clock_hz, memory_seconds(problem, device));
}

ShallowPlan plan_with(const Problem& problem, const Device& device, int row_lane_bits, int most_columns) {
  const bool starts_at_sectors = problem.alignment_c >= fp32::kSectorFloats * sizeof(float) &&
                                 problem.ldc % fp32::kSectorFloats == 0 && problem.stride_c % fp32::kSectorFloats == 0;
  const int64_t column_tiles = ceil_div(problem.n, most_columns);
  const auto columns = static_cast<int>(round_up(ceil_div(problem.n, column_tiles), fp32::kSectorFloats));
  const fp32::ShallowTile tile = fp32::shallow_tile(row_lane_bits, columns);
  const int64_t row_tiles = ceil_div(problem.m + (starts_at_sectors ? 0 : fp32::kSectorFloats - 1), tile.rows);
  const auto fits = [&](const ShallowKernel& kernel) { return problem.k <= kernel.shape.depth; };
  ShallowPlan plan{&*std::ranges::find_if(kKernels, fits),
                   tile,
                   row_tiles,
                   column_tiles,
                   real(row_tiles) * real(column_tiles) * real(problem.batch),
                   0};
  plan.seconds = seconds_of(problem, device, plan);
  return plan;
}

ShallowPlan best_plan(const Problem& problem, const Device& device) {
  ShallowPlan best = plan_with(problem, device, 5, 256);
  for (const int row_lane_bits : {5, 4, 3, 2}) {
    for (const int most_columns : {256, 128, 64, 32}) {
      const ShallowPlan plan = plan_with(problem, device, row_lane_bits, most_columns);
      if (plan.seconds < best.seconds) best = plan;
    }
  }
  return best;
}

struct ShallowPolicy {
  static Answer query(const Problem& problem, const Device& device, const Variant& /*variant*/) {
    if (problem.k > kKernels.back().shape.depth) return decline("k is over 32");
    const ShallowPlan plan = best_plan(problem, device);
    return plan.blocks > kMostBlocks ? decline("C has more tiles than a grid has blocks") : accept(plan.seconds);
  }

  static void record(const Call& call, Recorder& recorder) {
    const ShallowPlan plan = best_plan(call.problem, call.device);
    recorder.launch({.kernel = plan.kernel->name,
                     .grid = static_cast<int64_t>(plan.blocks),
                     .block = fp32::kShallowThreads,
                     .shared_bytes = plan.tile.shared_bytes(plan.kernel->shape.depth),
                     .dependent = true},
                    gemm_of(call),
                    fp32::ShallowSchedule{plan.tile, kernels::divisor_of(plan.row_tiles * plan.column_tiles),
                                          kernels::divisor_of(plan.row_tiles)});
  }
};

constexpr std::array kVariants{
    variant("default", GEMMDOCK_CLASS_STRICT | GEMMDOCK_CLASS_FP32,
            {.parameters = "tile up to 128x256x32, A in registers", .features = kEpilogueFeatures})};

}  // namespace

GEMMDOCK_CUDA_PLUGIN(ShallowPolicy, "shallow", "1.0", kVariants)

}  // namespace gemmdock::plugin
