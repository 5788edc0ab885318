// Where each matrix of a batch starts. Kernels find their operands through these functions alone.
#pragma once

#include <cstdint>

#include "kernels/common/gemm.hpp"

namespace gemmdock::kernels {

// A pointer read from memory could point anywhere, and would get slower generic loads and stores.
template <class Float>
__device__ __forceinline__ Float* in_global_memory(Float* pointer) {
  __builtin_assume(__isGlobal(pointer));
  return pointer;
}

__device__ __forceinline__ const float* matrix_of(const Input& input, int64_t batch) {
  return in_global_memory(input.matrices != nullptr ? input.matrices[batch] : input.data + batch * input.batch_stride);
}

__device__ __forceinline__ float* matrix_of(const Output& output, int64_t batch) {
  return in_global_memory(output.matrices != nullptr ? output.matrices[batch]
                                                     : output.data + batch * output.batch_stride);
}

// Whether one access can move the `Width` floats at this address.
template <int Width>
__device__ __forceinline__ bool is_aligned(const float* address) {
  return reinterpret_cast<uintptr_t>(address) % (Width * sizeof(float)) == 0;
}

// Whether a block of C holds elements that are computed, rather than mirrored or outside.
__device__ __forceinline__ bool has_work(const Gemm& gemm, int64_t first_row, int rows, int64_t first_column) {
  return first_row < gemm.m && first_column < gemm.n && (gemm.is_symmetric == 0 || first_row + rows > first_column);
}

// The same for all threads of a launch.
__device__ __forceinline__ bool is_called_off(const Gemm& gemm) {
  return gemm.condition.word != nullptr && *gemm.condition.word != gemm.condition.value;
}

}  // namespace gemmdock::kernels
