// The argument block that launch policies hand to kernels. Plain data, compiled for both host and device.
#pragma once

#include <cstdint>

namespace gemmdock::kernels {

// C = alpha op(A) op(B) + beta C, column-major. With strides in place of transposes, element (i, p) of op(A) in matrix
// `batch` is a.data[batch * a.batch_stride + i * a.line_stride + p * a.depth_stride], and (p, j) of op(B) is likewise
// with j as the line. One of the two strides is always 1.
struct Input {
  const float* data;
  int64_t line_stride;
  int64_t depth_stride;
  int64_t batch_stride;
  const float* const* matrices = nullptr;  // When not null, replaces data and batch_stride.
};

enum class Activation : uint32_t { kNone, kRelu, kGelu, kReluNanToZero };

// When data is not null, element (i, j) of matrix `batch` gains
// data[batch * batch_stride + i * row_stride + j * column_stride]. One of the last two strides is 1, the other 0.
struct Bias {
  const float* data = nullptr;
  int64_t row_stride = 0;
  int64_t column_stride = 0;
  int64_t batch_stride = 0;
};

struct Output {
  float* data;
  int64_t column_stride;
  int64_t batch_stride;
  float alpha, beta;
  const float* device_alpha;  // When not null, these two replace alpha and beta.
  const float* device_beta;
  float* const* matrices = nullptr;  // When not null, replaces data and batch_stride.
  Bias bias{};
  Activation activation = Activation::kNone;  // Applied last.
};

// Unless `word` is null, a launch that finds another value there does nothing.
struct Condition {
  const uint32_t* word = nullptr;
  uint32_t value = 0;
};

struct Gemm {
  int64_t m, n, k, batch;
  Input a, b;
  Output c;
  Condition condition{};
  // 1 if op(B) is the transpose of op(A). A kernel whose sums could then differ across the diagonal computes those on
  // and below it, and mirrors them.
  uint32_t is_symmetric = 0;
};

}  // namespace gemmdock::kernels
