// What a warp does with its 32 x 128 sums: guard the range, undo the scaling, and store.
#pragma once

#include <cstdint>

#include "kernels/common/epilogue.cuh"
#include "kernels/split/arguments.hpp"
#include "kernels/split/range_guard.cuh"
#include "kernels/split/schedule.cuh"

namespace gemmdock::kernels::split {

// Lane 4g + t holds, in sums[h][4j + 2s + c], row 4g + 2h + s of column 8j + 2t + c.
using PatchSums = float[2][64];

// Loaded before the multiplies, which hide the wait. Lane l holds row l, and columns l, 32 + l, and so on.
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

  // Calls visit(sum, of_row, of_column) for each sum, with one field of its two scales.
  template <class Visit>
  __device__ __forceinline__ void for_each(PatchSums& sums, float LineScale::*field, Visit visit) const {
    const uint32_t lane = threadIdx.x % 32;
    float of_rows[4];
#pragma unroll
    for (int r = 0; r < 4; ++r) of_rows[r] = __shfl_sync(~0U, row.*field, lane / 4 * 4 + r);
#pragma unroll
    for (int i = 0; i < 32; ++i) {
      const int j = i / 2;
      const float of_column = __shfl_sync(~0U, columns[j / 4].*field, j % 4 * 8 + lane % 4 * 2 + i % 2);
#pragma unroll
      for (int r = 0; r < 4; ++r) visit(sums[r / 2][4 * j + r % 2 * 2 + i % 2], of_rows[r], of_column);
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

// Lane 4g + t gives rows 4g to 4g + 3 of its column, and gets row 4g + t of the four columns of its quad.
__device__ __forceinline__ void transpose_in_quad(float (&values)[4]) {
#pragma unroll
  for (int step = 0; step < 4; ++step) {
    const int bit = step < 2 ? 1 : 2;
    const int low = step < 2 ? 2 * step : step - 2;
    const bool upper = (threadIdx.x & bit) != 0;
    const float received = __shfl_xor_sync(~0U, upper ? values[low] : values[low + bit], bit);
    values[low] = upper ? received : values[low];
    values[low + bit] = upper ? values[low + bit] : received;
  }
}

// Takes the next 32 columns out of `sums`, with a row for each lane.
__device__ __forceinline__ void take_columns(PatchSums& sums, float (&values)[32]) {
#pragma unroll
  for (int i = 0; i < 8; ++i) {
    const int first = i / 2 * 4 + i % 2;
    float four[4] = {sums[0][first], sums[0][first + 2], sums[1][first], sums[1][first + 2]};
    transpose_in_quad(four);
#pragma unroll
    for (int t = 0; t < 4; ++t) values[i / 2 * 8 + 2 * t + i % 2] = four[t];
  }
#pragma unroll
  for (int i = 0; i < 48; ++i) sums[0][i] = sums[0][i + 16], sums[1][i] = sums[1][i + 16];
}

// The loop is rolled to keep the code small.
__device__ __forceinline__ void store_by_rows(PatchSums& sums, const Gemm& gemm, int64_t batch, int64_t first_row,
                                              int64_t column, FlaggedPatch* flagged) {
#pragma unroll 1
  for (int done = 0; done < kTileColumns; done += 32) {
    float values[32];
    take_columns(sums, values);
    store_row(gemm, batch, first_row, column + done, values,
              flagged == nullptr ? nullptr : flagged->rows_of_column + done);
  }
}

// Stores four rows at a time from `corner`, which is this lane's first element.
__device__ __forceinline__ void store_by_vectors(const PatchSums& sums, float factor, float* corner,
                                                 int64_t column_stride) {
#pragma unroll
  for (int i = 0; i < 32; ++i) {
    const int first = i / 2 * 4 + i % 2;
    Epilogue::write(corner + (i / 2 * 8 + i % 2) * column_stride,
                    float4{factor * sums[0][first], factor * sums[0][first + 2], factor * sums[1][first],
                           factor * sums[1][first + 2]});
  }
}

__device__ __forceinline__ void finish_patch(PatchSums& sums, const PatchScales& scales, const Panel& panel,
                                             const Schedule& schedule, const Unit& unit, uint32_t patch) {
  const PatchPlace place(panel, unit, patch);
  if (!place.touches(panel.gemm)) return;
  const uint32_t lane = threadIdx.x % 32;
  const uint32_t own_row = lane / 4 * 4;
  const uint32_t own_column = lane % 4 * 2;
  if (unit.sliced) {
    float* slice = slice_sums_of(schedule, unit, patch) + unit.slice * kPatchElements;
    store_by_vectors(sums, 1, slice + own_column * kPatchRows + own_row, kPatchRows);
    return;
  }

  const bool refused = guard_range(sums, scales);
  scales.for_each(sums, &LineScale::root, unscale);

  const Epilogue epilogue(panel.gemm, place.batch);
  if (!refused && epilogue.only_scales() &&
      epilogue.holds_aligned_tile(place.row + kPatchRows, place.column + kTileColumns)) {
    store_by_vectors(sums, epilogue.alpha(), epilogue.address(place.row + own_row, place.column + own_column),
                     panel.gemm.c.column_stride);
  } else {
    FlaggedPatch* flagged = nullptr;
    if (refused) flagged = panel.flagged + __shfl_sync(~0U, lane == 0 ? flag_patch(panel, place) : 0, 0);
    store_by_rows(sums, panel.gemm, place.batch, place.row, place.column, flagged);
  }
}

}  // namespace gemmdock::kernels::split
