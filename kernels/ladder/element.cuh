// What the first two levels share: one thread makes one element of C, straight from global memory.
#pragma once

#include <cstdint>

#include "kernels/common/epilogue.cuh"
#include "kernels/common/gemm.hpp"
#include "kernels/common/matrix.cuh"

namespace gemmdock::kernels::ladder {

__device__ __forceinline__ void multiply_element(const Gemm& gemm, int64_t batch, int64_t row, int64_t column) {
  if (row >= gemm.m || column >= gemm.n) return;
  const float* a = matrix_of(gemm.a, batch) + row * gemm.a.line_stride;
  const float* b = matrix_of(gemm.b, batch) + column * gemm.b.line_stride;

  float sum = 0;
  for (int64_t depth = 0; depth < gemm.k; ++depth) {
    sum = fmaf(a[depth * gemm.a.depth_stride], b[depth * gemm.b.depth_stride], sum);
  }
  Epilogue(gemm, batch).store(row, column, sum);
}

}  // namespace gemmdock::kernels::ladder
