// A warp's 32 x 128 sums, and the scales that belong to them.
#pragma once

#include <cstdint>

#include "kernels/fp16x3/arguments.hpp"
#include "kernels/fp16x3/schedule.cuh"
#include "kernels/ptx/hints.cuh"

namespace gemmdock::kernels::fp16x3 {

// Lane 4g + t holds rows 4g to 4g + 3, and of every 32 columns those from 8t to 8t + 7. See offset_in_slab().
using PatchSums = float[2][64];

// A lane's own rows count from 0 to 3 and its own columns from 0 to 31.
__device__ __forceinline__ float& sum_at(PatchSums& sums, int row, int column) {
  const int eight = column / 2 % 2 * 8 + column / 8 * 2 + column % 2;  // Of the tensor core's columns.
  return sums[row / 2][4 * eight + row % 2 * 2 + column / 4 % 2];
}

// The assembler clears registers in pairs. In any other order those are not the pairs that a store needs, and it
// spills.
__device__ __forceinline__ void clear(PatchSums& sums) {
#pragma unroll
  for (int i = 0; i < 128; ++i) sum_at(sums, i % 4, i / 4) = __uint_as_float(ptx::afresh(0U));
}

__device__ __forceinline__ int first_own_row() { return static_cast<int>(ptx::lane_number() / 4 * 4); }
__device__ __forceinline__ int first_own_column() { return static_cast<int>(ptx::lane_number() % 4 * 8); }

// How far a lane's own column lies from its first.
__device__ __forceinline__ int column_offset(int column) { return column / 8 * 32 + column % 8; }

// Moves the sums 32 columns to the left. Registers cannot be indexed, so a rolled loop always works on the first 32.
__device__ __forceinline__ void drop_columns(PatchSums& sums) {
#pragma unroll
  for (int i = 0; i < 4 * 24; ++i) sum_at(sums, i % 4, i / 4) = sum_at(sums, i % 4, i / 4 + 8);
}

// The roots of a lane's own rows and columns.
struct LaneScales {
  float rows[4], columns[32];
};

// Lane l holds row l, and columns l, 32 + l, and so on.
struct PatchScales {
  LineScale row;
  LineScale columns[kTileColumns / 32];

  __device__ __forceinline__ PatchScales(const Panel& panel, const Unit& unit, uint32_t patch) {
    const uint32_t lane = ptx::lane_number();
    const LineScale* const first_column = column_scales(panel, unit) + lane;
    row = row_scales(panel, unit)[patch * kPatchRows + lane];
#pragma unroll
    for (int i = 0; i < kTileColumns / 32; ++i) columns[i] = first_column[32 * i];
  }

  [[nodiscard]] __device__ __forceinline__ LaneScales roots_of_lane() const {
    LaneScales own;
#pragma unroll
    for (int r = 0; r < 4; ++r) own.rows[r] = __shfl_sync(~0U, row.root, first_own_row() + r);
#pragma unroll
    for (int i = 0; i < 32; ++i) {
      own.columns[i] = __shfl_sync(~0U, columns[i / 8].root, first_own_column() + i % 8);
    }
    return own;
  }

  __device__ __forceinline__ void drop_columns() {
#pragma unroll
    for (int i = 1; i < kTileColumns / 32; ++i) columns[i - 1] = columns[i];
  }
};

}  // namespace gemmdock::kernels::fp16x3
