// How the splitting warpgroup finds the scales of FP16 steps, and leaves to TF32 the steps that have none.
#pragma once

#include <cstdint>

#include "kernels/ptx/hints.cuh"
#include "kernels/ptx/hopper_barrier.cuh"
#include "kernels/ptx/named_barrier.cuh"
#include "kernels/tf32x3/fp16_scales.cuh"
#include "kernels/tf32x3/fused_stage.cuh"
#include "kernels/tf32x3/narrow_share.cuh"

namespace gemmdock::kernels::tf32x3 {

// A block guesses its scales from a sample, and keeps them for as long as its tiles fit. An attempt that fails costs
// what a few steps gain. So where none fit, or the scales must change all the time, it pauses, for longer each time.
template <bool Packed>
class Fp16Splitter {
 public:
  // Returns false if the step must run in TF32. All threads of the warpgroup get the same answer. A packed narrow tile
  // needs no split, and no scale from here.
  template <bool DepthMajor, int Lines>
  __device__ __forceinline__ bool split(FusedStage<Lines, Lines>& stage, uint32_t exchange) {
    if (pause_ > 0) return --pause_, false;
    const uint32_t doubt = doubt_;
    uint32_t attempts = doubt < kPatience || wide_shift_ == kNoShift ? 2 : 1;
    if (wide_shift_ == kNoShift) {
      wide_shift_ = guess_shift(stage.wide.swizzled);
      if constexpr (!Packed) narrow_shift_ = guess_shift(stage.narrow.raw);
    }
#pragma unroll 1
    for (;;) {
      TileRange wide, narrow;
      split_and_measure<DepthMajor>(stage, wide, narrow);
      if (all_fit(wide, narrow)) [[likely]] {
        doubt_ = max(doubt_, 1U) - 1;
        return true;
      }
      if (--attempts == 0) break;
      rescale(wide, narrow, exchange);
      if (!all_fit(wide, narrow)) break;
      doubt_ += kDoubtOfRescaling;
    }
    pause_ = doubt_ = min(2 * doubt + 1, kLongestPause), wide_shift_ = kNoShift;
    return false;
  }

  [[nodiscard]] __device__ __forceinline__ StepNote note(int packed_shift) const {
    return StepNote::for_fp16(wide_shift_, Packed ? packed_shift : narrow_shift_);
  }

 private:
  // In steps. With nothing to split, a second attempt is nearly free.
  static constexpr uint32_t kDoubtOfRescaling = Packed ? 0 : 4, kPatience = 4, kLongestPause = 64;

  template <class Tile>
  __device__ __forceinline__ static float4 four_at(const Tile& tile, uint32_t index) {
    return reinterpret_cast<const float4*>(tile.values)[index];
  }

  // Every warp takes the same sample.
  template <class Tile>
  __device__ __forceinline__ static int guess_shift(const Tile& tile) {
    TileRange sample;
    sample.add(four_at(tile, 33 * ptx::lane_number()));
    return shift_for(sample.largest_in_warp()) - 1;
  }

  // Shared memory is slow to read while the tensor cores run, so the wide tile is read between the splits.
  template <bool DepthMajor, int Lines>
  __device__ __forceinline__ void split_and_measure(FusedStage<Lines, Lines>& stage, TileRange& wide,
                                                    TileRange& narrow) const {
    using Share = NarrowShare<Lines, DepthMajor>;
    const Share share(stage.narrow);
#pragma unroll
    for (uint32_t group = 0; group < Share::kGroups; ++group) {
      const uint32_t own = 2 * group * kCopyThreads + threadIdx.x % kCopyThreads;
      const float4 first = four_at(stage.wide.swizzled, own), second = four_at(stage.wide.swizzled, own + kCopyThreads);
      if constexpr (!Packed) share.store_fp16(group, power_of_two(narrow_shift_), narrow);
      wide.add(first), wide.add(second);
    }
  }

  // A barrier too. The warp's vote tells the compiler that it agrees, which keeps the loop in uniform registers.
  [[nodiscard]] __device__ __forceinline__ bool all_fit(const TileRange& wide, const TileRange& narrow) const {
    const bool fits = wide.fits(wide_shift_) && (Packed || narrow.fits(narrow_shift_));
    return __any_sync(~0U, ptx::all_threads<kSplittingBarrier, kCopyThreads>(fits));
  }

  // `exchange` has two words for each warp.
  __device__ __forceinline__ void rescale(const TileRange& wide, const TileRange& narrow, uint32_t exchange) {
    const uint32_t own = exchange + ptx::warp_number() % 4 * 8;
    ptx::store_word(own, wide.largest_in_warp()), ptx::store_word(own + 4, narrow.largest_in_warp());
    ptx::sync_threads<kSplittingBarrier, kCopyThreads>();
    const uint32_t other = exchange + ptx::lane_number() % 4 * 8;
    wide_shift_ = shift_for(__reduce_max_sync(~0U, ptx::load_word(other)));
    narrow_shift_ = shift_for(__reduce_max_sync(~0U, ptx::load_word(other + 4)));
  }

  int wide_shift_ = kNoShift, narrow_shift_ = kNoShift;
  uint32_t pause_ = 0;  // Steps until the next attempt.
  uint32_t doubt_ = 0;  // Grows with each misfit, and falls with each step in FP16.
};

}  // namespace gemmdock::kernels::tf32x3
