// The store for every case: edges, any alignment and epilogue, refused elements, and mirroring. Each lane has one of 32
// consecutive rows.
#pragma once

#include <cstdint>

#include "kernels/common/store_elements.cuh"
#include "kernels/fp16x3/arguments.hpp"
#include "kernels/fp16x3/range_guard.cuh"
#include "kernels/ptx/hints.cuh"

namespace gemmdock::kernels::fp16x3 {

// Each group of Count lanes holds a square, and exchanges its rows and columns.
template <int Count>
__device__ __forceinline__ void transpose_across_lanes(float (&values)[Count]) {
  const uint32_t lane = ptx::lane_number();
#pragma unroll
  for (int bit = 1; bit < Count; bit *= 2) {
    const bool upper = (lane & bit) != 0;
#pragma unroll
    for (int low = 0; low < Count; ++low) {
      if ((low & bit) != 0) continue;
      const float received = __shfl_xor_sync(~0U, upper ? values[low] : values[low | bit], bit);
      values[low] = upper ? received : values[low];
      values[low | bit] = upper ? values[low | bit] : received;
    }
  }
}

// Lane l gets bit l % Count of every lane's word.
template <int Count>
__device__ __forceinline__ uint32_t transpose_bits(uint32_t bits) {
  const uint32_t lane = ptx::lane_number();
  uint32_t own = 0;
#pragma unroll 4
  for (uint32_t i = 0; i < Count; ++i) {
    const uint32_t lanes = __ballot_sync(~0U, (bits >> i & 1) != 0);
    if (lane % Count == i) own = lanes;
  }
  return own;
}

__device__ __forceinline__ uint32_t lowest_bits(int64_t count) {
  return count >= 32 ? ~0U : (1U << max(count, int64_t{0})) - 1;
}

// Takes scaled sums. Lane i holds the scale of column i. Unless `refused_rows` is null, refused elements are not stored
// but noted there, in a word for each column.
template <int Columns>
__device__ __forceinline__ void store_rows(const Gemm& gemm, int64_t batch, int64_t first_row, int64_t first_column,
                                           float (&sums)[Columns], LineScale row_scale, LineScale column_scale,
                                           uint32_t* refused_rows) {
  const uint32_t lane = ptx::lane_number();
  int64_t row = first_row + lane;
  int64_t column = first_column;
  uint32_t wanted = row < gemm.m ? lowest_bits((gemm.is_symmetric != 0 ? row + 1 : gemm.n) - column) : 0;
  if (refused_rows != nullptr) {
    uint32_t refused = 0;
#pragma unroll
    for (uint32_t i = 0; i < Columns; ++i) {
      refused |= is_refused(sums[i], row_scale.limit, __shfl_sync(~0U, column_scale.limit, i)) ? 1U << i : 0;
    }
    const uint32_t rows = transpose_bits<Columns>(refused & wanted);
    if (lane < Columns) refused_rows[lane] = rows;
    wanted &= ~refused;
  }
#pragma unroll
  for (uint32_t i = 0; i < Columns; ++i) unscale(sums[i], row_scale.root, __shfl_sync(~0U, column_scale.root, i));

#pragma unroll 1
  for (uint32_t mirrors = gemm.is_symmetric;; mirrors = 0) {
    constexpr int kAtOnce = 16;
#pragma unroll
    for (int first = 0; first < Columns; first += kAtOnce) {
      float values[kAtOnce];
#pragma unroll
      for (int i = 0; i < kAtOnce; ++i) values[i] = sums[first + i];
      store_elements(gemm, batch, row, column + first, values, wanted >> first, [](int i) { return Offset{0, i}; });
    }
    if (mirrors == 0) return;
    const uint32_t first_lane = lane / Columns * Columns;
    wanted = transpose_bits<Columns>(wanted & lowest_bits(row - column)) >> first_lane;
    transpose_across_lanes(sums);
    row = first_column + lane % Columns, column = first_row + first_lane;
  }
}

}  // namespace gemmdock::kernels::fp16x3
