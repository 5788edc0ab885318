// What each instruction set provides. The rest of the plugin is the same on every processor.
#pragma once

#include <cstdint>

namespace gemmdock::cpu {

// An operand seen as lines of depth k: the rows of op(A), or the columns of op(B). One of the strides is 1.
struct Lines {
  const float* data;
  int64_t line_stride, depth_stride;
};

struct Target {
  float* data;
  int64_t row_stride, column_stride;
};

// C = alpha A B + beta C, where beta = 0 does not read C.
struct Product {
  int64_t m, n, k;
  Lines a, b;
  Target c;
  float alpha, beta;
};

// A product of at most one tile's columns, in which the rows of A and of C are adjacent.
struct Strip {
  Product product;
  int64_t a_tile_stride;
  // What the next strip reads of B. While tile t runs, it prefetches k floats from upcoming + t * upcoming_stride.
  const float* upcoming;
  int64_t upcoming_stride;
  bool prefetches_c;
};

// A pack function may write this many floats past its last panel.
constexpr int64_t kPackOverrun = 16;
constexpr int64_t kMaxDotColumns = 3;

struct KernelSet {
  int64_t lanes;
  int64_t tile_rows, tile_columns;
  // The most terms in one running sum. It fixes the rounding, so nothing but the instruction set may change it.
  int64_t max_segment;

  // Each element of C is one running sum in order of k, whatever its place in a tile and whatever the strides.
  void (*multiply_strip)(const Strip& strip);
  // For at most kMaxDotColumns columns, when both operands are contiguous in depth. Each lane is one running sum.
  void (*multiply_dots)(const Product& product);

  // Copy `count` lines into panels of one tile's lines each, [panel][depth][line]. Lines past `count` are undefined.
  void (*pack_a)(const Lines& source, int64_t count, int64_t depth, float* panels);
  void (*pack_b)(const Lines& source, int64_t count, int64_t depth, float* panels);
};

// Each lives in a file that is compiled for its instructions, so these files must share no inline function.
extern const KernelSet kPortableKernels;
extern const KernelSet kAvx2Kernels;
extern const KernelSet kAvx512Kernels;

}  // namespace gemmdock::cpu
