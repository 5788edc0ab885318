// A splitting thread's share of the narrow tile, which it replaces with its parts.
#pragma once

#include <cstdint>

#include "kernels/ptx/hints.cuh"
#include "kernels/ptx/named_barrier.cuh"
#include "kernels/tf32x3/careful_split.cuh"
#include "kernels/tf32x3/fp16_scales.cuh"
#include "kernels/tf32x3/fused_stage.cuh"
#include "kernels/tf32x3/tf32_split.cuh"

namespace gemmdock::kernels::tf32x3 {

constexpr int kSplittingBarrier = 1;

// Groups of eight consecutive values of k. Both kinds of parts go in the order of depth_of_lane().
template <int Narrow, bool DepthMajor>
class NarrowShare {
 public:
  static constexpr int kGroups = Narrow * kFusedDepth / 8 / kCopyThreads;

  // Returns once the parts may overwrite what was read.
  __device__ __forceinline__ explicit NarrowShare(NarrowTile<Narrow>& tile) : tile_(tile) {
    const uint32_t thread = threadIdx.x % kCopyThreads;
    const auto four_at = [&](uint32_t index) { return reinterpret_cast<const float4&>(tile.raw.values[index]); };
    const uint32_t line = kTakesSquare ? thread / 32 * 32 + thread % 8 * 4 : thread % Narrow;
    const uint32_t group = kTakesSquare ? (thread / 2 + thread / 8) % 4 : thread / Narrow * kGroups;
    first_vector_ = ptx::afresh(8 * line + (tf32_vector<Narrow>(group, 0) ^ line % 8));
    const uint32_t first =
        DepthMajor ? 4 * first_vector_ : ptx::afresh(tile.raw.template place<false>(line, 8 * group));
    if constexpr (DepthMajor) {
#pragma unroll
      for (int i = 0; i < 2 * kGroups; ++i) {
        const float4 four = four_at(first ^ 4 * i);
        float* const own = &values_[i / 2][i % 2 * 4];
        own[0] = four.x, own[1] = four.y, own[2] = four.z, own[3] = four.w;
      }
    } else if constexpr (kTakesSquare) {
#pragma unroll
      for (uint32_t i = 0; i < 8; ++i) {
        const float4 four = four_at(first ^ tile.raw.template place<false>(0, i));
        values_[0][i] = four.x, values_[1][i] = four.y, values_[2][i] = four.z, values_[3][i] = four.w;
      }
      __syncwarp();
    } else {
#pragma unroll
      for (int i = 0; i < 8 * kGroups; ++i) values_[i / 8][i % 8] = tile.raw.values[(first ^ i % 8 * 4) + i * 32];
      ptx::sync_threads<kSplittingBarrier, kCopyThreads>();
    }
  }

  [[nodiscard]] __device__ __forceinline__ StepNote store_tf32() {
    float squares[2] = {};
#pragma unroll
    for (int group = 0; group < kGroups; ++group) {
      store_group(group, values_[group], [](float value) { return split_tf32(value); });
#pragma unroll
      for (int i = 0; i < 8; ++i) squares[i % 2] = fmaf(values_[group][i], values_[group][i], squares[i % 2]);
    }
    const float total = squares[0] + squares[1];
    const bool is_unsafe = __any_sync(~0U, !(total < kSafeSquares));
    if (kSplitsCarefully<Narrow> && is_unsafe && needs_care(total)) return store_carefully();
    return StepNote::for_tf32(is_unsafe, false);
  }

  // Adds the group to `range`.
  __device__ __forceinline__ void store_fp16(uint32_t group, float scale, TileRange& range) const {
    static_assert(Narrow == kCopyThreads);
    range.add(values_[group]);
    const Fp16Vectors parts = Fp16Vectors::of(values_[group], scale);
    tile_.fp16[1][vector(group, 0)] = parts.high;
    tile_.fp16[1][vector(group, 1)] = parts.low;
  }

  // If the tile held FP16 parts rather than values.
  __device__ __forceinline__ void join_fp16(float unscale) {
    static_assert(Narrow == kCopyThreads && DepthMajor);
    Fp16Vectors parts[kGroups];
#pragma unroll
    for (uint32_t group = 0; group < kGroups; ++group) {
      parts[group] = {tile_.fp16[0][vector(group, 0)], tile_.fp16[0][vector(group, 1)]};
    }
#pragma unroll
    for (uint32_t group = 0; group < kGroups; ++group) parts[group].join(values_[group], unscale);
  }

 private:
  // Where lines are adjacent and there is a square for each warp, a thread takes 4 lines x 8 depths of it, in vectors.
  // Eight neighbouring lanes meet no conflict in the banks if they differ in their lines, and their pairs in their
  // depths. Elsewhere a thread takes part of one line.
  static constexpr bool kTakesSquare = !DepthMajor && Narrow == kCopyThreads;

  [[nodiscard]] __device__ __forceinline__ uint32_t vector(uint32_t group, uint32_t half) const {
    return first_vector_ ^ (kTakesSquare ? 9 * group ^ tf32_vector<Narrow>(0, half) : tf32_vector<Narrow>(group, half));
  }

  template <class Split>
  __device__ __forceinline__ void store_group(uint32_t group, const float (&eight)[8], Split split) const {
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      const auto parts = [&](int depth) { return split(eight[depth ^ half * 4]); };
      const Tf32Parts x = parts(0), y = parts(2), z = parts(5), w = parts(7);
      tile_.tf32[0][vector(group, half)] = {x.high, y.high, z.high, w.high};
      tile_.tf32[1][vector(group, half)] = {x.low, y.low, z.low, w.low};
    }
  }

  // Rolled, since this code lies ahead of the main loop's. Registers cannot be indexed, so the groups rotate.
  template <class Visit>
  __device__ __forceinline__ void for_each_group(Visit visit) {
#pragma unroll 1
    for (uint32_t group = 0; group < kGroups; ++group) {
      visit(group, values_[0]);
#pragma unroll
      for (int i = 0; i < 8; ++i) {
        const float first = values_[0][i];
#pragma unroll
        for (int next = 1; next < kGroups; ++next) values_[next - 1][i] = values_[next][i];
        values_[kGroups - 1][i] = first;
      }
    }
  }

  [[nodiscard]] __device__ __forceinline__ StepNote store_carefully() {
    FiniteRange range;
    for_each_group([&](uint32_t /*group*/, const float(&eight)[8]) {
#pragma unroll
      // NOLINTNEXTLINE(modernize-loop-convert): nvcc may not unroll a range loop.
      for (int i = 0; i < 8; ++i) range.add(eight[i]);
    });
    const CarefulSplit careful(range);
    for_each_group([&](uint32_t group, const float(&eight)[8]) { store_group(group, eight, careful); });
    return StepNote::for_tf32(careful.may_overflow, careful.is_lowered);
  }

  NarrowTile<Narrow>& tile_;
  float values_[kGroups][8];
  uint32_t first_vector_;
};

}  // namespace gemmdock::kernels::tf32x3
