// Chooses which operand is wide, what is prepared in the workspace, and the split-K, by a model of the kernels' time.
#pragma once

#include <gemmdock/plugin.hpp>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>

#include "kernels/common/gemm_arguments.hpp"
#include "kernels/tf32x3/fused_arguments.hpp"
#include "plugins/common/cost_model.hpp"
#include "plugins/common/fused_maps.hpp"
#include "plugins/common/split_k_reduction.hpp"
#include "plugins/hopper_fused/aligned_operands.hpp"
#include "plugins/hopper_fused/packed_narrow.hpp"

namespace gemmdock::plugin {

// A tile's kernel for one Feed.
struct FedKernel {
  const char* name = nullptr;
  double FusedSteps::*step_cycles = nullptr;
};

struct FusedKernel {
  kernels::tf32x3::FusedShape shape;
  FedKernel by_threads, by_tma, packed{};
};

// What a launch before the product writes.
enum class Prepared : uint8_t { kNothing, kAlignedOperands, kPackedNarrow };

// Some of the tiles, and their slices of k, by where those are added: in a cluster, or by a reduction.
struct FusedLaunch {
  int64_t tiles = 0, slice_steps = 0;
  int64_t cluster_blocks = 1, partials = 1;

  [[nodiscard]] int64_t units() const { return tiles * cluster_blocks * partials; }
};

struct FusedPlan {
  bool b_is_wide;
  Prepared prepared;
  int64_t wide_tiles, narrow_tiles, triangle_tiles;  // See FusedProblem.
  double elements;                                   // Of a tile's sums, those that the epilogue looks at.
  FusedLaunch first;
  FusedLaunch last{};  // Of any tiles that would leave much of a last wave idle, which are cut finer.
  double seconds = 0;
  uint64_t workspace_bytes = 0;
  bool stages_c = false;  // If the call then stores plainly.
};

class FusedPlanner {
 public:
  FusedPlanner(const Problem& problem, const Device& device, const FusedKernel& kernel)
      : problem_(problem),
        device_(device),
        kernel_(kernel),
        aligned_(AlignedOperands::of(problem)),
        steps_(ceil_div(problem.k, kernels::tf32x3::kFusedDepth)),
        start_seconds_(launch_seconds(device, true) + costs_of(device).fused.start_latency / device.clock_hz),
        memory_seconds_(memory_seconds(problem, device)) {}

  // Nothing if k is too long for the split-K that the workspace allows.
  [[nodiscard]] std::optional<FusedPlan> best() const {
    return best_within(std::min(device_.workspace_cap, uint64_t{64} << 20), false);
  }

  // Only a call shows that its operands are one matrix. Square tiles then need cover only a triangle, within the
  // workspace of the plan for all of C.
  [[nodiscard]] FusedPlan for_symmetric(const FusedPlan& plan) const {
    if (kernel_.shape.wide_lines != kernel_.shape.narrow_lines) return plan;
    return best_within(plan.workspace_bytes, true).value_or(plan);
  }

  [[nodiscard]] const AlignedOperands* copies_of(const FusedPlan& plan) const {
    return plan.prepared == Prepared::kAlignedOperands && aligned_ ? &*aligned_ : nullptr;
  }
  // The problem that the product's launches see.
  [[nodiscard]] const Problem& operands_of(const FusedPlan& plan) const {
    return copies_of(plan) != nullptr ? copies_of(plan)->problem() : problem_;
  }
  // They come first in the workspace, and then the partial sums.
  [[nodiscard]] double prepared_bytes(const FusedPlan& plan) const {
    if (plan.prepared == Prepared::kPackedNarrow) return NarrowPacking(problem_, plan.b_is_wide).bytes();
    return copies_of(plan) != nullptr ? real(copies_of(plan)->bytes()) : 0;
  }
  [[nodiscard]] const FedKernel& kernel_of(const FusedPlan& plan) const {
    if (plan.prepared == Prepared::kPackedNarrow) return kernel_.packed;
    return are_both_mapped(operands_of(plan)) ? kernel_.by_tma : kernel_.by_threads;
  }
  [[nodiscard]] int64_t workers() const {
    return int64_t{device_.multiprocessors} * kernel_.shape.blocks_per_multiprocessor;
  }

 private:
  [[nodiscard]] std::optional<FusedPlan> best_within(uint64_t most_bytes, bool is_triangle) const {
    Cheapest<FusedPlan> plans;
    for (const Prepared prepared : {Prepared::kNothing, Prepared::kAlignedOperands, Prepared::kPackedNarrow}) {
      for (const bool b_is_wide : {false, true}) {
        if (!can_prepare(prepared, b_is_wide)) continue;
        const FusedPlan whole = whole_plan(b_is_wide, prepared, is_triangle);
        const double spare_bytes = static_cast<double>(most_bytes) - prepared_bytes(whole);
        if (spare_bytes >= 0) consider_slices(whole, spare_bytes, plans);
      }
    }
    return plans.best;
  }

  // Packing is wasted on data that fits no scale, so it is tried only where it would clearly repay itself. A single
  // step waits for its store.
  [[nodiscard]] bool can_prepare(Prepared prepared, bool b_is_wide) const {
    if (prepared != Prepared::kPackedNarrow) return prepared == Prepared::kNothing || aligned_;
    constexpr double kMultiprocessorsPerUse = 8;
    const int64_t matrices =
        distinct_matrices(problem_, b_is_wide ? problem_.stride_a : problem_.stride_b, problem_.batch);
    const double uses =
        tile_count(b_is_wide ? problem_.n : problem_.m, 1, problem_.batch / matrices, kernel_.shape.wide_lines, 1);
    return kernel_.packed.name != nullptr && steps_ > 1 && is_mapped(problem_, b_is_wide) &&
           uses * kMultiprocessorsPerUse >= device_.multiprocessors;
  }

  void consider_slices(const FusedPlan& whole, double spare_bytes, Cheapest<FusedPlan>& plans) const {
    const double least = start_seconds_ + memory_seconds_ + prepare_seconds(whole);
    if (plans.beats(least)) return;
    const auto consider = [&](const FusedLaunch& first, const FusedLaunch& last = {}) {
      if (!is_accurate(first)) return;
      const int64_t cluster_blocks = last.tiles > 0 ? last.cluster_blocks : first.cluster_blocks;
      plans.consider(finished(whole, first, last), {cluster_blocks, first.partials,
                                                    (whole.b_is_wide ? 1 : 0) + 2 * static_cast<int>(whole.prepared)});
    };
    consider(whole.first);
    const int64_t tiles = whole.first.tiles;
    const int64_t per_multiprocessor = kernel_.shape.blocks_per_multiprocessor;
    // A captured call falls back on a plan with no workspace to stay within its count of nodes, which may be one.
    const bool may_launch_twice = per_multiprocessor == 1 && (device_.capturing == 0 || device_.workspace_cap > 0);
    // Whole waves, or else one wave of halves.
    const FusedLaunch full = tiles >= workers() ? FusedLaunch{tiles - tiles % workers(), steps_}
                                                : sliced(workers() / 2, 2, &FusedLaunch::cluster_blocks);
    for (const int64_t blocks : {2, 3, 4, 5, 6, 8}) {
      if (blocks > steps_ || plans.beats(least + cluster_cycles(whole, blocks) / device_.clock_hz)) break;
      const int64_t resident = resident_clusters(device_, blocks, per_multiprocessor);
      if (tiles <= resident) {
        consider(sliced(tiles, blocks, &FusedLaunch::cluster_blocks));
      } else if (may_launch_twice && full.tiles > 0 && tiles > full.tiles && tiles <= full.tiles + resident) {
        consider(full, sliced(tiles - full.tiles, blocks, &FusedLaunch::cluster_blocks));
      }
    }
    if (plans.beats(least + reduction_seconds(problem_, device_, 2))) return;
    // Adding more partial sums than there are multiprocessors takes longer than they save.
    const auto fitting = static_cast<int64_t>(spare_bytes / partial_bytes(problem_));
    const int64_t most_partials = std::min<int64_t>({fitting, device_.multiprocessors, steps_});
    int64_t last_partials = 1;
    for (const int64_t halves : {1, 2, 4, 6, 8}) {  // Of a wave.
      const int64_t partials = std::min(workers() * halves / 2 / tiles, most_partials);
      if (partials > last_partials) consider(sliced(tiles, last_partials = partials, &FusedLaunch::partials));
    }
  }

  // Where C is small, cuBLAS uses split-K, which also shortens its sums. To be as accurate, so must this kernel.
  [[nodiscard]] bool is_accurate(const FusedLaunch& launch) const {
    constexpr int64_t kLongestHarmlessSum = 256;
    return launch.slice_steps <= kLongestHarmlessSum || 3 * launch.units() >= device_.multiprocessors;
  }

  [[nodiscard]] FusedPlan whole_plan(bool b_is_wide, Prepared prepared, bool is_triangle) const {
    const int64_t narrow_lines = b_is_wide ? problem_.m : problem_.n;
    int64_t wide_tiles = ceil_div(b_is_wide ? problem_.n : problem_.m, kernel_.shape.wide_lines);
    int64_t narrow_tiles = ceil_div(narrow_lines, kernel_.shape.narrow_lines);
    const int64_t elements = kernel_.shape.wide_lines * round_up(ceil_div(narrow_lines, narrow_tiles), 32);
    const int64_t triangle_tiles = is_triangle ? wide_tiles : 0;
    if (is_triangle) wide_tiles = triangle_tiles | 1, narrow_tiles = ceil_div(triangle_tiles, 2);
    const FusedLaunch whole{wide_tiles * narrow_tiles * problem_.batch, steps_};
    return {b_is_wide, prepared, wide_tiles, narrow_tiles, triangle_tiles, real(elements), whole};
  }

  [[nodiscard]] FusedLaunch sliced(int64_t tiles, int64_t wanted_slices, int64_t FusedLaunch::*slices) const {
    FusedLaunch launch{tiles, ceil_div(steps_, wanted_slices)};
    launch.*slices = ceil_div(steps_, launch.slice_steps);
    return launch;
  }

  // Where threads copy, an unaligned wide operand meets conflicts in the banks. An unaligned narrow one is copied a
  // float at a time, and then they may set the pace.
  [[nodiscard]] double step_cycles(const FusedPlan& plan, bool is_busy) const {
    const auto& costs = costs_of(device_).fused;
    const kernels::tf32x3::FusedShape& shape = kernel_.shape;
    const FedKernel& kernel = kernel_of(plan);
    if (&kernel == &kernel_.packed) return kAllowanceForRange * (costs_of(device_).fused_steps.*kernel.step_cycles);
    const bool by_tma = &kernel != &kernel_.by_threads;
    const bool a_aligned = by_tma || has_aligned_columns(problem_.alignment_a, problem_.lda, problem_.stride_a);
    const bool b_aligned = by_tma || has_aligned_columns(problem_.alignment_b, problem_.ldb, problem_.stride_b);
    const double conflicts = (plan.b_is_wide ? b_aligned : a_aligned) ? 0 : costs.conflict_cycles * shape.wide_lines;
    const double copies =
        (plan.b_is_wide ? a_aligned : b_aligned) ? 0 : costs.copy_latency + costs.copy_cycles * shape.narrow_lines;
    const bool is_paired = shape.blocks_per_multiprocessor > 1 && is_busy;
    return conflicts + std::max(costs_of(device_).fused_steps.*kernel.step_cycles, copies) /
                           (is_paired ? costs.gain_of_two_blocks : 1);
  }

  [[nodiscard]] bool has_pairs_of_rows() const { return (problem_.m | problem_.ldc) % 2 == 0; }

  [[nodiscard]] double cluster_cycles(const FusedPlan& plan, int64_t blocks) const {
    const auto& costs = costs_of(device_).fused;
    const bool adds_quarters = !plan.b_is_wide && problem_.beta_is_zero != 0 && has_pairs_of_rows();
    const double sum_cycles = costs.cluster_sum_cycles + (adds_quarters ? 0 : costs.cluster_piece_cycles);
    return blocks > 1 ? costs.cluster_latency * real(blocks) + sum_cycles * plan.elements : 0;
  }

  [[nodiscard]] double prepare_seconds(const FusedPlan& plan) const {
    if (plan.prepared == Prepared::kNothing) return 0;
    const auto& costs = costs_of(device_).fused;
    return launch_seconds(device_, true) + costs.prepare_latency / device_.clock_hz +
           costs.prepare_passes * prepared_bytes(plan) / device_.memory_bytes_per_second;
  }

  // Of the operands' bytes, those that several tiles read.
  [[nodiscard]] double shared_part(const FusedPlan& plan) const {
    const double wide = real(plan.b_is_wide ? problem_.n : problem_.m) / (real(problem_.m) + real(problem_.n));
    return (plan.narrow_tiles > 1 ? wide : 0) + (plan.wide_tiles > 1 ? 1 - wide : 0);
  }

  [[nodiscard]] FusedPlan finished(FusedPlan plan, const FusedLaunch& first, const FusedLaunch& last) const {
    const auto& costs = costs_of(device_).fused;
    plan.first = first, plan.last = last;
    const double partial_sums = first.partials > 1 ? real(first.partials) * partial_bytes(problem_) : 0;
    plan.workspace_bytes = static_cast<uint64_t>(prepared_bytes(plan) + partial_sums);
    const bool reads_c = problem_.beta_is_zero == 0 && first.partials == 1;
    const bool is_plain = !reads_c && has_pairs_of_rows();
    plan.stages_c = kernel_.shape.stages_c && is_plain && !plan.b_is_wide && first.units() == first.tiles &&
                    problem_.m % 4 == 0 &&
                    can_be_mapped(problem_, problem_.alignment_c, problem_.ldc, problem_.stride_c);
    const auto work_cycles = [&](const FusedLaunch& launch, bool stages_c) {
      const double plain_store = stages_c ? costs.staged_store_cycles : costs.plain_store_cycles;
      const double store = (is_plain ? plain_store : costs.store_cycles) + (reads_c ? costs.beta_cycles : 0) +
                           (plan.b_is_wide && !is_plain ? costs.transposing_cycles : 0);
      const double epilogue = costs.store_latency + plan.elements / real(launch.cluster_blocks) * store;
      const int64_t wave_clusters = std::max<int64_t>(resident_clusters(device_, launch.cluster_blocks, 1), 1);
      const double waves = real(ceil_div(launch.tiles * launch.partials, wave_clusters));
      return waves * (real(launch.slice_steps) * step_cycles(plan, waves > 1) + epilogue);
    };
    const bool shares_sectors =
        !c_starts_at_sectors(problem_) && (plan.b_is_wide ? plan.narrow_tiles : plan.wide_tiles) > 1;
    const double extra_writes = (plan.stages_c ? 0 : (reads_c ? costs.extra_updates : costs.extra_writes)) +
                                (shares_sectors ? costs.straddling_writes : 0);
    const double extra_reads = costs.extra_reads * shared_part(plan);
    double added_cycles = cluster_cycles(plan, first.cluster_blocks);
    if (last.tiles > 0) {
      added_cycles += costs.last_wave_latency + work_cycles(last, false) + cluster_cycles(plan, last.cluster_blocks);
    }
    plan.seconds = start_seconds_ + prepare_seconds(plan) + added_cycles / device_.clock_hz +
                   overlapped(work_cycles(first, plan.stages_c) / device_.clock_hz,
                              memory_seconds(problem_, device_, 1 + extra_reads, 1 + extra_writes)) +
                   (first.partials > 1 ? reduction_seconds(problem_, device_, first.partials) : 0);
    return plan;
  }

  const Problem& problem_;
  const Device& device_;
  const FusedKernel& kernel_;
  std::optional<AlignedOperands> aligned_;
  int64_t steps_;
  double start_seconds_, memory_seconds_;
};

}  // namespace gemmdock::plugin
