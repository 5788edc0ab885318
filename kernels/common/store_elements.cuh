// Finishes and stores a thread's scattered elements of C, one phase at a time.
#pragma once

#include <cstdint>

#include "kernels/common/epilogue.cuh"
#include "kernels/ptx/hints.cuh"

namespace gemmdock::kernels {

struct Offset {
  int row, column;
};

template <Activation Function, int Count>
__device__ __forceinline__ void activate_all(float (&values)[Count]) {
#pragma unroll
  for (int i = 0; i < Count; ++i) values[i] = activate(Function, values[i]);
}

// Stores sums[i] at (row, column) + offset_of(i) if bit i of `wanted` is set. All loads come before all stores: the
// compiler cannot move a load of C or of the bias past a store, and would wait for each in turn.
template <int Count, class OffsetOf>
__device__ __forceinline__ void store_elements(const Gemm& gemm, int64_t batch, int64_t row, int64_t column,
                                               float (&sums)[Count], uint32_t wanted, OffsetOf offset_of) {
  const Epilogue epilogue(gemm, batch);
  const Output& output = gemm.c;
  float* const corner = epilogue.address(row, column);
  int64_t column_stride = output.column_stride;
  const auto address = [&](int i) { return corner + offset_of(i).column * column_stride + offset_of(i).row; };
  const auto is_wanted = [&](int i) { return (wanted >> i & 1) != 0; };
#pragma unroll
  for (int i = 0; i < Count; ++i) sums[i] = epilogue.times_alpha(sums[i]);
  if (!epilogue.only_scales()) {
    const bool reads_c = epilogue.reads_c();
#pragma unroll
    for (int i = 0; i < Count; ++i) sums[i] = epilogue.blend(sums[i], reads_c && is_wanted(i) ? *address(i) : 0.0F);
    const Bias& bias = output.bias;
    if (bias.data != nullptr) {
      const float* first = bias.data + batch * bias.batch_stride + row * bias.row_stride + column * bias.column_stride;
      const auto row_step = static_cast<int>(bias.row_stride);
#pragma unroll
      for (int i = 0; i < Count; ++i) {
        sums[i] += is_wanted(i) ? first[row_step != 0 ? offset_of(i).row : offset_of(i).column] : 0.0F;
      }
    }
    if (output.activation == Activation::kRelu) activate_all<Activation::kRelu>(sums);
    if (output.activation == Activation::kReluNanToZero) activate_all<Activation::kReluNanToZero>(sums);
    if (output.activation == Activation::kGelu) activate_all<Activation::kGelu>(sums);
  }
  column_stride = ptx::afresh(column_stride);  // Keeping all the addresses would spill.
#pragma unroll
  for (int i = 0; i < Count; ++i) {
    if (is_wanted(i)) *address(i) = sums[i];
  }
}

}  // namespace gemmdock::kernels
