// Stands in for the header of the same name.
#pragma once

#include <bit>
#include <cmath>
#include <cstdint>

#include "tests/support/emulator/cuda_words.hpp"

namespace gemmdock::kernels {

struct __half2 {
  uint16_t x, y;
};

// A subnormal half counts as having the smallest normal exponent.
inline int exponent_of_half(uint16_t bits) { return std::max(bits >> 10 & 31, 1) - 15; }

inline float from_half(uint16_t bits) {
  const uint32_t sign = (bits & 0x8000U) << 16;
  const uint32_t shifted = (bits & 0x7FFFU) << 13;
  if ((bits >> 10 & 31) == 31) return std::bit_cast<float>(sign | shifted | 0x7F800000U);
  return std::bit_cast<float>(sign | shifted) * 0x1p112F;
}

inline uint16_t to_half(float value) {
  const uint16_t sign = std::signbit(value) ? 0x8000 : 0;
  if (std::isnan(value)) return 0x7FFF;
  if (std::abs(value) >= 65520) return sign | 0x7C00;
  const int exponent = std::max(std::ilogb(value), -14);
  const auto steps = static_cast<int>(std::nearbyint(std::ldexp(std::abs(value), 10 - exponent)));
  return sign | (((exponent + 14) << 10) + steps);
}

inline __half2 __floats2half2_rn(float x, float y) { return {to_half(x), to_half(y)}; }
inline __half2 __float22half2_rn(float2 pair) { return __floats2half2_rn(pair.x, pair.y); }
inline float2 __half22float2(__half2 pair) { return {from_half(pair.x), from_half(pair.y)}; }

}  // namespace gemmdock::kernels
