// Stands in for the header of the same name.
#pragma once

#include <algorithm>

#include "tests/support/emulator/cuda_fp16.h"

namespace gemmdock::kernels::ptx {

inline __half2 to_finite_halves(float first, float second) {
  constexpr float kLargest = 65504;
  return __floats2half2_rn(std::clamp(first, -kLargest, kLargest), std::clamp(second, -kLargest, kLargest));
}

inline uint32_t to_half_bits(float first, float second) { return to_half(first) | uint32_t{to_half(second)} << 16; }
inline float2 from_half_bits(uint32_t bits) { return {from_half(bits & 0xFFFF), from_half(bits >> 16)}; }

}  // namespace gemmdock::kernels::ptx
