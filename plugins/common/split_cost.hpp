// The time of one panel of an FP16-split product, and the slices that make it least.
#pragma once

#include <gemmdock/plugin.hpp>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>

#include "kernels/fp16x3/arguments.hpp"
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

  [[nodiscard]] constexpr int64_t unit_columns() const { return kernels::fp16x3::kTileColumns * cluster_blocks; }
  // In a cluster of the pre-pass.
  [[nodiscard]] constexpr int64_t most_pack_blocks() const { return is_hopper ? 8 : 1; }
};

struct Extent {
  int64_t rows, columns, depth, batch;
};

// How the tiles of the last wave are cut along k. See kernels::fp16x3::Schedule.
struct Slicing {
  int64_t slices, slice_slabs;
  int64_t helpers = 0;
  int64_t pieced_tiles = 0, pieces = 1, piece_slabs = 0;
};

// Latencies are in cycles and rates are the device's, so the model carries over from Hopper, where it was fitted.
class PanelCost {
 public:
  // `tiles` counts a cluster's tiles as one. `pack_bytes` is what the pre-pass reads and writes.
  PanelCost(const Problem& problem, const Device& device, const Method& method, const Extent& extent, int64_t tiles,
            double pack_bytes)
      : workers_(std::max<int64_t>(device.multiprocessors / method.cluster_blocks, 1)),
        tiles_(tiles),
        depth_slabs_(ceil_div(extent.depth, kernels::fp16x3::kSlabDepth)),
        kernel_(launch_seconds(device, method.is_hopper) + kKernelLatencyCycles / device.clock_hz),
        pack_(pack_bytes / (kPackShare * device.memory_bytes_per_second) +
              pack_bytes * kPackCyclesPerByte / device.multiprocessors / device.clock_hz),
        slab_(3 * 2 * kTileElements * kernels::fp16x3::kSlabDepth * device.multiprocessors /
              (device.fp16_tensor_flops * method.tensor_share)),
        wave_traffic_(4 * kTileElements * device.multiprocessors / device.memory_bytes_per_second),
        slice_store_(kStoreCycles / device.clock_hz),
        store_(std::max(slice_store_ * (problem.alignment_c >= 16 && problem.ldc % 4 == 0 ? 1 : kUnalignedStoreCost),
                        wave_traffic_) *
               (problem.beta_is_zero != 0 && extent.depth == problem.k ? 1 : 2)),
        slice_read_(kSliceReadCycles / device.clock_hz),
        stores_in_turns_(method.is_hopper && tiles > workers_ && depth_slabs_ <= kMostSlabsInTurns &&
                         stores_plainly(problem, extent)) {}

  [[nodiscard]] bool stores_in_turns() const { return stores_in_turns_; }
  [[nodiscard]] int64_t workers() const { return workers_; }
  // Those that do not fill a wave.
  [[nodiscard]] int64_t last_tiles() const { return tiles_ % workers_; }
  [[nodiscard]] int64_t last_units(const Slicing& slicing) const {
    return last_tiles() * slicing.slices + slicing.pieced_tiles * (slicing.pieces - 1);
  }

  [[nodiscard]] double seconds(const Slicing& slicing) const {
    const int64_t waves = tiles_ / workers_;
    const double slabs = real(depth_slabs_) - (stores_in_turns_ ? kSlabsHiddenByTurns : 0);
    return 3 * kernel_ + pack_ + real(waves) * (slabs * slab_ + store_) + last_seconds(slicing);
  }

  [[nodiscard]] Slicing best_slicing(int64_t most_units) const {
    Slicing best{1, depth_slabs_};
    const int64_t most_slices = last_tiles() == 0 ? 1 : std::min(most_units / last_tiles(), depth_slabs_);
    if (most_slices <= 1) return best;
    const auto consider = [&](const Slicing& slicing) {
      if (last_units(slicing) <= most_units && last_seconds(slicing) < last_seconds(best)) best = slicing;
    };
    // Of equal slices, only the most that fit a whole number of waves can be best.
    constexpr int64_t kMostWaves = 6;
    for (int64_t waves = 1; waves <= kMostWaves; ++waves) {
      const int64_t slabs = ceil_div(depth_slabs_, std::min(most_slices, waves * workers_ / last_tiles()));
      consider({ceil_div(depth_slabs_, slabs), slabs});
    }
    constexpr int64_t kMostPieces = 8;
    for (int64_t pieces = 1; pieces <= kMostPieces; ++pieces) {
      if (const std::optional<Slicing> helped = slicing_with_helpers(pieces)) consider(*helped);
    }
    return best;
  }

 private:
  static constexpr double kTileElements = kernels::fp16x3::kTileRows * kernels::fp16x3::kTileColumns;
  static constexpr double kPackShare = 0.94;            // Of the memory's peak rate.
  static constexpr double kPackCyclesPerByte = 0.011;   // Of a multiprocessor, while it moves no data.
  static constexpr double kKernelLatencyCycles = 3830;  // Filling and draining, for each of the three kernels.
  static constexpr double kStoreCycles = 8500;          // For a tile.
  static constexpr double kUnalignedStoreCost = 1.4;
  static constexpr double kSliceReadCycles = 700;
  // Turns put one warpgroup ahead, which leaves the rings less room to prefetch. Long sums lose more by that than they
  // gain.
  static constexpr int64_t kMostSlabsInTurns = 12;
  static constexpr double kSlabsHiddenByTurns = 0.3;

  // Other stores wait on latencies rather than on the multiprocessor's rate, and so are better done all at once.
  static bool stores_plainly(const Problem& problem, const Extent& extent) {
    return problem.beta_is_zero != 0 && extent.depth == problem.k &&
           (problem.features & GEMMDOCK_FEATURE_BIAS_ACTIVATION) == 0;
  }

  // One wave of long slices, so long that the workers left over finish the rest of every tile in the same time.
  [[nodiscard]] std::optional<Slicing> slicing_with_helpers(int64_t pieces) const {
    const int64_t long_slices = workers_ / last_tiles();
    const int64_t helpers = workers_ % last_tiles();
    if (helpers == 0) return std::nullopt;
    const int64_t pieced_tiles = last_tiles() % helpers;
    const int64_t whole_turns = last_tiles() / helpers;
    const int64_t piece_turns = ceil_div(pieced_tiles * pieces, helpers);
    const double rests = real(whole_turns) + real(piece_turns) / real(pieces);  // Of the busiest helper.
    const double more_stores = real(whole_turns + piece_turns - 1) * slice_store_ / slab_;
    const int64_t slabs = std::llround((rests * real(depth_slabs_) + more_stores) / (rests * real(long_slices) + 1));
    const int64_t rest = depth_slabs_ - long_slices * slabs;
    if (rest <= 0 || rest > slabs) return std::nullopt;
    const int64_t piece_slabs = ceil_div(rest, pieces);
    return Slicing{long_slices + 1, slabs, helpers, pieced_tiles, ceil_div(rest, piece_slabs), piece_slabs};
  }

  [[nodiscard]] double last_seconds(const Slicing& slicing) const {
    const int64_t units = last_units(slicing);
    const auto in_turns = [&](int64_t count, int64_t workers, int64_t slabs) {
      return real(ceil_div(count, workers)) * (real(slabs) * slab_ + (slicing.slices == 1 ? store_ : slice_store_));
    };
    if (slicing.slices == 1) return in_turns(units, workers_, depth_slabs_);
    const double join = 0.9 * kernel_ + real(slicing.slices + slicing.pieces - 1) * slice_read_ +
                        0.6 * real(units) / real(workers_) * wave_traffic_;
    if (slicing.helpers == 0) return in_turns(units, workers_, slicing.slice_slabs) + join;
    const int64_t rest = depth_slabs_ - (slicing.slices - 1) * slicing.slice_slabs;
    const double helping = in_turns(last_tiles() - slicing.pieced_tiles, slicing.helpers, rest) +
                           in_turns(slicing.pieced_tiles * slicing.pieces, slicing.helpers, slicing.piece_slabs);
    return std::max(in_turns(1, 1, slicing.slice_slabs), helping) + join;
  }

  int64_t workers_, tiles_, depth_slabs_;
  double kernel_, pack_, slab_, wave_traffic_, slice_store_, store_, slice_read_;
  bool stores_in_turns_;
};

}  // namespace gemmdock::plugin::split
