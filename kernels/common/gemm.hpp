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
};

struct Output {
  float* data;
  int64_t column_stride;
  int64_t batch_stride;
  float alpha, beta;
  const float* device_alpha;  // When not null, these two replace alpha and beta.
  const float* device_beta;
};

struct Gemm {
  int64_t m, n, k, batch;
  Input a, b;
  Output c;
};

}  // namespace gemmdock::kernels
