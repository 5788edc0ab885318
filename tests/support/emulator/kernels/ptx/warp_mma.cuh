// Stands in for the header of the same name, with a tensor core that truncates as Ampere's does.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>

#include "tests/support/emulator/cuda_fp16.h"
#include "tests/support/emulator/warp_words.hpp"

namespace gemmdock::kernels::ptx {

inline void load_matrices(uint32_t (&fragments)[4], const void* shared) {
  const auto rows = from_all_lanes(static_cast<const uint32_t*>(shared));
  const uint32_t lane = threadIdx.x % 32;
  for (uint32_t i = 0; i < 4; ++i) fragments[i] = rows[8 * i + lane / 4][lane % 4];
}

// Eight exact products and the sum so far are aligned to the largest exponent, cut to 24 bits below it, and added.
// The total is cut to FP32.
inline float add_eight_products(float sum, const std::array<uint16_t, 8>& a, const std::array<uint16_t, 8>& b) {
  std::array<double, 9> terms{};
  terms[8] = sum;
  double total = sum;
  int top = sum == 0 ? -200 : std::ilogb(sum);
  for (int i = 0; i < 8; ++i) {
    total += terms[i] = double{from_half(a[i])} * from_half(b[i]);
    if (terms[i] != 0) top = std::max(top, exponent_of_half(a[i]) + exponent_of_half(b[i]));
  }
  if (!std::isfinite(total) || top == -200) return static_cast<float>(total);
  const double to_steps = std::ldexp(1.0, 24 - top);
  int64_t steps = 0;
  for (const double term : terms) steps += static_cast<int64_t>(term * to_steps);
  total = static_cast<double>(steps) / to_steps;
  const auto rounded = static_cast<float>(total);
  return std::abs(rounded) > std::abs(total) ? std::nextafter(rounded, 0.0F) : rounded;
}

inline void warp_multiply_fp16(float (&sums)[4], const uint32_t (&a)[4], uint32_t b0, uint32_t b1) {
  const auto lanes = from_all_lanes(std::array{a[0], a[1], a[2], a[3], b0, b1});
  const auto eight = [&](uint32_t line, uint32_t fragment) {
    const auto word = [&](uint32_t t) { return lanes[4 * line + t][fragment]; };
    return std::bit_cast<std::array<uint16_t, 8>>(std::array{word(0), word(1), word(2), word(3)});
  };
  const uint32_t lane = threadIdx.x % 32;
  for (uint32_t i = 0; i < 8; ++i) {
    const uint32_t depth = i / 4;
    sums[i % 4] =
        add_eight_products(sums[i % 4], eight(lane / 4, i % 4 / 2 + 2 * depth), eight(lane % 4 * 2 + i % 2, 4 + depth));
  }
}

inline void warp_multiply_fp64(double (&sums)[4], const double (&a)[4], const double (&b)[2]) {
  const auto lanes = from_all_lanes(std::array{a[0], a[1], a[2], a[3], b[0], b[1]});
  const uint32_t lane = threadIdx.x % 32;
  for (uint32_t i = 0; i < 4; ++i) {
    for (uint32_t p = 0; p < 8; ++p) {
      sums[i] += lanes[lane / 4 * 4 + p % 4][i / 2 + p / 4 * 2] * lanes[(lane % 4 * 2 + i % 2) * 4 + p % 4][4 + p / 4];
    }
  }
}

inline void warp_multiply_tf32(float (&sums)[4], const float (&a)[4], const float (&b)[2]) {
  const auto cut = [](float value) -> double { return __uint_as_float(__float_as_uint(value) & ~0x1FFFU); };
  double totals[4] = {sums[0], sums[1], sums[2], sums[3]};
  warp_multiply_fp64(totals, {cut(a[0]), cut(a[1]), cut(a[2]), cut(a[3])}, {cut(b[0]), cut(b[1])});
  for (int i = 0; i < 4; ++i) {
    const auto rounded = static_cast<float>(totals[i]);
    const bool grew = std::isfinite(rounded) && std::abs(rounded) > std::abs(totals[i]);
    sums[i] = grew ? std::nextafter(rounded, 0.0F) : rounded;
  }
}

}  // namespace gemmdock::kernels::ptx
