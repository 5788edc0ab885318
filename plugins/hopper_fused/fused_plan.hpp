// Chooses which operand is wide and how k is sliced, by a model of the fused kernel's time.
#pragma once

#include <gemmdock/plugin.hpp>

#include <algorithm>
#include <cstdint>
#include <optional>

#include "kernels/common/gemm_arguments.hpp"
#include "kernels/tf32x3/fused_arguments.hpp"
#include "plugins/common/cost_model.hpp"
#include "plugins/common/tile_cost.hpp"

namespace gemmdock::plugin {

struct FusedKernel {
  const char* name;
  kernels::tf32x3::FusedShape shape;
  // For one tile and 32 values of k: on a multiprocessor that has all the blocks it can hold, and in a lone block.
  double busy_step_cycles, lone_step_cycles;
};

struct FusedPlan {
  bool b_is_wide;
  int64_t wide_tiles, narrow_tiles, slice_steps;
  int64_t cluster_blocks, parts;  // The slices, by where they are added.
  int64_t units, blocks;
  double seconds;
};

class FusedPlanner {
 public:
  FusedPlanner(const Problem& problem, const Device& device, const FusedKernel& kernel)
      : problem_(problem),
        device_(device),
        kernel_(kernel),
        steps_(ceil_div(problem.k, kernels::tf32x3::kFusedDepth)) {}

  // Nothing if k is too long for the slices that the workspace allows.
  [[nodiscard]] std::optional<FusedPlan> best() const {
    std::optional<FusedPlan> best;
    const auto consider = [&](const FusedPlan& plan) {
      if (is_accurate(plan) && (!best || plan.seconds < best->seconds)) best = plan;
    };
    for (const bool b_is_wide : {false, true}) {
      const FusedPlan whole = plan(b_is_wide, 1, false);
      consider(whole);
      for (const int64_t blocks : {2, 3, 4, 5, 6, 8}) {
        const int64_t most_clusters = resident_clusters(device_, blocks, kernel_.shape.blocks_per_multiprocessor);
        if (blocks <= steps_ && whole.units <= most_clusters) consider(plan(b_is_wide, blocks, true));
      }
      // Adding more parts than there are multiprocessors takes longer than they save.
      const int64_t most_parts = std::min<int64_t>(static_cast<int64_t>(real(most_workspace()) / part_bytes(problem_)),
                                                   device_.multiprocessors);
      for (const int64_t halves : {1, 2, 4, 6, 8}) {  // Of a wave.
        const int64_t parts = std::min({workers() * halves / 2 / whole.units, steps_, most_parts});
        if (parts > 1) consider(plan(b_is_wide, parts, false));
      }
    }
    return best;
  }

 private:
  [[nodiscard]] int64_t workers() const {
    return int64_t{device_.multiprocessors} * kernel_.shape.blocks_per_multiprocessor;
  }

  [[nodiscard]] int64_t most_workspace() const {
    return static_cast<int64_t>(std::min(device_.workspace_cap, uint64_t{64} << 20));
  }

  // Where C is small, cuBLAS slices k, which also shortens its sums. To be as accurate, so must this kernel.
  [[nodiscard]] bool is_accurate(const FusedPlan& plan) const {
    constexpr int64_t kLongestHarmlessSum = 256;
    return plan.slice_steps <= kLongestHarmlessSum || 3 * plan.units >= device_.multiprocessors;
  }

  [[nodiscard]] FusedPlan plan(bool b_is_wide, int64_t wanted_slices, bool in_cluster) const {
    FusedPlan plan{};
    plan.b_is_wide = b_is_wide;
    plan.wide_tiles = ceil_div(b_is_wide ? problem_.n : problem_.m, kernel_.shape.wide_lines);
    plan.narrow_tiles = ceil_div(b_is_wide ? problem_.m : problem_.n, kernel_.shape.narrow_lines);
    plan.slice_steps = ceil_div(steps_, wanted_slices);
    const int64_t slices = ceil_div(steps_, plan.slice_steps);
    plan.cluster_blocks = in_cluster ? slices : 1;
    plan.parts = in_cluster ? 1 : slices;
    plan.units = plan.wide_tiles * plan.narrow_tiles * problem_.batch * slices;
    plan.blocks = plan.cluster_blocks > 1 ? plan.units : std::min(plan.units, workers());
    plan.seconds = seconds(plan);
    return plan;
  }

  // An unaligned wide operand meets conflicts in the banks. An unaligned narrow one is copied a float at a time, and
  // then the copying warpgroup may set the pace.
  [[nodiscard]] double step_cycles(const FusedPlan& plan) const {
    constexpr double kCyclesPerShiftedLine = 1.8;
    constexpr double kCopyCycles = 530;
    constexpr double kCyclesPerUnalignedLine = 14.4;
    constexpr double kGainOfTwoBlocks = 1.46;
    const kernels::tf32x3::FusedShape& shape = kernel_.shape;
    const bool a_aligned = has_aligned_columns(problem_.alignment_a, problem_.lda, problem_.stride_a);
    const bool b_aligned = has_aligned_columns(problem_.alignment_b, problem_.ldb, problem_.stride_b);
    const double shifting = (plan.b_is_wide ? b_aligned : a_aligned) ? 0 : kCyclesPerShiftedLine * shape.wide_lines;
    const double copying =
        (plan.b_is_wide ? a_aligned : b_aligned) ? 0 : kCopyCycles + kCyclesPerUnalignedLine * shape.narrow_lines;
    if (plan.units <= device_.multiprocessors) return shifting + std::max(kernel_.lone_step_cycles, copying);
    return shifting +
           std::max(kernel_.busy_step_cycles, copying / (shape.blocks_per_multiprocessor > 1 ? kGainOfTwoBlocks : 1));
  }

  // Of a tile's sums, those that are looked at when it is stored.
  [[nodiscard]] double tile_elements(const FusedPlan& plan) const {
    const int64_t narrow_lines = round_up(ceil_div(plan.b_is_wide ? problem_.m : problem_.n, plan.narrow_tiles), 32);
    return real(kernel_.shape.wide_lines * narrow_lines);
  }

  // With B as the wide operand, or with unaligned columns, a warp's stores fill their sectors only in part.
  [[nodiscard]] double store_cycles(const FusedPlan& plan) const {
    constexpr double kLatencyCycles = 600;
    constexpr double kCyclesPerElement = 0.24;
    const bool aligned = plan.parts > 1 || c_starts_at_sectors(problem_);
    return kLatencyCycles + tile_elements(plan) / real(plan.cluster_blocks) * kCyclesPerElement *
                                ((plan.b_is_wide ? 2.6 : 1) + (aligned ? 0 : 0.53));
  }

  // An operand stored along k is read in short runs, and C is written in shorter ones.
  [[nodiscard]] double traffic_seconds() const {
    const double along_k =
        (a_is_depth_major(problem_) ? real(problem_.m) : 0) + (b_is_depth_major(problem_) ? real(problem_.n) : 0);
    return memory_seconds(problem_, device_, 1 + 0.09 * along_k / (real(problem_.m) + real(problem_.n)),
                          c_starts_at_sectors(problem_) ? 1.24 : 1.64);
  }

  // Fitted on an H100 and an H200.
  [[nodiscard]] double seconds(const FusedPlan& plan) const {
    constexpr double kFirstLoadCycles = 2100;
    constexpr double kFirstLoadCyclesPerLine = 4.3;
    constexpr double kClusterCycles = 470;
    constexpr double kCyclesPerClusterBlock = 365;
    constexpr double kCyclesPerClusterElement = 0.16;
    constexpr double kAddingCycles = 2750;
    constexpr double kPartsShare = 0.21;  // Of the memory's peak rate, to write the parts and read them back.
    const double launch = launch_seconds(device_, true);
    const double rounds = real(ceil_div(plan.units, device_.multiprocessors));
    const double working = rounds * (real(plan.slice_steps) * step_cycles(plan) + store_cycles(plan));
    double waiting =
        kFirstLoadCycles + kFirstLoadCyclesPerLine * (kernel_.shape.wide_lines + kernel_.shape.narrow_lines);
    if (plan.cluster_blocks > 1) {
      waiting += kClusterCycles + kCyclesPerClusterBlock * real(plan.cluster_blocks) +
                 kCyclesPerClusterElement * tile_elements(plan);
    }
    double seconds = launch + waiting / device_.clock_hz + overlapped(working / device_.clock_hz, traffic_seconds());
    if (plan.parts > 1) {
      seconds += launch + kAddingCycles / device_.clock_hz +
                 real(plan.parts) * part_bytes(problem_) / (kPartsShare * device_.memory_bytes_per_second);
    }
    return seconds;
  }

  const Problem& problem_;
  const Device& device_;
  const FusedKernel& kernel_;
  int64_t steps_;
};

}  // namespace gemmdock::plugin
