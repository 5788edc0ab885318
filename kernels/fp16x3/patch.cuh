// A warp's 32 x 128 sums, the scales that belong to them, and the guard on their range.
#pragma once

#include <cstdint>

#include "kernels/fp16x3/arguments.hpp"
#include "kernels/fp16x3/range_guard.cuh"
#include "kernels/fp16x3/schedule.cuh"

namespace gemmdock::kernels::fp16x3 {

// Lane 4g + t holds, in sums[h][4j + 2s + c], row 4g + 2h + s of column 8j + 2t + c.
using PatchSums = float[2][64];

// A lane's own rows count from 0 to 3 and its own columns from 0 to 31.
__device__ __forceinline__ float& sum_at(PatchSums& sums, int row, int column) {
  return sums[row / 2][column / 2 * 4 + row % 2 * 2 + column % 2];
}

// How far a lane's own column lies from its first.
__device__ __forceinline__ int column_offset(int column) { return column / 2 * 8 + column % 2; }

// One field of the scales of a lane's own rows and columns.
struct LaneScales {
  float rows[4], columns[32];
};

// Lane l holds row l, and columns l, 32 + l, and so on.
struct PatchScales {
  LineScale row;
  LineScale columns[kTileColumns / 32];

  __device__ __forceinline__ PatchScales(const Panel& panel, const Unit& unit, uint32_t patch) {
    const uint32_t lane = threadIdx.x % 32;
    row = row_scales(panel, unit)[patch * kPatchRows + lane];
#pragma unroll
    for (int i = 0; i < kTileColumns / 32; ++i) columns[i] = column_scales(panel, unit)[32 * i + lane];
  }

  [[nodiscard]] __device__ __forceinline__ bool has_row_and_column_of_one_sign() const {
    float least = columns[0].root;
#pragma unroll
    for (int i = 1; i < kTileColumns / 32; ++i) least = fminf(least, columns[i].root);
    return __any_sync(~0U, least < 0) && row.root < 0;
  }

  [[nodiscard]] __device__ __forceinline__ LaneScales of_lane(float LineScale::*field) const {
    const uint32_t lane = threadIdx.x % 32;
    LaneScales own;
#pragma unroll
    for (int r = 0; r < 4; ++r) own.rows[r] = __shfl_sync(~0U, row.*field, lane / 4 * 4 + r);
#pragma unroll
    for (int i = 0; i < 32; ++i) {
      own.columns[i] = __shfl_sync(~0U, columns[i / 8].*field, lane % 4 * 2 + column_offset(i % 8));
    }
    return own;
  }

  // Calls visit(sum, of_row, of_column) for each sum, with one field of its two scales.
  template <class Visit>
  __device__ __forceinline__ void for_each(PatchSums& sums, float LineScale::*field, Visit visit) const {
    const LaneScales own = of_lane(field);
#pragma unroll
    for (int i = 0; i < 32; ++i) {
#pragma unroll
      for (int r = 0; r < 4; ++r) visit(sum_at(sums, r, i), own.rows[r], own.columns[i]);
    }
  }
};

// Returns whether the range guard refused any sum of the patch.
__device__ __forceinline__ bool guard_range(PatchSums& sums, const PatchScales& scales) {
  float limits = scales.row.limit;
#pragma unroll
  for (const LineScale& column : scales.columns) limits += column.limit;
  if (!__any_sync(~0U, limits != 0)) return false;

  bool refused = false;
  scales.for_each(sums, &LineScale::limit,
                  [&](float& sum, float of_row, float of_column) { refused |= guard(sum, of_row, of_column); });
  return __any_sync(~0U, refused);
}

}  // namespace gemmdock::kernels::fp16x3
