// Products with k up to 32, such as rank-k updates, at the speed at which C can be written.
#include <gemmdock/plugin.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>

#include "kernels/common/gemm_arguments.hpp"
#include "kernels/simt/shallow_shape.hpp"
#include "plugins/common/cost_model.hpp"

namespace gemmdock::plugin {
namespace {

namespace simt = kernels::simt;

struct ShallowKernel {
  const char* name;
  simt::ShallowShape shape;
};

constexpr std::array kKernels{
    ShallowKernel{"sgemm_shallow_4", simt::kShallow4}, ShallowKernel{"sgemm_shallow_8", simt::kShallow8},
    ShallowKernel{"sgemm_shallow_16", simt::kShallow16}, ShallowKernel{"sgemm_shallow_24", simt::kShallow24},
    ShallowKernel{"sgemm_shallow_32", simt::kShallow32}};

struct ShallowPlan {
  const ShallowKernel* kernel;
  simt::ShallowTile tile;
  int64_t row_tiles, column_tiles;
  double blocks, seconds;
};

// The longest of three times, as for the tiled kernels: the work of the busiest multiprocessor, the lives of its waves
// of blocks one after another, and the traffic to memory.
double seconds_of(const Problem& problem, const Device& device, const ShallowPlan& plan) {
  constexpr double kWarps = simt::kShallowThreads / 32.0;
  const auto& costs = costs_of(device).shallow;

  // In a step, a warp makes 128 elements.
  const double depth = plan.kernel->shape.depth;
  const double phases = real(std::min<int64_t>(simt::kSectorFloats, problem.n));
  const double steps = real(ceil_div(int64_t{plan.tile.columns} * plan.tile.rows, int64_t{128} * simt::kSectorFloats));
  const double work =
      costs.block_cycles + phases * depth * (costs.row_cycles + steps * 128 / multiply_adds_per_cycle(device));
  const double step_latency =
      costs.step_latency + depth * costs.depth_latency + (problem.beta_is_zero != 0 ? 0 : costs.beta_latency);
  const double life = costs.latency + std::ceil(phases / kWarps) * steps * step_latency;

  const double blocks = std::ceil(plan.blocks / device.multiprocessors);
  const double waves = std::ceil(blocks / plan.kernel->shape.resident_blocks);
  const double busy = overlapped(blocks * work, waves * life - costs.latency) / device.clock_hz;
  const double traffic = memory_seconds(problem, device, 1, 1 + plan.tile.columns * costs.extra_writes);
  return launch_seconds(device, true) + costs.latency / device.clock_hz + overlapped(busy, traffic);
}

ShallowPlan plan_with(const Problem& problem, const Device& device, int row_lane_bits, int most_columns) {
  const int64_t column_tiles = ceil_div(problem.n, most_columns);
  const auto columns = static_cast<int>(round_up(ceil_div(problem.n, column_tiles), simt::kSectorFloats));
  const simt::ShallowTile tile = simt::shallow_tile(row_lane_bits, columns);
  const int64_t row_tiles =
      ceil_div(problem.m + (c_starts_at_sectors(problem) ? 0 : simt::kSectorFloats - 1), tile.rows);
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
  Cheapest<ShallowPlan> plans;
  for (const int row_lane_bits : {5, 4, 3, 2}) {
    for (const int most_columns : {256, 128, 64, 32}) {
      const ShallowPlan plan = plan_with(problem, device, row_lane_bits, most_columns);
      plans.consider(plan, {plan.tile.rows, plan.tile.columns});
    }
  }
  return plans.best.value();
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
                     .block = simt::kShallowThreads,
                     .shared_bytes = plan.tile.shared_bytes(plan.kernel->shape.depth),
                     .dependent = true},
                    gemm_of(call),
                    simt::ShallowSchedule{plan.tile, kernels::divisor_of(plan.row_tiles * plan.column_tiles),
                                          kernels::divisor_of(plan.row_tiles)});
  }
};

constexpr std::array kVariants{
    variant("default", GEMMDOCK_CLASS_STRICT | GEMMDOCK_CLASS_FP32,
            {.parameters = "tile up to 128x256x32, A in registers", .features = kEpilogueFeatures})};

}  // namespace

GEMMDOCK_CUDA_PLUGIN(ShallowPolicy, "shallow", "1.0", kVariants)

}  // namespace gemmdock::plugin
