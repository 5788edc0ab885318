// The cost model of the tiled and the skinny kernels, and the choice of a split over k that it leads to.
//
// A launch takes the longest of three times: the work of the busiest multiprocessor, the chain of latencies through one
// block after another, and the traffic to memory. The constants were fitted to timings of random shapes on Hopper.
#pragma once

#include <gemmdock/plugin.hpp>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>

#include "kernels/simt/tile_shape.hpp"
#include "plugins/common/cost_model.hpp"

namespace gemmdock::plugin {

// What was fitted for one kernel.
struct TileSpeed {
  double share_of_peak;   // What its main loop reaches of the FP32 rate, copies aside.
  double block_cycles;    // What a block takes from its multiprocessor outside the main loop.
  double latency_cycles;  // What a block spends waiting outside the main loop.
};

// A problem as one kernel tiles it.
struct Tiling {
  kernels::simt::TileShape shape;
  TileSpeed speed;
  uint32_t shared_bytes;
  int64_t rows, columns;  // Of the matrix, as the tiles see it.
  double tiles;
  int scalar_lines;  // The lines of a stage that arrive float by float rather than in vectors.
  bool scalar_stores;
  double input_factor;  // See short_run_factor().
};

struct SplitChoice {
  int64_t slice_depth, cluster_blocks, parts;
  uint32_t shared_bytes;
  double seconds;
};

constexpr int64_t part_column_stride(const Problem& problem) { return round_up(problem.m, 4); }

constexpr double part_bytes(const Problem& problem) {
  return sizeof(float) * real(part_column_stride(problem)) * real(problem.n) * real(problem.batch);
}

class TileCost {
 public:
  TileCost(const Problem& problem, const Device& device, const Tiling& tiling)
      : problem_(problem),
        device_(device),
        tiling_(tiling),
        shape_(tiling.shape),
        stages_(ceil_div(problem.k, shape_.depth)),
        resident_(std::clamp<int>(device.shared_bytes_per_multiprocessor / (tiling.shared_bytes + kDriverSharedBytes),
                                  1, shape_.resident_blocks)),
        filled_rows_(real(tiling.rows) / real(ceil_div(tiling.rows, shape_.rows))),
        filled_columns_(real(tiling.columns) / real(ceil_div(tiling.columns, shape_.columns))),
        stage_cycles_(shape_.depth *
                      (shape_.rows * shape_.columns / (tiling.speed.share_of_peak * multiply_adds_per_cycle(device)) +
                       kScalarCopyCycles * tiling.scalar_lines)),
        memory_seconds_(memory_seconds(problem, device, tiling.input_factor)) {}

  // Empty when every slice would be too deep for the kernels' 32-bit count.
  [[nodiscard]] std::optional<SplitChoice> best_split() const {
    std::optional<SplitChoice> best;
    const auto consider = [&](int64_t cluster_blocks, int64_t wanted_parts) {
      const std::optional<SplitChoice> choice = split(cluster_blocks, wanted_parts);
      if (choice && (!best || choice->seconds < best->seconds)) best = choice;
    };
    consider(1, 1);
    const double multiprocessors = device_.multiprocessors;
    const double places = multiprocessors * resident_;
    if (stages_ == 1 || tiling_.tiles >= 3 * places) return best;

    if (has_clusters(device_)) {
      for (const int cluster_blocks : {2, 3, 4, kernels::simt::kMostClusterBlocks}) consider(cluster_blocks, 1);
    }
    int64_t last_parts = 1;
    for (const double blocks :
         {multiprocessors / 2, multiprocessors, 2 * multiprocessors, places, 2 * places, 3 * places, 5 * places}) {
      const int64_t parts = std::min(static_cast<int64_t>(blocks / tiling_.tiles), stages_);
      if (parts > last_parts) consider(1, last_parts = parts);
    }
    return best;
  }

 private:
  static constexpr int64_t kMostSliceDepth = int64_t{1} << 30;

  // Cycles of a multiprocessor for each float.
  static constexpr double kLoadCycles = 0.047;
  static constexpr double kScalarCopyCycles = 0.048;  // On top of the load.
  static constexpr double kStoreCycles = 0.126;       // Twice as many for scalar stores.
  static constexpr double kClusterSumCycles = 0.21;

  // Latencies in cycles.
  static constexpr double kRefillLatency = 1110;  // Of a copy that is started once its stage is free.
  static constexpr double kBarrierLatency = 38;
  static constexpr double kClusterLatency = 910;
  static constexpr double kAddPartsLatency = 3600;

  // Of the shorter of work and traffic: a block's first loads and last stores overlap nothing of its own.
  static constexpr double kUnhiddenShare = 0.13;
  // Clusters of more than two blocks cannot use every multiprocessor of a group.
  static constexpr double kShareUsableByClusters = 0.88;
  // A multiprocessor has four schedulers, and a warp runs on one.
  static constexpr double kThreadsAtFullRate = 128;

  [[nodiscard]] std::optional<SplitChoice> split(int64_t cluster_blocks, int64_t wanted_parts) const {
    const int64_t slice_stages = ceil_div(stages_, cluster_blocks * wanted_parts);
    const int64_t slices = ceil_div(stages_, slice_stages);
    const int64_t parts = ceil_div(slices, cluster_blocks);
    const bool fits = parts == 1 || real(parts) * part_bytes(problem_) <= static_cast<double>(device_.workspace_cap);
    if (!fits || slices < cluster_blocks || slice_stages > kMostSliceDepth / shape_.depth) return std::nullopt;
    return estimate({slice_stages * shape_.depth, cluster_blocks, parts, 0, 0}, real(slice_stages));
  }

  [[nodiscard]] SplitChoice estimate(SplitChoice split, double stages) const {
    const bool clustered = split.cluster_blocks > 1;
    const double multiprocessors = device_.multiprocessors * (split.cluster_blocks > 2 ? kShareUsableByClusters : 1);
    const double blocks = std::ceil(tiling_.tiles * real(split.cluster_blocks * split.parts) / multiprocessors);

    // The work of one block.
    const double loads = kLoadCycles * real(std::min(split.slice_depth, problem_.k)) * (filled_rows_ + filled_columns_);
    const double stores = kStoreCycles * (tiling_.scalar_stores && split.parts == 1 ? 2 : 1) * filled_rows_ *
                              filled_columns_ / real(split.cluster_blocks) +
                          (clustered ? kClusterSumCycles * shape_.rows * shape_.columns : 0);
    const double work = tiling_.speed.block_cycles + stages * stage_cycles_ + loads + stores;

    // The life of one block, were it alone.
    const double stages_in_flight = shape_.stages - 1;
    const double latency = tiling_.speed.latency_cycles + (clustered ? kClusterLatency : 0);
    const double life = latency + stores +
                        stages * (stage_cycles_ * kThreadsAtFullRate / shape_.threads() + kBarrierLatency) +
                        std::max(stages / stages_in_flight - 1, 0.0) * kRefillLatency;

    // Nothing hides the latency of the first blocks.
    const double cycles = overlapped(blocks * work, std::ceil(blocks / resident_) * life - latency);
    const double busy = cycles / device_.clock_hz;
    split.seconds = launch_seconds(device_, true) + latency / device_.clock_hz + overlapped(busy, memory_seconds_) +
                    kUnhiddenShare * std::min(busy, memory_seconds_);
    if (split.parts > 1) {
      split.seconds += launch_seconds(device_, true) + kAddPartsLatency / device_.clock_hz +
                       2 * real(split.parts) * part_bytes(problem_) / device_.memory_bytes_per_second;
    }
    split.shared_bytes = std::max(
        tiling_.shared_bytes, blocks < resident_ ? shared_bytes_to_admit(device_, static_cast<uint32_t>(blocks)) : 0);
    return split;
  }

  const Problem& problem_;
  const Device& device_;
  const Tiling& tiling_;
  const kernels::simt::TileShape& shape_;
  int64_t stages_;
  int resident_;
  double filled_rows_, filled_columns_;  // Of a tile, on average.
  double stage_cycles_, memory_seconds_;
};

}  // namespace gemmdock::plugin
