// A slower split, which takes Inf, NaN and most large values, so that few steps need FP64.
#pragma once

#include "kernels/tf32x3/tf32_split.cuh"

namespace gemmdock::kernels::tf32x3 {

// Only in the largest tile has a splitting warp whole lines, to which it may give a scale of its own.
template <int Narrow>
constexpr bool kSplitsCarefully = Narrow == 128;

// For a whole warp, from each lane's sum of squares. Under 2^64 a value splits as usual, and seldom overflows a sum.
__device__ __forceinline__ bool needs_care(float squares) { return __any_sync(~0U, !isfinite(squares)); }

// Large values take a scale of 2^-13. With the other side's usual parts, a sum then still has bits down to 2^-159.
constexpr float kLowering = 0x1p-36F;

// Of a lane's finite values.
struct FiniteRange {
  static constexpr float kLeastLowered = 0x1p-36F;  // The product of two keeps all of its bits.

  float squares = 0;
  bool has_small = false;

  __device__ __forceinline__ void add(float value) {
    if (isfinite(value)) squares = fmaf(value, value, squares);
    has_small |= value != 0 && fabsf(value) < kLeastLowered;
  }
};

struct CarefulSplit {
  bool may_overflow, is_lowered;

  // For a whole warp.
  __device__ __forceinline__ explicit CarefulSplit(FiniteRange range)
      : may_overflow(__any_sync(~0U, range.squares >= kSafeSquares)),
        is_lowered(!__any_sync(~0U, range.has_small) && may_overflow) {}

  // An Inf goes into the low part, which meets only the other side's high parts. Those have the signs and the zeros of
  // their values, so the tensor cores give what FP32 would.
  [[nodiscard]] __device__ __forceinline__ Tf32Parts operator()(float value) const {
    const Tf32Parts parts = split_tf32(value, is_lowered ? kTf32Scale * kLowering : kTf32Scale);
    return isinf(value) ? Tf32Parts{copysignf(1, value), value} : parts;
  }
};

}  // namespace gemmdock::kernels::tf32x3
