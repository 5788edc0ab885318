// The range guard, and the store that leaves out what it refused.
#pragma once

#include <cstdint>

#include "kernels/common/store_elements.cuh"
#include "kernels/fp16x3/arguments.hpp"
#include "kernels/fp16x3/schedule.cuh"

namespace gemmdock::kernels::fp16x3 {

// Refuses a scaled sum so small that what FP16 lost of its row or column could show in it, by turning it into NaN.
// The sums of lines with Inf or NaN are NaN already, and no others are.
__device__ __forceinline__ bool guard(float& sum, float row_limit, float column_limit) {
  const bool safe = fabsf(sum) >= row_limit + column_limit;
  sum = safe ? sum : __uint_as_float(~0U);
  return !safe;
}

// The same root twice: the sum moves straight to its true size, with no overflow or underflow on the way.
__device__ __forceinline__ void unscale(float& sum, float row_root, float column_root) {
  const float root = row_root * column_root;
  sum = sum * root * root;
}

// Adds the patch to the repair kernel's list, and returns its place there. One thread calls this.
__device__ __forceinline__ uint32_t flag_patch(const Panel& panel, const PatchPlace& place) {
  const uint32_t index = atomicAdd(panel.flagged_count, 1);
  panel.flagged[index].batch = place.batch;
  panel.flagged[index].row = place.row;
  panel.flagged[index].column = place.column;
  return index;
}

// The store for every case: edges, any alignment, beta and bias. Each lane has one of 32 consecutive rows. Unless
// `refused_rows` is null, refused elements are not stored but noted there, in a word for each column.
template <int Columns>
__device__ __forceinline__ void store_row(const Gemm& gemm, int64_t batch, int64_t first_row, int64_t column,
                                          float (&values)[Columns], uint32_t* refused_rows) {
  const uint32_t lane = threadIdx.x % 32;
  const int64_t row = first_row + lane;
  const int64_t inside = row < gemm.m ? max(gemm.n - column, int64_t{0}) : 0;
  uint32_t wanted = inside >= 32 ? ~0U : (1U << inside) - 1;
  if (refused_rows != nullptr) {
    uint32_t of_own_column = 0;
#pragma unroll
    for (uint32_t i = 0; i < Columns; ++i) {
      const bool refused = isnan(values[i]) && (wanted >> i & 1) != 0;
      const uint32_t rows = __ballot_sync(~0U, refused);
      if (lane == i) of_own_column = rows;
      if (refused) wanted &= ~(1U << i);
    }
    if (lane < Columns) refused_rows[lane] = of_own_column;
  }
  store_elements(gemm, batch, row, column, values, wanted, [](int i) { return Offset{0, i}; });
}

}  // namespace gemmdock::kernels::fp16x3
