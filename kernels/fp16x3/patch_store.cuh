// What a warp does with its finished patch: guard the range, undo the scaling, and store by the fastest way that fits.
#pragma once

#include <cstdint>

#include "kernels/common/epilogue.cuh"
#include "kernels/fp16x3/arguments.hpp"
#include "kernels/fp16x3/patch.cuh"
#include "kernels/fp16x3/range_guard.cuh"
#include "kernels/fp16x3/schedule.cuh"
#include "kernels/ptx/hints.cuh"

namespace gemmdock::kernels::fp16x3 {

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

// Moves the sums 32 columns to the left.
__device__ __forceinline__ void drop_columns(PatchSums& sums) {
#pragma unroll
  for (int i = 0; i < 48; ++i) sums[0][i] = sums[0][i + 16], sums[1][i] = sums[1][i + 16];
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
  drop_columns(sums);
}

// For every epilogue, and for patches with refused elements. The loop is rolled to keep the code small.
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

// Turns a lane's sums into elements of C, if Epilogue::only_scales_and_biases_rows(). A multiprocessor stores only 32
// bytes a cycle, so this work costs nothing if it is done a few columns at a time between the stores.
struct PlainFinish {
  float alpha;
  float biases[4];
  LaneScales roots;

  __device__ __forceinline__ PlainFinish(const PatchScales& scales, const Epilogue& epilogue, int64_t first_row,
                                         int rows)
      : alpha(epilogue.alpha()) {
    const auto own_row = static_cast<int>(threadIdx.x % 32 / 4 * 4);
#pragma unroll
    for (int r = 0; r < 4; ++r) biases[r] = epilogue.row_bias(first_row + min(own_row + r, rows - 1));
    roots = scales.of_lane(&LineScale::root);
  }

  __device__ __forceinline__ void column(PatchSums& sums, int index, float (&four)[4]) const {
#pragma unroll
    for (int r = 0; r < 4; ++r) {
      four[r] = sum_at(sums, r, index);
      unscale(four[r], roots.rows[r], roots.columns[index]);
      four[r] = fmaf(alpha, four[r], biases[r]);
    }
  }
};

template <bool Streams, class Value>
__device__ __forceinline__ void write_c(float* place, Value value) {
  if constexpr (Streams) {
    __stcs(reinterpret_cast<Value*>(place), value);
  } else {
    Epilogue::write(place, value);
  }
}

constexpr int kColumnGroup = 16;

// For aligned columns of all 32 rows, in whole groups. The test between groups also keeps the compiler from doing all
// the arithmetic first.
__device__ __forceinline__ void store_by_vectors(PatchSums& sums, const PlainFinish& finish, float* corner,
                                                 int64_t column_stride, int columns, bool streams) {
  const uint32_t lane = threadIdx.x % 32;
  corner += lane % 4 * 2 * column_stride + lane / 4 * 4;
#pragma unroll
  for (int i = 0; i < 32; ++i) {
    if (column_offset(i) % kColumnGroup == 0 && column_offset(i) >= columns) return;
    float four[4];
    finish.column(sums, i, four);
    float* const target = corner + column_offset(i) * column_stride;
    const float4 values{four[0], four[1], four[2], four[3]};
    streams ? write_c<true>(target, values) : write_c<false>(target, values);
  }
}

// For any alignment and edge, with a row for each lane. The loop is rolled, since code that runs once a tile is slow to
// fetch.
template <bool Streams>
__device__ __forceinline__ void store_by_floats(PatchSums& sums, PlainFinish finish, float* corner,
                                                int64_t column_stride, int rows, int columns) {
  const auto lane = static_cast<int>(threadIdx.x % 32);
  const int own_columns = lane < rows ? columns : 0;
  // The next even and the next odd column. To step these takes far fewer instructions than to index.
  float* targets[2] = {corner + lane, corner + lane + column_stride};
#pragma unroll 1
  for (int done = 0; done < columns; done += 32) {
#pragma unroll
    for (int i = 0; i < 8; ++i) {
      float four[4];
      finish.column(sums, i, four);
      transpose_in_quad(four);
#pragma unroll
      for (int t = 0; t < 4; ++t) {
        if (done + column_offset(i) + 2 * t < own_columns) write_c<Streams>(targets[i % 2], four[t]);
        targets[i % 2] = ptx::afresh(targets[i % 2] + 2 * column_stride);
      }
    }
    drop_columns(sums);
#pragma unroll
    for (int i = 0; i < 24; ++i) finish.roots.columns[i] = finish.roots.columns[i + 8];
  }
}

__device__ __forceinline__ void store_plain_patch(PatchSums& sums, const PatchScales& scales, const Gemm& gemm,
                                                  const Epilogue& epilogue, const PatchPlace& place, bool streams) {
  const auto rows = static_cast<int>(min(gemm.m - place.row, int64_t{kPatchRows}));
  const auto columns = static_cast<int>(min(gemm.n - place.column, int64_t{kTileColumns}));
  float* const corner = epilogue.address(place.row, place.column);
  const int64_t stride = gemm.c.column_stride;
  if (epilogue.has_aligned_columns() && rows == kPatchRows && columns % kColumnGroup == 0) {
    store_by_vectors(sums, {scales, epilogue, place.row, kPatchRows}, corner, stride, columns, streams);
    return;
  }
  const PlainFinish finish(scales, epilogue, place.row, rows);
  if (streams) {
    store_by_floats<true>(sums, finish, corner, stride, rows, columns);
  } else {
    store_by_floats<false>(sums, finish, corner, stride, rows, columns);
  }
}

__device__ __forceinline__ void finish_patch(PatchSums& sums, const PatchScales& scales, const Panel& panel,
                                             const Schedule& schedule, const Unit& unit, uint32_t patch) {
  const Gemm& gemm = panel.gemm;
  const PatchPlace place(panel, unit, patch);
  if (!place.touches(gemm)) return;
  const uint32_t lane = threadIdx.x % 32;
  if (unit.sliced) {
    store_slice(sums, partial_sums_of(schedule, unit.slot, patch) + lane % 4 * 2 * kPatchRows + lane / 4 * 4);
    return;
  }

  const bool refused = guard_range(sums, scales);
  const Epilogue epilogue(gemm, place.batch);
  if (!refused && epilogue.only_scales_and_biases_rows()) {
    store_plain_patch(sums, scales, gemm, epilogue, place, schedule.streams_c != 0);
  } else {
    scales.for_each(sums, &LineScale::root, unscale);
    FlaggedPatch* flagged = nullptr;
    if (refused) flagged = panel.flagged + __shfl_sync(~0U, lane == 0 ? flag_patch(panel, place) : 0, 0);
    store_by_rows(sums, gemm, place.batch, place.row, place.column, flagged);
  }
}

}  // namespace gemmdock::kernels::fp16x3
