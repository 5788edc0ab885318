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

template <int Count>
__device__ __forceinline__ void activate_all(Activation function, float (&values)[Count]) {
  if (function == Activation::kRelu) activate_all<Activation::kRelu>(values);
  if (function == Activation::kReluNanToZero) activate_all<Activation::kReluNanToZero>(values);
  if (function == Activation::kGelu) activate_all<Activation::kGelu>(values);
}

// Has a warp fetch a block of C into L2, if the store will read it. Memory then works while the sums are made.
template <int Rows, int Columns>
__device__ __forceinline__ void prefetch_old_c(const Gemm& gemm, int64_t batch, int64_t row, int64_t column) {
  if (gemm.c.device_beta == nullptr && gemm.c.beta == 0) return;
  const Epilogue epilogue(gemm, batch);
  if (!epilogue.reads_c()) return;
  constexpr uint32_t kSectors = Rows / 8;
  const uint32_t lane = ptx::lane_number();
  row += lane % kSectors * 8;
  if (row >= gemm.m) return;
  const auto columns = static_cast<int>(min(gemm.n - column, int64_t{Columns}));
#pragma unroll 1
  for (auto i = static_cast<int>(lane / kSectors); i < columns; i += 32 / kSectors) {
    ptx::prefetch_sector(epilogue.address(row, column + i));
  }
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
    activate_all(output.activation, sums);
  }
  column_stride = ptx::afresh(column_stride);  // Keeping all the addresses would spill.
#pragma unroll
  for (int i = 0; i < Count; ++i) {
    if (is_wanted(i)) *address(i) = sums[i];
  }
}

}  // namespace gemmdock::kernels
