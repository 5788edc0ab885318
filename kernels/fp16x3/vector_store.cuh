// The fast stores of a patch, which keep pace with the multiprocessor's path to memory. Code that runs once a tile is
// slow to fetch, so each holds as few instructions as it can.
#pragma once

#include <cstdint>

#include "kernels/common/epilogue.cuh"
#include "kernels/common/store_elements.cuh"
#include "kernels/fp16x3/patch.cuh"
#include "kernels/fp16x3/row_store.cuh"
#include "kernels/fp16x3/target.cuh"
#include "kernels/ptx/global_add.cuh"
#include "kernels/ptx/hints.cuh"

namespace gemmdock::kernels::fp16x3 {

// These stores scale a sum in two operations: by its column's factor, and by its row's, which includes alpha. Returns
// false if one of those could leave FP32's normal range, which it cannot for lines from about 1e-16 to 1e25.
__device__ __forceinline__ bool has_moderate_scales(const PatchScales& scales) {
  const auto is_moderate = [&](const LineScale& line) { return is_within(line.root, 0x1p35F) || line.limit < 0; };
  bool moderate = is_moderate(scales.row);
#pragma unroll
  for (const LineScale& column : scales.columns) moderate &= is_moderate(column);
  return !__any_sync(~0U, !moderate);
}

// The same scales, with those factors in place of their roots.
__device__ __forceinline__ PatchScales factors_of(PatchScales scales, float alpha) {
  scales.row.root = alpha * scales.row.root * scales.row.root;
#pragma unroll
  for (LineScale& column : scales.columns) column.root *= column.root;
  return scales;
}

// Whether L2 can add the patch's first `rows` and `columns` to C. Takes factors_of() the scales.
__device__ __forceinline__ bool can_be_added(PatchSums& sums, const PatchScales& factors, int rows, int columns) {
  constexpr float kOutside = 0x1p127F;
  const auto least = [](float value) { return __uint_as_float(__reduce_min_sync(~0U, __float_as_uint(fabsf(value)))); };
  const auto lane = static_cast<int>(ptx::lane_number());
  const int own_rows = rows - first_own_row(), own_columns = columns - first_own_column();
  float of_row[4] = {kOutside, kOutside, kOutside, kOutside};
#pragma unroll
  for (int i = 0; i < 128; ++i) {
    if (column_offset(i / 4) < own_columns) of_row[i % 4] = fminf(of_row[i % 4], fabsf(sum_at(sums, i % 4, i / 4)));
  }
  float sum = kOutside;
  float column = kOutside;
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    if (i < own_rows) sum = fminf(sum, of_row[i]);
    if (32 * i + lane < columns) column = fminf(column, factors.columns[i].root);
  }
  return least(sum) * least(column) * least(lane < rows ? factors.row.root : kOutside) >= kLeastAddend;
}

template <bool Adds, class Value>
__device__ __forceinline__ void put(float* target, Value value, uint64_t policy) {
  if constexpr (Adds) {
    ptx::add_with_policy(target, value, policy);
  } else {
    ptx::store_with_policy(target, value, policy);
  }
}

// Turns a lane's sums into elements of C or terms to add to it, with any bias of rows. A multiprocessor stores only 32
// bytes a cycle, so this work costs nothing if it is done a few columns at a time between the stores.
struct Finish {
  float biases[4];
  LaneScales factors;

  __device__ __forceinline__ Finish(const PatchScales& scales, const Target& patch) {
#pragma unroll
    for (int r = 0; r < 4; ++r) biases[r] = patch.row_bias(first_own_row() + r);
    factors = factors_of(scales, patch.alpha).roots_of_lane();
  }

  __device__ __forceinline__ void column(PatchSums& sums, int index, float (&four)[4]) const {
#pragma unroll
    for (int r = 0; r < 4; ++r)
      four[r] = fmaf(sum_at(sums, r, index) * factors.columns[index], factors.rows[r], biases[r]);
  }
};

// Loads are fastest if eight neighbouring lanes fill a line. So in an update, lane 8t + g takes what lane 4g + t holds.
__device__ __forceinline__ int first_stored_row() { return static_cast<int>(ptx::lane_number() % 8 * 4); }
__device__ __forceinline__ int first_stored_column() { return static_cast<int>(ptx::lane_number() / 8 * 8); }
__device__ __forceinline__ int holding_lane() { return first_stored_row() + first_stored_column() / 8; }

// For aligned columns whose rows come in fours, in whole groups. The test between groups also keeps the compiler from
// doing all the arithmetic first. `function` is not GELU.
template <bool Adds>
__device__ __forceinline__ void store_by_vectors(PatchSums& sums, const Finish& finish, Activation function,
                                                 float* target, int64_t stride, int rows, int columns,
                                                 uint64_t policy) {
  target += first_own_column() * stride + first_own_row();
  columns = first_own_row() < rows ? columns - first_own_column() : 0;
#pragma unroll
  for (int first = 0; first < 32; first += kColumnGroup) {
    if (column_offset(first) >= columns) return;
    float values[kColumnGroup][4];
#pragma unroll
    for (int i = 0; i < kColumnGroup; ++i) finish.column(sums, first + i, values[i]);
    if (!Adds && function != Activation::kNone) {
#pragma unroll
      for (int i = 0; i < 4 * kColumnGroup; ++i) {
        float& value = values[i / 4][i % 4];
        value = function == Activation::kRelu && isnan(value) ? value : fmaxf(value, 0.0F);
      }
    }
#pragma unroll
    for (int i = 0; i < kColumnGroup; ++i) {
      put<Adds>(target, float4{values[i][0], values[i][1], values[i][2], values[i][3]}, policy);
      target = ptx::afresh(target + ((first + i) % 8 == 7 ? 25 * stride : stride));
    }
  }
}

// For any alignment and edge, with a row for each lane.
template <bool Adds>
__device__ __forceinline__ void store_by_floats(PatchSums& sums, Finish finish, float* corner, int64_t column_stride,
                                                int rows, int columns, uint64_t policy) {
  const auto lane = static_cast<int>(ptx::lane_number());
  const int own_columns = lane < rows ? columns : 0;
  float* next = corner + lane;  // To step takes far fewer instructions than to index.
#pragma unroll 1
  for (int done = 0; done < columns; done += 32, next += 24 * column_stride) {
#pragma unroll
    for (int i = 0; i < 8; ++i, next = ptx::afresh(next + column_stride)) {
      float four[4];
      finish.column(sums, i, four);
      transpose_across_lanes(four);
      float* target = next;
#pragma unroll
      for (int t = 0; t < 4; ++t, target = ptx::afresh(target + 8 * column_stride)) {
        if (done + 8 * t + i < own_columns) put<Adds>(target, four[t], policy);
      }
    }
    drop_columns(sums);
#pragma unroll
    for (int i = 0; i < 24; ++i) finish.factors.columns[i] = finish.factors.columns[i + 8];
  }
}

template <bool Adds>
__device__ __forceinline__ void store_plainly(PatchSums& sums, const PatchScales& scales, const Output& c,
                                              const Target& patch, uint64_t policy) {
  const Finish finish(scales, patch);
  if (ptx::placed_last(!patch.has_groups())) {
    store_by_floats<Adds>(sums, finish, patch.corner, c.column_stride, patch.rows, patch.columns, policy);
  } else {
    store_by_vectors<Adds>(sums, finish, c.activation, patch.corner, c.column_stride, patch.rows, patch.columns,
                           policy);
  }
}

// The first half of a patch is fetched while its sums are made, and the second as its store starts. L2 would not keep
// more of C for so long.
__device__ __forceinline__ void prefetch_half(const Gemm& gemm, const PatchPlace& place, int half) {
  prefetch_old_c<kPatchRows, kTileColumns / 2>(gemm, place.batch, place.row, place.column + half * kTileColumns / 2);
  __syncwarp();
}

// Every other epilogue, for aligned columns whose rows come in fours. The loads for the next 32 columns go out ahead of
// the stores.
__device__ __forceinline__ void update_by_vectors(PatchSums& sums, PatchScales scales, const Gemm& gemm,
                                                  const Epilogue& epilogue, const PatchPlace& place,
                                                  const Target& patch, uint64_t policy) {
  const int64_t stride = gemm.c.column_stride;
  const int rows = patch.rows, columns = patch.columns;
  float* corner = patch.corner + first_stored_column() * stride + first_stored_row();
  int done = 0;
  const auto own_columns = [&] { return first_stored_row() < rows ? columns - done - first_stored_column() : 0; };
  const bool biases_columns = epilogue.biases_columns();
  scales = factors_of(scales, epilogue.alpha());
  float row_factors[4];
  float row_biases[4];
#pragma unroll
  for (int r = 0; r < 4; ++r) {
    row_factors[r] = __shfl_sync(~0U, scales.row.root, first_stored_row() + r);
    row_biases[r] = patch.row_bias(first_stored_row() + r);
  }
  float4 old[8] = {};
  float column_bias = 0;  // Lane i holds that of column i.
  const auto load = [&](int ahead) {
    const float* source = corner + ahead * stride;
    const int left = own_columns() - ahead;
    if (epilogue.reads_c()) {
#pragma unroll
      for (int i = 0; i < 8; ++i, source = ptx::afresh(source + stride)) {
        if (i < left) old[i] = __ldcs(reinterpret_cast<const float4*>(source));
      }
    }
    const auto lane = static_cast<int>(ptx::lane_number());
    if (biases_columns && done + ahead + lane < columns) {
      column_bias = epilogue.column_bias(place.column + done + ahead + lane);
    }
  };
  load(0);
  prefetch_half(gemm, place, 1);
#pragma unroll 1
  for (; done < columns; done += 32) {
    float values[32];
#pragma unroll
    for (int i = 0; i < 8; ++i) {
      const float factor = __shfl_sync(~0U, scales.columns[0].root, first_stored_column() + i);
      const int holder = holding_lane();
      const float olds[4] = {old[i].x, old[i].y, old[i].z, old[i].w};
#pragma unroll
      for (int r = 0; r < 4; ++r) {
        values[4 * i + r] = fmaf(__shfl_sync(~0U, sum_at(sums, r, i), holder) * factor, row_factors[r],
                                 fmaf(epilogue.beta(), olds[r], row_biases[r]));
      }
    }
    if (biases_columns) {
#pragma unroll
      for (int i = 0; i < 8; ++i) {
        const float bias = __shfl_sync(~0U, column_bias, first_stored_column() + i);
#pragma unroll
        for (int r = 0; r < 4; ++r) values[4 * i + r] += bias;
      }
    }
    load(32);
    activate_all(gemm.c.activation, values);
    const int left = own_columns();
#pragma unroll
    for (int i = 0; i < 8; ++i, corner = ptx::afresh(corner + stride)) {
      const float4 four{values[4 * i], values[4 * i + 1], values[4 * i + 2], values[4 * i + 3]};
      if (i < left) ptx::store_with_policy(corner, four, policy);
    }
    corner += 24 * stride;
    drop_columns(sums);
    scales.drop_columns();
  }
}

}  // namespace gemmdock::kernels::fp16x3
