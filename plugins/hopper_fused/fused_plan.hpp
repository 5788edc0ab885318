// Chooses which operand is wide and the split-K, by a model of the fused kernel's time.
#pragma once

#include <gemmdock/plugin.hpp>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>

#include "kernels/common/gemm_arguments.hpp"
#include "kernels/tf32x3/fused_arguments.hpp"
#include "plugins/common/cost_model.hpp"
#include "plugins/common/split_k_reduction.hpp"
#include "plugins/common/tensor_layout.hpp"

namespace gemmdock::plugin {

struct FusedKernel {
  const char* name;
  kernels::tf32x3::FusedShape shape;
  double FusedSteps::*step_cycles;
};

struct FusedPlan {
  bool b_is_wide;
  int64_t wide_tiles, narrow_tiles, slice_steps;
  int64_t cluster_blocks, partials;  // The slices of k, by where they are added: in a cluster, or by a reduction.
  int64_t units, blocks;
  double elements;  // Of a tile's sums, those that the epilogue looks at.
  double seconds;
  bool stages_c = false;  // If the call then stores plainly.
};

class FusedPlanner {
 public:
  FusedPlanner(const Problem& problem, const Device& device, const FusedKernel& kernel)
      : problem_(problem),
        device_(device),
        kernel_(kernel),
        steps_(ceil_div(problem.k, kernels::tf32x3::kFusedDepth)),
        start_seconds_(launch_seconds(device, true) + costs_of(device).fused.start_latency / device.clock_hz),
        memory_seconds_(memory_seconds(problem, device)) {}

  // Nothing if k is too long for the split-K that the workspace allows.
  [[nodiscard]] std::optional<FusedPlan> best() const {
    Cheapest<FusedPlan> plans;
    const auto consider = [&](const FusedPlan& plan) {
      if (is_accurate(plan)) plans.consider(plan, {plan.cluster_blocks, plan.partials, plan.b_is_wide});
    };
    const double least = start_seconds_ + memory_seconds_;
    for (const bool b_is_wide : {false, true}) {
      const FusedPlan whole = whole_plan(b_is_wide);
      consider(whole);
      for (const int64_t blocks : {2, 3, 4, 5, 6, 8}) {
        if (blocks > steps_ || plans.beats(least + cluster_cycles(whole, blocks) / device_.clock_hz)) break;
        if (whole.units <= resident_clusters(device_, blocks, kernel_.shape.blocks_per_multiprocessor))
          consider(split_k(whole, blocks, true));
      }
      if (plans.beats(least + reduction_seconds(problem_, device_, 2))) continue;
      // Adding more partial sums than there are multiprocessors takes longer than they save.
      const int64_t most_partials = std::min<int64_t>(
          {static_cast<int64_t>(real(most_workspace()) / partial_bytes(problem_)), device_.multiprocessors, steps_});
      int64_t last_partials = 1;
      for (const int64_t halves : {1, 2, 4, 6, 8}) {  // Of a wave.
        const int64_t partials = std::min(workers() * halves / 2 / whole.units, most_partials);
        if (partials > last_partials) consider(split_k(whole, last_partials = partials, false));
      }
    }
    return plans.best;
  }

 private:
  [[nodiscard]] int64_t workers() const {
    return int64_t{device_.multiprocessors} * kernel_.shape.blocks_per_multiprocessor;
  }

  [[nodiscard]] int64_t most_workspace() const {
    return static_cast<int64_t>(std::min(device_.workspace_cap, uint64_t{64} << 20));
  }

  // Where C is small, cuBLAS uses split-K, which also shortens its sums. To be as accurate, so must this kernel.
  [[nodiscard]] bool is_accurate(const FusedPlan& plan) const {
    constexpr int64_t kLongestHarmlessSum = 256;
    return plan.slice_steps <= kLongestHarmlessSum || 3 * plan.units >= device_.multiprocessors;
  }

  [[nodiscard]] FusedPlan whole_plan(bool b_is_wide) const {
    const int64_t wide_tiles = ceil_div(b_is_wide ? problem_.n : problem_.m, kernel_.shape.wide_lines);
    const int64_t narrow_lines = b_is_wide ? problem_.m : problem_.n;
    const int64_t narrow_tiles = ceil_div(narrow_lines, kernel_.shape.narrow_lines);
    const int64_t elements = kernel_.shape.wide_lines * round_up(ceil_div(narrow_lines, narrow_tiles), 32);
    return finished({b_is_wide, wide_tiles, narrow_tiles, steps_, 1, 1, wide_tiles * narrow_tiles * problem_.batch, 0,
                     real(elements), 0});
  }

  [[nodiscard]] FusedPlan split_k(FusedPlan plan, int64_t wanted_slices, bool in_cluster) const {
    plan.slice_steps = ceil_div(steps_, wanted_slices);
    const int64_t slices = ceil_div(steps_, plan.slice_steps);
    (in_cluster ? plan.cluster_blocks : plan.partials) = slices;
    plan.units *= slices;
    return finished(plan);
  }

  // An unaligned wide operand meets conflicts in the banks. An unaligned narrow one is copied a float at a time, and
  // then the copying warpgroup may set the pace.
  [[nodiscard]] double step_cycles(bool b_is_wide, bool is_busy) const {
    const auto& costs = costs_of(device_).fused;
    const kernels::tf32x3::FusedShape& shape = kernel_.shape;
    const bool a_aligned = has_aligned_columns(problem_.alignment_a, problem_.lda, problem_.stride_a);
    const bool b_aligned = has_aligned_columns(problem_.alignment_b, problem_.ldb, problem_.stride_b);
    const double conflicts = (b_is_wide ? b_aligned : a_aligned) ? 0 : costs.conflict_cycles * shape.wide_lines;
    const double copies =
        (b_is_wide ? a_aligned : b_aligned) ? 0 : costs.copy_latency + costs.copy_cycles * shape.narrow_lines;
    const bool is_paired = shape.blocks_per_multiprocessor > 1 && is_busy;
    return conflicts + std::max(costs_of(device_).fused_steps.*kernel_.step_cycles, copies) /
                           (is_paired ? costs.gain_of_two_blocks : 1);
  }

  [[nodiscard]] double cluster_cycles(const FusedPlan& plan, int64_t blocks) const {
    const auto& costs = costs_of(device_).fused;
    return blocks > 1 ? costs.cluster_latency * real(blocks) + costs.cluster_sum_cycles * plan.elements : 0;
  }

  [[nodiscard]] FusedPlan finished(FusedPlan plan) const {
    const auto& costs = costs_of(device_).fused;
    plan.blocks = plan.cluster_blocks > 1 ? plan.units : std::min(plan.units, workers());
    const bool reads_c = problem_.beta_is_zero == 0 && plan.partials == 1;
    const bool is_plain = !plan.b_is_wide && !reads_c && (problem_.m | problem_.ldc) % 2 == 0;
    plan.stages_c = kernel_.shape.stages_c && is_plain && plan.cluster_blocks * plan.partials == 1 &&
                    problem_.m % 4 == 0 &&
                    can_be_mapped(problem_, problem_.alignment_c, problem_.ldc, problem_.stride_c);
    const double plain_store = plan.stages_c ? costs.staged_store_cycles : costs.plain_store_cycles;
    const double store = (is_plain ? plain_store : costs.store_cycles) + (reads_c ? costs.beta_cycles : 0) +
                         (plan.b_is_wide ? costs.transposing_cycles : 0);
    const double epilogue = costs.store_latency + plan.elements / real(plan.cluster_blocks) * store;
    const double waves = std::ceil(real(plan.units) / device_.multiprocessors);
    const double work = waves * (real(plan.slice_steps) * step_cycles(plan.b_is_wide, waves > 1) + epilogue);
    const bool shares_sectors =
        !c_starts_at_sectors(problem_) && (plan.b_is_wide ? plan.narrow_tiles : plan.wide_tiles) > 1;
    const double extra_writes = (plan.stages_c ? 0 : (reads_c ? costs.extra_updates : costs.extra_writes)) +
                                (shares_sectors ? costs.straddling_writes : 0);
    plan.seconds = start_seconds_ +
                   overlapped(work / device_.clock_hz, memory_seconds(problem_, device_, 1, 1 + extra_writes)) +
                   cluster_cycles(plan, plan.cluster_blocks) / device_.clock_hz +
                   (plan.partials > 1 ? reduction_seconds(problem_, device_, plan.partials) : 0);
    return plan;
  }

  const Problem& problem_;
  const Device& device_;
  const FusedKernel& kernel_;
  int64_t steps_;
  double start_seconds_, memory_seconds_;
};

}  // namespace gemmdock::plugin
