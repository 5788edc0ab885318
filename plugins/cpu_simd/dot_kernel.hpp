// Dot products with the vectors along k, for results too narrow to fill a vector.
#pragma once

#include <cstdint>

#include "plugins/cpu_simd/kernel_set.hpp"

namespace gemmdock::cpu {

template <class Isa, int kColumns>
class Dots {
 public:
  static void multiply(const Product& product) {
    for (int64_t row = 0; row < product.m; row += kRows) multiply_rows(product, row);
  }

 private:
  using Vector = typename Isa::Vector;
  static constexpr int kRows = 4;

  template <class Part>
  [[gnu::always_inline]] static float sum_of_lanes(Part part) {
    if constexpr (sizeof(Part) == 16 * sizeof(float)) {
      return sum_of_lanes(__builtin_shufflevector(part, part, 0, 1, 2, 3, 4, 5, 6, 7) +
                          __builtin_shufflevector(part, part, 8, 9, 10, 11, 12, 13, 14, 15));
    } else if constexpr (sizeof(Part) == 8 * sizeof(float)) {
      return sum_of_lanes(__builtin_shufflevector(part, part, 0, 1, 2, 3) +
                          __builtin_shufflevector(part, part, 4, 5, 6, 7));
    } else {
      const Part pairs = part + __builtin_shufflevector(part, part, 2, 3, 0, 1);
      return pairs[0] + pairs[1];
    }
  }

  static void multiply_rows(const Product& product, int64_t first_row) {
    // Rows past the edge repeat the first, and are not stored.
    const float* rows[kRows];
    for (int row = 0; row < kRows; ++row) {
      rows[row] = product.a.data + (first_row + row < product.m ? first_row + row : first_row) * product.a.line_stride;
    }

    Vector sums[kRows][kColumns] = {};
    const auto add = [&](int64_t depth, auto... mask) __attribute__((always_inline)) {
#pragma GCC unroll 4
      for (int row = 0; row < kRows; ++row) {
        const Vector a = Isa::load(rows[row] + depth, mask...);
#pragma GCC unroll 4
        for (int column = 0; column < kColumns; ++column) {
          const Vector b = Isa::load(product.b.data + column * product.b.line_stride + depth, mask...);
          sums[row][column] = Isa::multiply_add(a, b, sums[row][column]);
        }
      }
    };
    const int64_t end = product.k;
    int64_t depth = 0;
    for (; depth + Isa::kLanes <= end; depth += Isa::kLanes) add(depth);
    if (depth < end) add(depth, Isa::first_lanes(static_cast<int>(end - depth)));

    const float beta = product.beta;
#pragma GCC unroll 4
    for (int row = 0; row < kRows; ++row) {
      if (first_row + row >= product.m) break;
#pragma GCC unroll 4
      for (int column = 0; column < kColumns; ++column) {
        float& c = product.c.data[(first_row + row) * product.c.row_stride + column * product.c.column_stride];
        const float term = product.alpha * sum_of_lanes(sums[row][column]);
        c = beta == 0 ? term : term + beta * c;
      }
    }
  }
};

template <class Isa, int kColumns = kMaxDotColumns>
void multiply_dots(const Product& product) {
  if (product.n == kColumns) {
    Dots<Isa, kColumns>::multiply(product);
  } else if constexpr (kColumns > 1) {
    multiply_dots<Isa, kColumns - 1>(product);
  }
}

}  // namespace gemmdock::cpu
