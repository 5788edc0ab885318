// Most steps of the fused kernel can run on FP16 parts, at twice the rate of TF32. A step does if one power of two
// brings every nonzero value of its wide tile into FP16's normal range, and another those of its narrow tile. Their
// parts then hold 22 bits or more of each, so there is nothing to guard.
#pragma once

#include <cstdint>

#include "kernels/common/power_of_two.cuh"
#include "kernels/ptx/halves.cuh"
#include "kernels/tf32x3/tf32_split.cuh"

namespace gemmdock::kernels::tf32x3 {

constexpr float kFp16LowScale = 2048;
constexpr int kNoShift = INT8_MAX;

// The magnitudes in part of a tile, as bit patterns, which puts Inf and NaN above all else.
struct TileRange {
  int largest = 0;
  uint32_t smallest = ~0U;

  // Zero turns negative, and so counts at neither end.
  __device__ __forceinline__ void add(const float4& four) {
    const auto bits = [](float value) { return static_cast<int>(__float_as_uint(fabsf(value) - 0x1p-149F)); };
    const auto add_two = [&](int first, int second) {
      largest = max(max(largest, first), second);
      smallest = min(min(smallest, static_cast<uint32_t>(first)), static_cast<uint32_t>(second));
    };
    add_two(bits(four.x), bits(four.y));
    add_two(bits(four.z), bits(four.w));
  }

  __device__ __forceinline__ void add(const float (&eight)[8]) {
    add(float4{eight[0], eight[1], eight[2], eight[3]}), add(float4{eight[4], eight[5], eight[6], eight[7]});
  }

  [[nodiscard]] __device__ __forceinline__ uint32_t largest_in_warp() const {
    return __reduce_max_sync(~0U, static_cast<uint32_t>(largest));
  }

  [[nodiscard]] __device__ __forceinline__ bool fits(int shift) const {
    constexpr int kLargestHalf = 0x477FE000, kSmallestNormalHalf = 0x38800000;
    const int scaled = shift * (1 << 23);
    return largest <= kLargestHalf - scaled && smallest >= static_cast<uint32_t>(kSmallestNormalHalf - scaled);
  }
};

// The exponent of the scale for a tile, which leaves room for later ones to be twice as large. Within its limits no sum
// of a step overflows, and the factors that undo two scales are normal numbers.
__device__ __forceinline__ int shift_for(uint32_t largest) {
  constexpr int kLeast = -40, kMost = 57;
  return max(min(14 + 127 - static_cast<int>(largest >> 23), kMost), kLeast);
}

// What a splitting warp tells the multiplying ones of a step, in one register.
struct StepNote {
  static constexpr uint32_t kLowered = 0x7F800000;  // Inf, as a warning.

  uint32_t word;

  __device__ __forceinline__ static StepNote for_tf32(bool may_overflow, bool is_lowered) {
    return {is_lowered ? kLowered : __float_as_uint(may_overflow ? kSafeSquares : 0)};
  }
  __device__ __forceinline__ static StepNote for_fp16(int wide_shift, int narrow_shift) {
    return {static_cast<uint32_t>((127 + wide_shift) << 23 | (127 - wide_shift - narrow_shift))};
  }

  [[nodiscard]] __device__ __forceinline__ bool is_fp16() const { return (word & 0xFF) != 0; }
  [[nodiscard]] __device__ __forceinline__ float wide_scale() const { return __uint_as_float(word & ~0xFFU); }
  [[nodiscard]] __device__ __forceinline__ float unscale() const { return __uint_as_float(word << 23); }
  // Only in TF32: kSafeSquares or more if the warp met so much in the narrow tile, or else 0.
  [[nodiscard]] __device__ __forceinline__ float warning() const { return __uint_as_float(word); }
  [[nodiscard]] __device__ __forceinline__ bool is_lowered() const { return word == kLowered; }
};

// Two values each.
struct Fp16Parts {
  uint32_t high, low;
};

// A value times 2^13 - 1 is rounded where FP16 rounds the value, so that product's error is the low part.
__device__ __forceinline__ Fp16Parts split_fp16(float first, float second, float scale) {
  const float factor = scale * (kFp16LowScale * (0x1p13F - 1));
  const auto low = [&](float value) { return __fmaf_rn(value, -factor, __fmul_rn(value, factor)); };
  return {ptx::to_half_bits(first * scale, second * scale), ptx::to_half_bits(low(first), low(second))};
}

// Eight consecutive values of k, in the order of depth_of_lane().
struct Fp16Vectors {
  uint4 high, low;

  __device__ __forceinline__ static Fp16Vectors of(const float (&values)[8], float scale) {
    const auto split = [&](int depth) { return split_fp16(values[depth], values[depth ^ 4], scale); };
    const Fp16Parts x = split(0), y = split(2), z = split(5), w = split(7);
    return {{x.high, y.high, z.high, w.high}, {x.low, y.low, z.low, w.low}};
  }

  // The values that they stand for, which FP32 holds exactly.
  __device__ __forceinline__ void join(float (&values)[8], float unscale) const {
    const auto join_two = [&](int depth, uint32_t high_bits, uint32_t low_bits) {
      const float2 highs = ptx::from_half_bits(high_bits), lows = ptx::from_half_bits(low_bits);
      values[depth] = fmaf(lows.x, 1 / kFp16LowScale, highs.x) * unscale;
      values[depth ^ 4] = fmaf(lows.y, 1 / kFp16LowScale, highs.y) * unscale;
    };
    join_two(0, high.x, low.x), join_two(2, high.y, low.y), join_two(5, high.z, low.z), join_two(7, high.w, low.w);
  }
};

}  // namespace gemmdock::kernels::tf32x3
