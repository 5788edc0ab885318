// The range guard on a warp's sums. Lines with small values are common in real data and refusals are rare, and code
// past a kernel's first 64 KiB is slow to fetch. So a short test comes first, and the full one runs only where it must.
#pragma once

#include <cstdint>

#include "kernels/fp16x3/arguments.hpp"
#include "kernels/fp16x3/patch.cuh"
#include "kernels/fp16x3/range_guard.cuh"
#include "kernels/ptx/hints.cuh"

namespace gemmdock::kernels::fp16x3 {

// Bit r is set if some lane's own row r may hold a refused sum. This takes every column's limit for the largest.
__device__ __forceinline__ uint32_t doubtful_rows(PatchSums& sums, const PatchScales& scales) {
  float column_limit = 0;
#pragma unroll
  for (const LineScale& column : scales.columns) column_limit = fmaxf(column_limit, column.limit);
  if (!__any_sync(~0U, column_limit > 0 || scales.row.limit > 0)) return 0;
  column_limit = __uint_as_float(__reduce_max_sync(~0U, __float_as_uint(column_limit)));
  uint32_t rows = 0;
#pragma unroll
  for (int r = 0; r < 4; ++r) {
    const float limit = __shfl_sync(~0U, scales.row.limit, first_own_row() + r) + column_limit;
    bool is_sure = true;
#pragma unroll
    for (int i = 0; i < 32; ++i) is_sure &= fabsf(sum_at(sums, r, i)) >= limit;
    rows |= is_sure ? 0 : 1U << r;
  }
  return __reduce_or_sync(~0U, rows);
}

class RefusedSums {
 public:
  __device__ __forceinline__ RefusedSums(PatchSums& sums, const PatchScales& scales, uint32_t doubtful) {
    const int own_column = first_own_column();
#pragma unroll
    for (int r = 0; r < 4; ++r) {
      if ((doubtful >> r & 1) == 0) continue;
      const float row_limit = __shfl_sync(~0U, scales.row.limit, first_own_row() + r);
#pragma unroll
      for (int i = 0; i < 32; ++i) {
        const float column_limit = __shfl_sync(~0U, scales.columns[i / 8].limit, own_column + i % 8);
        if (is_refused(sum_at(sums, r, i), row_limit, column_limit)) columns_[r] |= 1U << i;
      }
    }
  }

  // In the whole patch.
  [[nodiscard]] __device__ __forceinline__ uint32_t count() const {
    return __reduce_add_sync(~0U,
                             __popc(columns_[0]) + __popc(columns_[1]) + __popc(columns_[2]) + __popc(columns_[3]));
  }

  // A line past an edge is all zeros, and so has no refused sums.
  __device__ __forceinline__ void write_to(FlaggedPatch& flagged) const {
#pragma unroll
    for (int first = 0; first < kTileColumns; first += 32) flagged.rows_of_column[first + ptx::lane_number()] = 0;
    __syncwarp();
#pragma unroll
    for (int r = 0; r < 4; ++r) {
#pragma unroll 1
      for (uint32_t columns = columns_[r]; __any_sync(~0U, columns != 0); columns &= columns - 1) {
        const int column = first_own_column() + column_offset(__ffs(static_cast<int>(columns)) - 1);
        if (columns != 0) atomicOr(&flagged.rows_of_column[column], 1U << (first_own_row() + r));
      }
    }
    __syncwarp();
  }

 private:
  uint32_t columns_[4] = {};  // For each of a lane's own rows, a bit for each of its own columns.
};

__device__ __forceinline__ bool fits_second_tier(const PatchSums& sums, const PatchScales& scales) {
  float sum = 0;
  float root = 0;
#pragma unroll
  for (int i = 0; i < 128; ++i) sum = fmaxf(sum, fabsf(sums[i / 64][i % 64]));
#pragma unroll
  for (const LineScale& column : scales.columns) root = fmaxf(root, column.root);
  return all_fit_second_tier(sum, scales.row.root, root);
}

}  // namespace gemmdock::kernels::fp16x3
