// The ways in which one thread multiplies its part of a product.
//
// The method and the depth decide how an element of C is rounded. The part's size decides only what is packed and in
// which order the elements are visited, so the bits do not depend on how a product is divided among threads.
#pragma once

#include <cstdint>

#include "plugins/cpu_simd/kernel_set.hpp"

namespace gemmdock::cpu {

enum class Method : uint8_t {
  kBlocked,     // Cache blocks, with each operand packed if that pays. The rows of C must be adjacent.
  kTransposed,  // The same into a buffer, for a C with few rows whose columns are adjacent.
  kStreamed,    // Few columns, and an A whose rows are adjacent: A is read once, in long runs.
  kDots,        // Very few columns, and an A that is contiguous in depth: the vectors run along k.
};

constexpr Lines lines_from(const Lines& lines, int64_t line, int64_t depth) {
  return {lines.data + line * lines.line_stride + depth * lines.depth_stride, lines.line_stride, lines.depth_stride};
}

// The part of a product that gives `rows` x `columns` elements of C, from (row, column).
constexpr Product part_of(Product product, int64_t row, int64_t rows, int64_t column, int64_t columns) {
  product.m = rows;
  product.n = columns;
  product.a = lines_from(product.a, row, 0);
  product.b = lines_from(product.b, column, 0);
  product.c.data += row * product.c.row_stride + column * product.c.column_stride;
  return product;
}

// The terms from `start` on, `depth` of them. Later terms add to what the first ones left in C.
constexpr Product terms_of(Product product, int64_t start, int64_t depth) {
  product.k = depth;
  product.a = lines_from(product.a, 0, start);
  product.b = lines_from(product.b, 0, start);
  if (start > 0) product.beta = 1;
  return product;
}

// The same product, but written plainly into `sums`.
constexpr Product into_sums(Product product, float* sums, int64_t leading) {
  product.c = {sums, 1, leading};
  product.alpha = 1;
  product.beta = 0;
  return product;
}

// How a method cuts up the parts of one product, and what it packs.
struct Blocking {
  int64_t rows, columns, depth;  // Of a block.
  int64_t segment;               // Terms in one running sum; it divides `depth`.
  bool packs_a, packs_b;
  int64_t a_floats, b_floats, sum_floats;  // Scratch memory, in this order.

  constexpr int64_t scratch_floats() const { return a_floats + b_floats + sum_floats; }
};

// Suits every part that is no larger than `part`.
Blocking choose_blocking(const KernelSet& kernels, Method method, const Product& part);

// `scratch` is aligned to a cache line.
void multiply_part(const KernelSet& kernels, Method method, const Blocking& blocking, const Product& part,
                   float* scratch);

// Whether a product is so small that choosing blocks would take a good part of its time. Such a product is not
// packed, and needs no scratch memory.
bool is_tiny(const Product& product);
void multiply_tiny(const KernelSet& kernels, const Product& product);

// C = alpha sums + beta C, where the sums are column-major.
void add_sums(const float* sums, int64_t leading, const Product& product);

}  // namespace gemmdock::cpu
