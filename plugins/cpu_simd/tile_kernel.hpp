// The micro-kernel: a tile of C stays in registers while vectors of A meet broadcast values of B.
#pragma once

#include <cstdint>
#include <utility>

#include "plugins/cpu_simd/kernel_set.hpp"

namespace gemmdock::cpu {

// A tile is kVectors vectors tall. In a ragged one the last vector is partial. With packed operands the strides are
// constants, which frees registers and instructions.
template <class Isa, int kVectors, int kColumns, bool kRagged, bool kPacked>
class Tile {
 public:
  // Multiplies the strip's tiles from `first` up to `end`.
  static void multiply(const Strip& strip, int64_t first, int64_t end) {
    const Product& product = strip.product;
    const Mask mask = Isa::first_lanes(static_cast<int>(product.m % kLanes));
    for (int64_t index = first; index < end; ++index) {
      float* c = product.c.data + index * Isa::kTileVectors * kLanes;
      if (strip.prefetches_c) prefetch(c, product.c.column_stride);
      Tile tile(mask);
      tile.accumulate(product, product.a.data + index * strip.a_tile_stride,
                      strip.upcoming + (index < kColumns ? index : 0) * strip.upcoming_stride);
      tile.store(product, c);
    }
  }

 private:
  using Vector = typename Isa::Vector;
  using Mask = typename Isa::Mask;
  static constexpr int64_t kLanes = Isa::kLanes;
  static constexpr int kUnroll = 4;
  static constexpr int kFloatsPerCacheLine = 16;

  explicit Tile(Mask mask) : mask_(mask) {}

  [[gnu::always_inline]] static void prefetch(const float* c, int64_t ldc) {
#pragma GCC unroll 16
    for (int column = 0; column < kColumns; ++column, c += ldc) {
#pragma GCC unroll 4
      for (int row = 0; row < kVectors * kLanes; row += kFloatsPerCacheLine) __builtin_prefetch(c + row);
      __builtin_prefetch(c + kVectors * kLanes - 1);
    }
  }

  [[gnu::always_inline]] Vector load(const float* column, int vector) const {
    const float* address = column + vector * kLanes;
    return kRagged && vector == kVectors - 1 ? Isa::load(address, mask_) : Isa::load(address);
  }

  [[gnu::always_inline]] void add_outer_product(const float* a, const float* b, int64_t b_line_stride) {
    Vector rows[kVectors];
#pragma GCC unroll 4
    for (int vector = 0; vector < kVectors; ++vector) rows[vector] = load(a, vector);
#pragma GCC unroll 16
    for (int column = 0; column < kColumns; ++column) {
      const Vector factor = Isa::broadcast(b[column * b_line_stride]);
#pragma GCC unroll 4
      for (int vector = 0; vector < kVectors; ++vector) {
        sums_[column][vector] = Isa::multiply_add(rows[vector], factor, sums_[column][vector]);
      }
    }
  }

  [[gnu::always_inline]] void accumulate(const Product& product, const float* a, const float* upcoming) {
    const int64_t a_step = kPacked ? Isa::kTileVectors * kLanes : product.a.depth_stride;
    const int64_t b_step = kPacked ? Isa::kTileColumns : product.b.depth_stride;
    const int64_t b_line_stride = kPacked ? 1 : product.b.line_stride;
    const float* b = product.b.data;
    const float* const end = upcoming + product.k;
    if constexpr (kPacked) {
      for (; end - upcoming >= kUnroll; upcoming += kUnroll) {
        __builtin_prefetch(upcoming, 0, 2);
#pragma GCC unroll 4
        for (int step = 0; step < kUnroll; ++step, a += a_step, b += b_step) add_outer_product(a, b, b_line_stride);
      }
    }
    for (; upcoming != end; ++upcoming, a += a_step, b += b_step) {
      __builtin_prefetch(upcoming, 0, 2);
      add_outer_product(a, b, b_line_stride);
    }
  }

  // Replaces each vector of C by update(sum, column of C, vector).
  template <class Update>
  [[gnu::always_inline]] void write(float* c, int64_t ldc, Update update) const {
#pragma GCC unroll 16
    for (int column = 0; column < kColumns; ++column, c += ldc) {
#pragma GCC unroll 4
      for (int vector = 0; vector < kVectors; ++vector) {
        const Vector value = update(sums_[column][vector], c, vector);
        if (kRagged && vector == kVectors - 1) {
          Isa::store(c + vector * kLanes, value, mask_);
        } else {
          Isa::store(c + vector * kLanes, value);
        }
      }
    }
  }

  [[gnu::always_inline]] void store(const Product& product, float* c) const {
    // Loading alpha before the main loop would cost it a register.
    asm volatile("" ::: "memory");
    const Vector alpha = Isa::broadcast(product.alpha);
    const Vector beta = Isa::broadcast(product.beta);
    if (product.beta == 0) {
      write(c, product.c.column_stride, [&](Vector sum, const float*, int) { return alpha * sum; });
    } else {
      write(c, product.c.column_stride, [&](Vector sum, const float* old, int vector) {
        return Isa::multiply_add(alpha, sum, beta * load(old, vector));
      });
    }
  }

  Vector sums_[kColumns][kVectors] = {};
  Mask mask_;
};

template <class Isa, int kColumns, int... kIndex>
void multiply_columns(const Strip& strip, std::integer_sequence<int, kIndex...> /*one for each vector of a tile*/) {
  constexpr int64_t kRows = Isa::kTileVectors * Isa::kLanes;
  const Product& product = strip.product;
  const int64_t whole = product.m / kRows;
  constexpr bool kFullWidth = kColumns == Isa::kTileColumns;
  if (kFullWidth && product.a.depth_stride == kRows && product.b.depth_stride == kColumns &&
      product.b.line_stride == 1) {
    Tile<Isa, Isa::kTileVectors, kColumns, false, kFullWidth>::multiply(strip, 0, whole);
  } else if (whole > 0) {
    Tile<Isa, Isa::kTileVectors, kColumns, false, false>::multiply(strip, 0, whole);
  }

  const int64_t rest = product.m % kRows;
  if (rest == 0) return;
  using Function = void (*)(const Strip&, int64_t, int64_t);
  static constexpr Function kEven[] = {Tile<Isa, kIndex + 1, kColumns, false, false>::multiply...};
  static constexpr Function kRagged[] = {Tile<Isa, kIndex + 1, kColumns, true, false>::multiply...};
  (rest % Isa::kLanes == 0 ? kEven : kRagged)[(rest - 1) / Isa::kLanes](strip, whole, whole + 1);
}

template <class Isa, int kColumns = Isa::kTileColumns>
void multiply_strip(const Strip& strip) {
  if (strip.product.n == kColumns) {
    multiply_columns<Isa, kColumns>(strip, std::make_integer_sequence<int, Isa::kTileVectors>{});
  } else if constexpr (kColumns > 1) {
    multiply_strip<Isa, kColumns - 1>(strip);
  }
}

}  // namespace gemmdock::cpu
