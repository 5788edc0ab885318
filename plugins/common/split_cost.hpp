// The time of one panel of an FP16-split product, and the number of slices that makes it least.
#pragma once

#include <gemmdock/plugin.hpp>

#include <algorithm>
#include <cstdint>

#include "kernels/split/arguments.hpp"
#include "plugins/common/cost_model.hpp"

namespace gemmdock::plugin::split {

// A product kernel.
struct Method {
  const char* kernel;
  int64_t cluster_blocks;
  int64_t threads;
  uint32_t shared_bytes;
  bool is_hopper;       // Whether its plugin can use clusters and dependent launches.
  double tensor_share;  // Of the device's peak FP16 rate, as its main loop sustains it.

  [[nodiscard]] constexpr int64_t unit_columns() const { return kernels::split::kTileColumns * cluster_blocks; }
};

struct Extent {
  int64_t rows, columns, depth, batch;
};

// Latencies are in cycles and rates are the device's, so the model carries over from the H200 that it was fitted on.
class PanelCost {
 public:
  // `tiles` counts a cluster's tiles as one. `pack_bytes` is what the pre-pass reads and writes.
  PanelCost(const Problem& problem, const Device& device, const Method& method, const Extent& extent, int64_t tiles,
            double pack_bytes)
      : workers_(std::max<int64_t>(device.multiprocessors / method.cluster_blocks, 1)),
        tiles_(tiles),
        depth_slabs_(ceil_div(extent.depth, kernels::split::kSlabDepth)),
        kernel_(launch_seconds(device, method.is_hopper) + kKernelLatencyCycles / device.clock_hz),
        pack_(pack_bytes / (kPackShare * device.memory_bytes_per_second)),
        slab_(3 * 2 * kTileElements * kernels::split::kSlabDepth * device.multiprocessors /
              (device.fp16_tensor_flops * method.tensor_share)),
        wave_traffic_(4 * kTileElements * device.multiprocessors / device.memory_bytes_per_second),
        slice_store_(kStoreCycles / device.clock_hz),
        store_(std::max(slice_store_ * (problem.alignment_c >= 16 && problem.ldc % 4 == 0 ? 1 : kUnalignedStoreCost),
                        wave_traffic_) *
               (problem.beta_is_zero != 0 && extent.depth == problem.k ? 1 : 2)),
        slice_read_(kSliceReadCycles / device.clock_hz) {}

  [[nodiscard]] int64_t workers() const { return workers_; }
  // Those that do not fill a wave.
  [[nodiscard]] int64_t last_tiles() const { return tiles_ % workers_; }

  [[nodiscard]] double seconds(int64_t slices) const {
    const int64_t waves = tiles_ / workers_;
    return 3 * kernel_ + pack_ + real(waves) * (real(depth_slabs_) * slab_ + store_) + last_seconds(slices);
  }

  // Only the most slices that fit a whole number of waves can be best.
  [[nodiscard]] int64_t best_slices(int64_t most) const {
    constexpr int64_t kMostWaves = 6;
    int64_t best = 1;
    for (int64_t waves = 1; most > 1 && waves <= kMostWaves; ++waves) {
      const int64_t slices = std::min(most, waves * workers_ / last_tiles());
      const int64_t fewest_as_deep = ceil_div(depth_slabs_, ceil_div(depth_slabs_, slices));
      if (last_seconds(fewest_as_deep) < last_seconds(best)) best = fewest_as_deep;
    }
    return best;
  }

 private:
  static constexpr double kTileElements = kernels::split::kTileRows * kernels::split::kTileColumns;
  static constexpr double kPackShare = 0.72;            // Of the memory's peak rate.
  static constexpr double kKernelLatencyCycles = 5600;  // Filling and draining, for each of the three kernels.
  static constexpr double kStoreCycles = 8500;          // For a tile.
  static constexpr double kUnalignedStoreCost = 1.4;
  static constexpr double kSliceReadCycles = 700;

  [[nodiscard]] double last_seconds(int64_t slices) const {
    const int64_t units = last_tiles() * slices;
    const double rounds = real(ceil_div(units, workers_));
    const double multiplies = real(ceil_div(depth_slabs_, slices)) * slab_;
    if (slices == 1) return rounds * (multiplies + store_);
    const double join = 0.7 * kernel_ + real(slices) * slice_read_ + 0.6 * real(units) / real(workers_) * wave_traffic_;
    return rounds * (multiplies + slice_store_) + join;
  }

  int64_t workers_, tiles_, depth_slabs_;
  double kernel_, pack_, slab_, wave_traffic_, slice_store_, store_, slice_read_;
};

}  // namespace gemmdock::plugin::split
