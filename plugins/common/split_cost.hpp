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
struct SplitK {
  int64_t split_k_slices, split_k_slabs;
  int64_t stream_k_workers = 0;
  int64_t stream_k_tiles = 0, stream_k_slices = 1, stream_k_slabs = 0;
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
        ping_pong_(method.is_hopper && tiles > workers_ && depth_slabs_ <= kMostPingPongSlabs &&
                   stores_quickly(problem, extent)) {}

  [[nodiscard]] bool ping_pong() const { return ping_pong_; }
  [[nodiscard]] int64_t workers() const { return workers_; }
  // Those that do not fill a wave.
  [[nodiscard]] int64_t last_tiles() const { return tiles_ % workers_; }
  [[nodiscard]] int64_t last_units(const SplitK& split_k) const {
    return last_tiles() * split_k.split_k_slices + split_k.stream_k_tiles * (split_k.stream_k_slices - 1);
  }

  [[nodiscard]] double seconds(const SplitK& split_k) const {
    const int64_t waves = tiles_ / workers_;
    const double slabs = real(depth_slabs_) - (ping_pong_ ? kSlabsHiddenByPingPong : 0);
    return 3 * kernel_ + pack_ + real(waves) * (slabs * slab_ + store_) + last_seconds(split_k);
  }

  [[nodiscard]] SplitK best_split_k(int64_t most_units) const {
    SplitK best{1, depth_slabs_};
    const int64_t most_slices = last_tiles() == 0 ? 1 : std::min(most_units / last_tiles(), depth_slabs_);
    if (most_slices <= 1) return best;
    const auto consider = [&](const SplitK& split_k) {
      if (last_units(split_k) <= most_units && last_seconds(split_k) < last_seconds(best)) best = split_k;
    };
    // Of equal slices, only the most that fit a whole number of waves can be best.
    constexpr int64_t kMostWaves = 6;
    for (int64_t waves = 1; waves <= kMostWaves; ++waves) {
      const int64_t slabs = ceil_div(depth_slabs_, std::min(most_slices, waves * workers_ / last_tiles()));
      consider({ceil_div(depth_slabs_, slabs), slabs});
    }
    constexpr int64_t kMostPieces = 8;
    for (int64_t pieces = 1; pieces <= kMostPieces; ++pieces) {
      if (const std::optional<SplitK> helped = stream_k(pieces)) consider(*helped);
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
  static constexpr int64_t kMostPingPongSlabs = 12;
  static constexpr double kSlabsHiddenByPingPong = 0.3;

  // Other stores wait on latencies rather than on the multiprocessor's rate, and so are better done all at once.
  static bool stores_quickly(const Problem& problem, const Extent& extent) {
    return (problem.alignment_c >= 16 && problem.ldc % 4 == 0) ||
           (problem.beta_is_zero != 0 && extent.depth == problem.k &&
            (problem.features & GEMMDOCK_FEATURE_BIAS_ACTIVATION) == 0);
  }

  // One wave of long slices, so long that the workers left over finish the rest of every tile in the same time.
  [[nodiscard]] std::optional<SplitK> stream_k(int64_t pieces) const {
    const int64_t long_slices = workers_ / last_tiles();
    const int64_t helpers = workers_ % last_tiles();
    if (helpers == 0) return std::nullopt;
    const int64_t stream_k_tiles = last_tiles() % helpers;
    const int64_t whole_turns = last_tiles() / helpers;
    const int64_t piece_turns = ceil_div(stream_k_tiles * pieces, helpers);
    const double rests = real(whole_turns) + real(piece_turns) / real(pieces);  // Of the busiest helper.
    const double more_stores = real(whole_turns + piece_turns - 1) * slice_store_ / slab_;
    const int64_t slabs = std::llround((rests * real(depth_slabs_) + more_stores) / (rests * real(long_slices) + 1));
    const int64_t rest = depth_slabs_ - long_slices * slabs;
    if (rest <= 0 || rest > slabs) return std::nullopt;
    const int64_t stream_k_slabs = ceil_div(rest, pieces);
    return SplitK{long_slices + 1, slabs, helpers, stream_k_tiles, ceil_div(rest, stream_k_slabs), stream_k_slabs};
  }

  [[nodiscard]] double last_seconds(const SplitK& split_k) const {
    const int64_t units = last_units(split_k);
    const auto in_turns = [&](int64_t count, int64_t workers, int64_t slabs) {
      return real(ceil_div(count, workers)) *
             (real(slabs) * slab_ + (split_k.split_k_slices == 1 ? store_ : slice_store_));
    };
    if (split_k.split_k_slices == 1) return in_turns(units, workers_, depth_slabs_);
    const double join = 0.9 * kernel_ + real(split_k.split_k_slices + split_k.stream_k_slices - 1) * slice_read_ +
                        0.6 * real(units) / real(workers_) * wave_traffic_;
    if (split_k.stream_k_workers == 0) return in_turns(units, workers_, split_k.split_k_slabs) + join;
    const int64_t rest = depth_slabs_ - (split_k.split_k_slices - 1) * split_k.split_k_slabs;
    const double helping =
        in_turns(last_tiles() - split_k.stream_k_tiles, split_k.stream_k_workers, rest) +
        in_turns(split_k.stream_k_tiles * split_k.stream_k_slices, split_k.stream_k_workers, split_k.stream_k_slabs);
    return std::max(in_turns(1, 1, split_k.split_k_slabs), helping) + join;
  }

  int64_t workers_, tiles_, depth_slabs_;
  double kernel_, pack_, slab_, wave_traffic_, slice_store_, store_, slice_read_;
  bool ping_pong_;
};

}  // namespace gemmdock::plugin::split
