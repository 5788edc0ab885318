// The time of one panel of an FP16-split product, and the split-K or Stream-K that makes it least.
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
  bool is_hopper;  // Whether its plugin can use wgmma, clusters and dependent launches.

  [[nodiscard]] constexpr int64_t unit_columns() const { return kernels::fp16x3::kTileColumns * cluster_blocks; }
  // In a cluster of the pre-pass.
  [[nodiscard]] constexpr int64_t most_pack_blocks() const { return is_hopper ? 8 : 1; }
};

struct Extent {
  int64_t rows, columns, depth, batch;

  bool operator==(const Extent&) const = default;
};

// How the tiles of the last wave are cut along k. See kernels::fp16x3::Schedule.
struct SplitK {
  int64_t split_k_slices, split_k_slabs;
  int64_t stream_k_workers = 0;
  int64_t stream_k_tiles = 0, stream_k_slices = 1, stream_k_slabs = 0;
  bool joins_later = false;  // In a launch of its own, which spreads many slices over the whole GPU.
  double seconds = 0;        // Of the last wave.

  [[nodiscard]] int64_t long_slices() const { return split_k_slices - (stream_k_workers > 0 ? 1 : 0); }
};

// Three launches, the bytes of the pre-pass, and waves of tiles, each of which is slabs and an epilogue.
class PanelCost {
 public:
  // `tiles` counts a cluster's tiles as one. `pack_bytes` is what the pre-pass reads and writes.
  PanelCost(const Problem& problem, const Device& device, const Method& method, const Extent& extent, int64_t tiles,
            double pack_bytes)
      : costs_(costs_of(device).split),
        workers_(std::max<int64_t>(device.multiprocessors / method.cluster_blocks, 1)),
        tiles_(tiles),
        depth_slabs_(ceil_div(extent.depth, kernels::fp16x3::kSlabDepth)),
        kernel_(launch_seconds(device, method.is_hopper) + costs_.kernel_latency / device.clock_hz),
        reduction_(launch_seconds(device, method.is_hopper) + costs_.reduction_latency / device.clock_hz),
        publication_(costs_.publication_latency / device.clock_hz),
        term_(costs_.term_latency / device.clock_hz),
        pack_(pack_bytes / (costs_of(device).all.memory_share * device.memory_bytes_per_second) +
              pack_bytes * costs_.pack_cycles / device.multiprocessors / device.clock_hz),
        slab_(3 * 2 * kTileElements * kernels::fp16x3::kSlabDepth * device.multiprocessors /
              (device.fp16_tensor_flops * tensor_share(device, method))),
        wave_traffic_(4 * kTileElements * device.multiprocessors / device.memory_bytes_per_second),
        partial_store_(costs_.store_cycles / device.clock_hz),
        epilogue_(std::max(partial_store_ *
                               (problem.alignment_c >= 16 && problem.ldc % 4 == 0 ? 1 : 1 + costs_.unaligned_stores),
                           wave_traffic_) *
                  (problem.beta_is_zero != 0 && extent.depth == problem.k ? 1 : 1 + costs_.beta_stores)),
        ping_pong_(method.is_hopper && tiles > workers_ && depth_slabs_ <= kMostPingPongSlabs) {}

  [[nodiscard]] bool ping_pong() const { return ping_pong_; }
  [[nodiscard]] int64_t workers() const { return workers_; }
  // Those that do not fill a wave.
  [[nodiscard]] int64_t last_tiles() const { return tiles_ % workers_; }
  [[nodiscard]] int64_t last_units(const SplitK& split_k) const {
    return last_tiles() * split_k.split_k_slices + split_k.stream_k_tiles * (split_k.stream_k_slices - 1);
  }

  // `late` is the share of the lines that are packed beside the product.
  [[nodiscard]] double seconds(const SplitK& split_k, double late) const {
    const int64_t waves = tiles_ / workers_;
    const double pack = pack_ * (1 - late + late * costs_.late_share);
    return 3 * kernel_ + pack + real(waves) * (real(depth_slabs_) * slab_ + epilogue_) + split_k.seconds;
  }

  [[nodiscard]] SplitK best_split_k(int64_t most_units) const {
    Cheapest<SplitK> plans;
    const auto consider = [&](SplitK split_k, int64_t stream_k_slices) {
      if (split_k.split_k_slices > 1 && last_units(split_k) > most_units) return;
      split_k.seconds = last_seconds(split_k);
      plans.consider(split_k, {split_k.split_k_slices, stream_k_slices, split_k.joins_later});
    };
    consider({1, depth_slabs_}, 0);
    const int64_t most_slices = last_tiles() == 0 ? 1 : std::min(most_units / last_tiles(), depth_slabs_);
    // Where memory sets the pace, the wave before is still being written while the last is summed.
    const bool is_streaming =
        tiles_ > workers_ && depth_slabs_ * kernels::fp16x3::kSlabDepth <= kernels::fp16x3::kMostStreamingDepth;
    if (most_slices <= 1 || is_streaming || plans.beats(slab_ + partial_store_)) return plans.best.value();
    // Of equal slices, only the most that fit a whole number of waves can be best.
    constexpr int64_t kMostWaves = 6;
    for (int64_t waves = 1; waves <= kMostWaves; ++waves) {
      const int64_t slabs = ceil_div(depth_slabs_, std::min(most_slices, waves * workers_ / last_tiles()));
      if (slabs == depth_slabs_) continue;
      SplitK equal{ceil_div(depth_slabs_, slabs), slabs};
      if (waves == 1) consider(equal, 0);
      equal.joins_later = true;
      consider(equal, 0);
      if (slabs == 1) break;
    }
    constexpr int64_t kMostStreamKSlices = 8;
    for (int64_t slices = 1; slices <= std::min(kMostStreamKSlices, depth_slabs_ / 2); ++slices) {
      for (const bool joins_later : {false, true}) {
        if (const std::optional<SplitK> plan = stream_k(slices, joins_later)) consider(*plan, slices);
      }
    }
    return plans.best.value();
  }

 private:
  static constexpr double kTileElements = kernels::fp16x3::kTileRows * kernels::fp16x3::kTileColumns;
  // Ping-pong puts one warpgroup ahead, which leaves the rings less room to prefetch. Long sums lose more by that than
  // they gain.
  static constexpr int64_t kMostPingPongSlabs = 12;

  // mma.sync reaches only part of the peak on the GPUs that have a wider instruction for it.
  static double tensor_share(const Device& device, const Method& method) {
    constexpr double kShareOfWiderInstruction = 0.47;
    const auto& costs = costs_of(device).split;
    if (method.is_hopper) return costs.wgmma_share * (method.cluster_blocks > 1 ? 1 : costs.single_share);
    const bool has_wider_instruction = device.compute_capability >= 90 && device.compute_capability < 120;
    return costs.mma_share * (has_wider_instruction ? kShareOfWiderInstruction : 1);
  }

  // One wave of long slices, so long that the workers left over finish the rest of every tile in the same time. The
  // rests that do not fill a round of those workers are cut into `slices` again.
  [[nodiscard]] std::optional<SplitK> stream_k(int64_t slices, bool joins_later) const {
    const int64_t long_slices = workers_ / last_tiles();
    const int64_t workers = workers_ % last_tiles();
    if (workers == 0) return std::nullopt;
    const int64_t stream_k_tiles = last_tiles() % workers;
    const int64_t whole_rounds = last_tiles() / workers;
    const int64_t cut_rounds = ceil_div(stream_k_tiles * slices, workers);
    const double rests = real(whole_rounds) + real(cut_rounds) / real(slices);  // Of the busiest worker.
    const double more_stores =
        (real(whole_rounds + cut_rounds) - stored_share(long_slices, joins_later)) * slice_store(joins_later) / slab_;
    const int64_t slabs = std::llround((rests * real(depth_slabs_) + more_stores) / (rests * real(long_slices) + 1));
    const int64_t rest = depth_slabs_ - long_slices * slabs;
    if (rest <= 0 || rest > slabs) return std::nullopt;
    const int64_t stream_k_slabs = ceil_div(rest, slices);
    return SplitK{long_slices + 1, slabs,      workers, stream_k_tiles, ceil_div(rest, stream_k_slabs),
                  stream_k_slabs,  joins_later};
  }

  // Of a long slice's patches, those that it does not own.
  static double stored_share(int64_t long_slices, bool joins_later) {
    return joins_later ? 1 : 1 - 1 / real(long_slices);
  }
  [[nodiscard]] double slice_store(bool joins_later) const { return partial_store_ + (joins_later ? 0 : publication_); }

  [[nodiscard]] double join_seconds(const SplitK& split_k) const {
    if (split_k.joins_later) {
      return reduction_ + costs_.reduction_passes * real(last_units(split_k)) / real(workers_) * wave_traffic_;
    }
    const int64_t terms = split_k.split_k_slices + split_k.stream_k_slices - 1;
    return real(terms - 1) * term_ +
           epilogue_ * (costs_.owner_share + (1 - costs_.owner_share) / real(split_k.long_slices()));
  }

  [[nodiscard]] double last_seconds(const SplitK& split_k) const {
    if (split_k.split_k_slices == 1) return last_tiles() == 0 ? 0 : real(depth_slabs_) * slab_ + epilogue_;
    const double store = slice_store(split_k.joins_later);
    const auto in_waves = [&](int64_t count, int64_t workers, int64_t slabs, double stores) {
      return real(ceil_div(count, workers)) * (real(slabs) * slab_ + stores * store);
    };
    const double long_ones = in_waves(last_tiles() * split_k.long_slices(), workers_, split_k.split_k_slabs,
                                      stored_share(split_k.long_slices(), split_k.joins_later));
    if (split_k.stream_k_workers == 0) return long_ones + join_seconds(split_k);
    const int64_t rest = depth_slabs_ - split_k.long_slices() * split_k.split_k_slabs;
    const double rests =
        in_waves(last_tiles() - split_k.stream_k_tiles, split_k.stream_k_workers, rest, 1) +
        in_waves(split_k.stream_k_tiles * split_k.stream_k_slices, split_k.stream_k_workers, split_k.stream_k_slabs, 1);
    return std::max(long_ones, rests) + join_seconds(split_k);
  }

  const decltype(Costs::split)& costs_;
  int64_t workers_, tiles_, depth_slabs_;
  double kernel_, reduction_, publication_, term_, pack_, slab_, wave_traffic_, partial_store_, epilogue_;
  bool ping_pong_;
};

}  // namespace gemmdock::plugin::split
