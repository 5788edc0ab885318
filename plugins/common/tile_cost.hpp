// The cost model of the tiled and the skinny kernels, and the choice of a split over k that it leads to.
#pragma once

#include <gemmdock/plugin.hpp>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>

#include "kernels/fp32/tile_shape.hpp"
#include "plugins/common/cost_model.hpp"

namespace gemmdock::plugin {

// What was measured of one kernel.
struct TileSpeed {
  double share_of_peak;  // What its main loop reaches of the FP32 rate, on a full multiprocessor.
  double block_cycles;   // What each block takes from its multiprocessor outside the main loop.
};

// A problem as one kernel tiles it.
struct Tiling {
  kernels::fp32::TileShape shape;
  TileSpeed speed;
  uint32_t shared_bytes;
  int64_t rows, columns;  // Of the matrix, as the tiles see it.
  double tiles;
};

struct SplitChoice {
  int64_t slice_depth, cluster_blocks, parts;
  double seconds;
};

constexpr int64_t part_column_stride(const Problem& problem) { return round_up(problem.m, 4); }

constexpr double part_bytes(const Problem& problem) {
  return sizeof(float) * real(part_column_stride(problem)) * real(problem.n) * real(problem.batch);
}

class TileCost {
 public:
  TileCost(const Problem& problem, const Device& device, const Tiling& tiling)
      : problem_(problem), device_(device), tiling_(tiling), stages_(ceil_div(problem.k, tiling.shape.depth)) {
    constexpr uint32_t kReservedBytes = 1024;  // The driver's own, for each block.
    const auto by_memory =
        static_cast<int>(device.shared_bytes_per_multiprocessor / (tiling.shared_bytes + kReservedBytes));
    resident_ = std::clamp(by_memory, 1, tiling.shape.resident_blocks);
  }

  // Empty when a slice would be too deep for the kernels' 32-bit count.
  [[nodiscard]] std::optional<SplitChoice> best_split() const {
    std::optional<SplitChoice> best;
    const auto consider = [&](int64_t cluster_blocks, int64_t wanted_parts) {
      const std::optional<SplitChoice> choice = split(cluster_blocks, wanted_parts);
      if (choice && (!best || choice->seconds < best->seconds)) best = choice;
    };
    consider(1, 1);
    const double places = real(device_.multiprocessors) * resident_;
    if (tiling_.tiles >= 4 * places) return best;

    if (has_clusters(device_)) {
      for (const int cluster_blocks : {2, 3, 4, 6, kernels::fp32::kMostClusterBlocks}) consider(cluster_blocks, 1);
    }
    for (const double blocks : {0.5 * device_.multiprocessors, real(device_.multiprocessors), places, 2 * places}) {
      if (blocks >= 2 * tiling_.tiles) consider(1, static_cast<int64_t>(blocks / tiling_.tiles));
    }
    return best;
  }

 private:
  [[nodiscard]] std::optional<SplitChoice> split(int64_t cluster_blocks, int64_t wanted_parts) const {
    constexpr int64_t kMostSliceDepth = int64_t{1} << 30;
    const int64_t slice_stages = ceil_div(stages_, cluster_blocks * wanted_parts);
    const int64_t slices = ceil_div(stages_, slice_stages);
    const int64_t parts = ceil_div(slices, cluster_blocks);
    if (slices < cluster_blocks || slice_stages > kMostSliceDepth / tiling_.shape.depth) return std::nullopt;
    if (parts > 1 && real(parts) * part_bytes(problem_) > static_cast<double>(device_.workspace_cap)) {
      return std::nullopt;
    }
    return SplitChoice{slice_stages * tiling_.shape.depth, cluster_blocks, parts,
                       seconds(real(slice_stages), real(cluster_blocks), real(parts))};
  }

  [[nodiscard]] double seconds(double slice_stages, double cluster_blocks, double parts) const {
    const kernels::fp32::TileShape& shape = tiling_.shape;
    const double blocks_in_turn = std::ceil(tiling_.tiles * cluster_blocks * parts / device_.multiprocessors);
    const double stage_cycles =
        shape.rows * shape.columns * shape.depth / (tiling_.speed.share_of_peak * multiply_adds_per_cycle(device_));
    const double busy = blocks_in_turn * (slice_stages * stage_cycles + tiling_.speed.block_cycles);
    const double waiting = std::ceil(blocks_in_turn / resident_) * slice_stages * 1000 / (shape.stages - 1);
    const double cycles = 2000 + (cluster_blocks > 1 ? 1200 : 0);
    const double adding = parts > 1 ? launch_seconds(device_, true) + 1e-6 +
                                          parts * part_bytes(problem_) / device_.memory_bytes_per_second
                                    : 0;
    return launch_seconds(device_, true) + cycles / device_.clock_hz +
           overlapped(overlapped(busy, waiting) / device_.clock_hz, memory_seconds(problem_, device_)) + adding;
  }

  const Problem& problem_;
  const Device& device_;
  Tiling tiling_;
  int64_t stages_;
  int resident_;
};

}  // namespace gemmdock::plugin
