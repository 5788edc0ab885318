// Splits an FP32 value into two TF32 parts. TF32 has FP32's exponents, so this needs no knowledge of the value's line.
#pragma once

namespace gemmdock::kernels::tf32x3 {

// Both parts are stored times 2^23, which makes them normal numbers even for a subnormal value. So the one way to lose
// range is to overflow, and that shows as a sum that is not finite.
constexpr float kTf32Scale = 0x1p23F;
constexpr float kTf32Unscale = 0x1p-46F;

struct Tf32Parts {
  float high, low;
};

// Adding the value to 2^13 times itself rounds it to 11 bits, as in Veltkamp's split.
__device__ __forceinline__ Tf32Parts split_tf32(float value, float scale = kTf32Scale) {
  const float shifted = scale * 0x1p13F;
  const float high = __fmaf_rn(value, -shifted, __fmul_rn(value, shifted + scale));
  return {high, __fmaf_rn(value, scale, -high)};
}

// A step cannot overflow if the squares of each thread's values, on both sides, add up to less than this.
constexpr float kSafeSquares = 0x1p74F;

}  // namespace gemmdock::kernels::tf32x3
