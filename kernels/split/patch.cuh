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
    float four[4] = {sum_at(sums, 0, i), sum_at(sums, 1, i), sum_at(sums, 2, i), sum_at(sums, 3, i)};
    transpose_in_quad(four);
#pragma unroll
    for (int t = 0; t < 4; ++t) values[2 * t + column_offset(i)] = four[t];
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

// `corner` is this lane's first element.
__device__ __forceinline__ void store_slice(PatchSums& sums, float* corner) {
#pragma unroll
  for (int i = 0; i < 32; ++i) {
    Epilogue::write(corner + column_offset(i) * kPatchRows,
                    float4{sum_at(sums, 0, i), sum_at(sums, 1, i), sum_at(sums, 2, i), sum_at(sums, 3, i)});
  }
}

constexpr int kColumnGroup = 16;

// Unscales and stores whole, aligned columns, a group of them at a time. A multiprocessor stores only 32 bytes a cycle,
// which hides the arithmetic, if the test between groups keeps the compiler from doing all of that first.
__device__ __forceinline__ void store_by_vectors(PatchSums& sums, const PatchScales& scales, const Epilogue& epilogue,
                                                 const PatchPlace& place, int columns, bool streams) {
  const uint32_t lane = threadIdx.x % 32;
  const int64_t row = place.row + lane / 4 * 4;
  const float biases[4] = {epilogue.row_bias(row), epilogue.row_bias(row + 1), epilogue.row_bias(row + 2),
                           epilogue.row_bias(row + 3)};
  const LaneScales roots = scales.of_lane(&LineScale::root);
  float* const corner = epilogue.address(row, place.column + lane % 4 * 2);
#pragma unroll
  for (int i = 0; i < 32; ++i) {
    if (column_offset(i) % kColumnGroup == 0 && column_offset(i) >= columns) return;
    const auto element = [&](int r) {
      float sum = sum_at(sums, r, i);
      unscale(sum, roots.rows[r], roots.columns[i]);
      return fmaf(epilogue.alpha(), sum, biases[r]);
    };
    const float4 four{element(0), element(1), element(2), element(3)};
    float* const target = corner + column_offset(i) * epilogue.column_stride();
    if (streams) {
      __stcs(reinterpret_cast<float4*>(target), four);
    } else {
      Epilogue::write(target, four);
    }
  }
}

__device__ __forceinline__ void finish_patch(PatchSums& sums, const PatchScales& scales, const Panel& panel,
                                             const Schedule& schedule, const Unit& unit, uint32_t patch) {
  const Gemm& gemm = panel.gemm;
  const PatchPlace place(panel, unit, patch);
  if (!place.touches(gemm)) return;
  const uint32_t lane = threadIdx.x % 32;
  if (unit.sliced) {
    float* slice = slice_sums_of(schedule, unit, patch) + unit.slice * kPatchElements;
    store_slice(sums, slice + lane % 4 * 2 * kPatchRows + lane / 4 * 4);
    return;
  }

  const bool refused = guard_range(sums, scales);
  const Epilogue epilogue(gemm, place.batch);
  const auto columns = static_cast<int>(min(gemm.n - place.column, int64_t{kTileColumns}));
  if (!refused && epilogue.only_scales_and_biases_rows() && epilogue.has_aligned_columns() &&
      place.row + kPatchRows <= gemm.m && columns % kColumnGroup == 0) {
    store_by_vectors(sums, scales, epilogue, place, columns, schedule.streams_c != 0);
  } else {
    scales.for_each(sums, &LineScale::root, unscale);
    FlaggedPatch* flagged = nullptr;
    if (refused) flagged = panel.flagged + __shfl_sync(~0U, lane == 0 ? flag_patch(panel, place) : 0, 0);
    store_by_rows(sums, gemm, place.batch, place.row, place.column, flagged);
  }
}

}  // namespace gemmdock::kernels::split
