// The 8 x 8 transpose with which both AVX2 and AVX-512 pack.
#pragma once

#include <immintrin.h>

#include <cstdint>

namespace gemmdock::cpu {

// A template over its user, so that each instruction set gets a copy of its own.
template <class Isa>
struct AvxTranspose {
  static constexpr int kSquare = 8;

  [[gnu::always_inline]] static void transpose_square(const float* const* lines, int64_t start, float* to,
                                                      int64_t stride) {
#pragma GCC unroll 2
    for (int depth = 0; depth < kSquare; depth += 4) {
      // Loading halves does the exchange across lanes, which would be the slowest shuffle.
      __m256 pairs[4];
#pragma GCC unroll 4
      for (int line = 0; line < 4; ++line) {
        pairs[line] = _mm256_loadu2_m128(lines[line + 4] + start + depth, lines[line] + start + depth);
      }
      const __m256 low01 = _mm256_unpacklo_ps(pairs[0], pairs[1]);
      const __m256 high01 = _mm256_unpackhi_ps(pairs[0], pairs[1]);
      const __m256 low23 = _mm256_unpacklo_ps(pairs[2], pairs[3]);
      const __m256 high23 = _mm256_unpackhi_ps(pairs[2], pairs[3]);
      _mm256_storeu_ps(to + (depth + 0) * stride, _mm256_shuffle_ps(low01, low23, 0x44));
      _mm256_storeu_ps(to + (depth + 1) * stride, _mm256_shuffle_ps(low01, low23, 0xEE));
      _mm256_storeu_ps(to + (depth + 2) * stride, _mm256_shuffle_ps(high01, high23, 0x44));
      _mm256_storeu_ps(to + (depth + 3) * stride, _mm256_shuffle_ps(high01, high23, 0xEE));
    }
  }
};

}  // namespace gemmdock::cpu
