// The cost model of the tiled and the skinny kernels, and the choice of split-K that it leads to.
//
// A launch takes the longest of three times: the work of the busiest multiprocessor, the chain of latencies through one
// wave of blocks after another, and the traffic to memory.
#pragma once

#include <gemmdock/plugin.hpp>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>

#include "kernels/simt/tile_shape.hpp"
#include "plugins/common/cost_model.hpp"
#include "plugins/common/split_k_reduction.hpp"

namespace gemmdock::plugin {

// A problem as one kernel tiles it.
struct Tiling {
  kernels::simt::TileShape shape;
  double share_of_peak;
  uint32_t shared_bytes;
  int64_t rows, columns;  // Of the matrix, as the tiles see it.
  double tiles;
  int scalar_lines;  // The lines of a stage that arrive float by float rather than in vectors.
  bool scalar_stores;
};

struct SplitKPlan {
  int64_t slice_depth;
  int64_t cluster_blocks, partials;  // The slices of k, by where they are added: in a cluster, or by a reduction.
  double blocks;                     // On the busiest multiprocessor.
  double seconds;
};

class TileCost {
 public:
  TileCost(const Problem& problem, const Device& device, const Tiling& tiling)
      : problem_(problem),
        device_(device),
        costs_(costs_of(device).tile),
        tiling_(tiling),
        shape_(tiling.shape),
        stages_(ceil_div(problem.k, shape_.depth)),
        resident_(std::clamp<int>(device.shared_bytes_per_multiprocessor / (tiling.shared_bytes + kDriverSharedBytes),
                                  1, shape_.resident_blocks)),
        stage_cycles_(shape_.depth *
                      (shape_.rows * shape_.columns / (tiling.share_of_peak * multiply_adds_per_cycle(device)) +
                       costs_.scalar_copy_cycles * tiling.scalar_lines)),
        elements_(real(problem.m) * real(problem.n) * real(problem.batch) / tiling.tiles),
        memory_seconds_(memory_seconds(problem, device)) {}

  // Empty when every slice would be too deep for the kernels' 32-bit count.
  [[nodiscard]] std::optional<SplitKPlan> best_plan() const {
    Cheapest<SplitKPlan> plans;
    consider(plans, 1, 1);
    const double multiprocessors = device_.multiprocessors;
    const double places = multiprocessors * resident_;
    if (stages_ == 1 || tiling_.tiles >= 3 * places) return plans.best;

    const double least = launch_seconds(device_, true) + costs_.start_latency / device_.clock_hz + memory_seconds_;
    if (has_clusters(device_) && !plans.beats(least + costs_.cluster_latency / device_.clock_hz)) {
      for (const int cluster_blocks : {2, 3, 4, kernels::simt::kMostClusterBlocks}) consider(plans, cluster_blocks, 1);
    }
    if (plans.beats(least + reduction_seconds(problem_, device_, 2))) return plans.best;
    int64_t last_partials = 1;
    for (const double blocks :
         {multiprocessors / 2, multiprocessors, 2 * multiprocessors, places, 2 * places, 3 * places, 5 * places}) {
      const int64_t partials = std::min(static_cast<int64_t>(blocks / tiling_.tiles), stages_);
      if (partials > last_partials) consider(plans, 1, last_partials = partials);
    }
    return plans.best;
  }

  [[nodiscard]] uint32_t shared_bytes(const SplitKPlan& plan) const {
    return std::max(tiling_.shared_bytes,
                    plan.blocks < resident_ ? shared_bytes_to_admit(device_, static_cast<uint32_t>(plan.blocks)) : 0);
  }

 private:
  static constexpr int64_t kMostSliceDepth = int64_t{1} << 30;
  // Clusters of more than two blocks cannot use every multiprocessor of a group.
  static constexpr double kShareUsableByClusters = 0.88;
  // A multiprocessor has four schedulers, and a warp runs on one.
  static constexpr double kThreadsAtFullRate = 128;

  void consider(Cheapest<SplitKPlan>& plans, int64_t cluster_blocks, int64_t wanted_partials) const {
    const int64_t slice_stages = ceil_div(stages_, cluster_blocks * wanted_partials);
    const int64_t slices = ceil_div(stages_, slice_stages);
    const int64_t partials = cluster_blocks > 1 ? 1 : slices;
    const bool fits =
        partials == 1 || real(partials) * partial_bytes(problem_) <= static_cast<double>(device_.workspace_cap);
    if (!fits || slices < cluster_blocks || real(slice_stages) * shape_.depth > kMostSliceDepth) return;
    const double multiprocessors = device_.multiprocessors * (cluster_blocks > 2 ? kShareUsableByClusters : 1);
    SplitKPlan plan{slice_stages * shape_.depth, cluster_blocks, partials,
                    std::ceil(tiling_.tiles * real(slices) / multiprocessors), 0};
    plan.seconds = seconds(plan, real(slice_stages));
    plans.consider(plan, {cluster_blocks, partials});
  }

  [[nodiscard]] double seconds(const SplitKPlan& plan, double stages) const {
    const bool clustered = plan.cluster_blocks > 1;
    const double stores = elements_ / real(plan.cluster_blocks);
    const double epilogue =
        costs_.store_cycles * stores + (clustered ? costs_.cluster_sum_cycles * shape_.rows * shape_.columns : 0);
    const double staging = costs_.staging_cycles * shape_.rows * shape_.columns * shape_.groups;
    const double work = stages * stage_cycles_ + staging + epilogue;

    // The life of one block, were it alone. Nothing hides the latency of the first wave.
    const bool reads_c = problem_.beta_is_zero == 0 && plan.partials == 1;
    const double latency =
        costs_.start_latency + (clustered ? costs_.cluster_latency : 0) + (reads_c ? costs_.update_latency : 0);
    const double refills = std::max(stages / (shape_.stages - 1) - 1, 0.0);
    const double c_loads = reads_c ? stores / (shape_.threads() * (tiling_.scalar_stores ? 1 : 4)) : 0;
    const double life = latency + stages * stage_cycles_ * kThreadsAtFullRate / shape_.threads() +
                        refills * costs_.refill_latency + c_loads * costs_.beta_latency + epilogue;
    const double waves = std::ceil(plan.blocks / resident_);
    const double busy =
        overlapped(plan.blocks * work + (waves - 1) * costs_.wave_latency, waves * life - latency) / device_.clock_hz;
    return launch_seconds(device_, true) + latency / device_.clock_hz + overlapped(busy, memory_seconds_) +
           costs_.unhidden_share * std::min(busy, memory_seconds_) +
           (plan.partials > 1 ? reduction_seconds(problem_, device_, plan.partials) : 0);
  }

  const Problem& problem_;
  const Device& device_;
  const decltype(Costs::tile)& costs_;
  const Tiling& tiling_;
  const kernels::simt::TileShape& shape_;
  int64_t stages_;
  int resident_;
  double stage_cycles_, elements_, memory_seconds_;  // The elements of C in a tile, on average.
};

}  // namespace gemmdock::plugin
