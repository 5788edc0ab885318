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

class PanelCost {
 public:
  // `tiles` counts a cluster's tiles as one.
  PanelCost(const Problem& problem, const Device& device, const Method& method, const Extent& extent, int64_t tiles,
            double packed_bytes)
      : workers_(std::max<int64_t>(device.multiprocessors / method.cluster_blocks, 1)),
        tiles_(tiles),
        depth_slabs_(ceil_div(extent.depth, kernels::split::kSlabDepth)),
        launch_(launch_seconds(device, method.is_hopper)),
        slab_(3 * 2 * kTileElements * kernels::split::kSlabDepth * device.multiprocessors /
              (device.fp16_tensor_flops * method.tensor_share)),
        least_store_(kLeastStoreCycles / device.clock_hz),
        wave_store_(std::max(kWaveStoreCycles / device.clock_hz,
                             4 * kTileElements * device.multiprocessors / device.memory_bytes_per_second)),
        c_accesses_(problem.beta_is_zero != 0 && extent.depth == problem.k ? 1 : 2),
        pack_(kLatencyCycles / device.clock_hz + 2 * packed_bytes / (kPackShare * device.memory_bytes_per_second)),
        latency_(kLatencyCycles / device.clock_hz) {}

  [[nodiscard]] int64_t workers() const { return workers_; }
  // Those that do not fill a wave.
  [[nodiscard]] int64_t last_tiles() const { return tiles_ % workers_; }

  [[nodiscard]] double seconds(int64_t slices) const {
    const int64_t waves = tiles_ / workers_;
    return 3 * launch_ + pack_ + latency_ + real(waves) * (real(depth_slabs_) * slab_ + c_accesses_ * wave_store_) +
           last_seconds(slices);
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
  static constexpr double kPackShare = 0.68;         // Of the memory's peak rate.
  static constexpr double kLatencyCycles = 3000;     // From a kernel's first load to its first result.
  static constexpr double kLeastStoreCycles = 4000;  // For a tile alone.
  static constexpr double kWaveStoreCycles = 9000;   // For a tile on every multiprocessor at once.

  [[nodiscard]] double last_seconds(int64_t slices) const {
    const int64_t units = last_tiles() * slices;
    if (units == 0) return 0;
    const double rounds = real(ceil_div(units, workers_));
    const double waves = real(units) / real(workers_);
    const double multiplies = rounds * real(ceil_div(depth_slabs_, slices)) * slab_;
    const double stores = std::max(rounds * least_store_, waves * wave_store_);
    if (slices == 1) return multiplies + c_accesses_ * stores;
    const double join =
        launch_ + latency_ * (1 + real(slices) / 10) + waves * wave_store_ * (0.6 + c_accesses_ / real(slices));
    return multiplies + stores + join;
  }

  int64_t workers_, tiles_, depth_slabs_;
  double launch_, slab_, least_store_, wave_store_, c_accesses_, pack_, latency_;
};

}  // namespace gemmdock::plugin::split
