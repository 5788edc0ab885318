// The magnitudes in one line, and the scale and guard limit that follow from them.
#pragma once

#include <cstdint>

#include "kernels/common/power_of_two.cuh"
#include "kernels/fp16x3/arguments.hpp"

namespace gemmdock::kernels::fp16x3 {

// Magnitudes are compared as bit patterns, which puts Inf and NaN above all else.
struct alignas(8) LineRange {
  static constexpr uint32_t kInfinity = 0x7F800000;

  uint32_t largest;
  uint32_t below_smallest;  // The smallest nonzero pattern less one: zero wraps round, and so never counts.

  __device__ __forceinline__ static LineRange empty() { return {0, ~0U}; }

  __device__ __forceinline__ void add(float value) {
    const uint32_t magnitude = __float_as_uint(value) & 0x7FFFFFFF;
    merge({magnitude, magnitude - 1});
  }

  __device__ __forceinline__ void merge(LineRange other) {
    largest = max(largest, other.largest);
    below_smallest = min(below_smallest, other.below_smallest);
  }

  __device__ __forceinline__ void merge_with_lane(int distance) {
    merge({__shfl_xor_sync(~0U, largest, distance), __shfl_xor_sync(~0U, below_smallest, distance)});
  }

  // The even power of two that moves the largest magnitude as near to FP16's largest, 65504, as it can go.
  [[nodiscard]] __device__ __forceinline__ int shift() const {
    constexpr uint32_t kRoundingRoom = 1 << 13;
    const int exponent = static_cast<int>((min(largest, kInfinity) + kRoundingRoom) >> 23) - 127;
    return min((15 - exponent) & ~1, 126);
  }

  // Zero if the line is not finite: then none of its sums is, and only its signs matter.
  [[nodiscard]] __device__ __forceinline__ float scale() const {
    return largest < kInfinity ? power_of_two(shift()) : 0.0F;
  }

  // Two parts hold 22 bits or more of a scaled value down to FP16's smallest normal number, and fewer below it.
  [[nodiscard]] __device__ __forceinline__ LineScale line_scale(float limit_if_inexact) const {
    const bool is_settled = largest == 0 || largest > kInfinity;
    const bool is_inexact = largest < kInfinity && __uint_as_float(below_smallest + 1) * scale() < 0x1p-14F;
    const float limit = is_inexact ? limit_if_inexact : 0.0F;
    return {power_of_two(-shift() / 2), is_settled ? -__uint_as_float(kInfinity) : limit};
  }
};

}  // namespace gemmdock::kernels::fp16x3
