// What a warp does with its finished patch: guard the range, undo the scaling, and store by the fastest way that fits.
#pragma once

#include <cstdint>

#include "kernels/common/epilogue.cuh"
#include "kernels/common/store_elements.cuh"
#include "kernels/fp16x3/arguments.hpp"
#include "kernels/fp16x3/patch.cuh"
#include "kernels/fp16x3/range_guard.cuh"
#include "kernels/fp16x3/row_store.cuh"
#include "kernels/fp16x3/schedule.cuh"
#include "kernels/fp16x3/vector_store.cuh"

namespace gemmdock::kernels::fp16x3 {

// The loop is rolled to keep the code small. It takes the next columns at its end, so that only three quarters of the
// sums wait in registers.
__device__ __forceinline__ void store_by_rows(PatchSums& sums, PatchScales scales, const Gemm& gemm,
                                              const PatchPlace& place, FlaggedPatch* flagged) {
  float row[32];
  const auto take_columns = [&] {
#pragma unroll
    for (int i = 0; i < 32; ++i) row[i] = sum_at(sums, i / 8, i % 8);
    drop_columns(sums);
  };
  take_columns();
#pragma unroll 1
  for (int done = 0; done < kTileColumns; done += 32) {
#pragma unroll
    for (int i = 0; i < 8; ++i) {
      float four[4] = {row[i], row[8 + i], row[16 + i], row[24 + i]};
      transpose_across_lanes(four);
#pragma unroll
      for (int t = 0; t < 4; ++t) row[8 * t + i] = four[t];
    }
    store_rows(gemm, place.batch, place.row, place.column + done, row, scales.row, scales.columns[0],
               flagged == nullptr ? nullptr : flagged->rows_of_column + done);
    take_columns();
    scales.drop_columns();
  }
}

__device__ __forceinline__ void store_slice(PatchSums& sums, float* corner) {
  corner += first_own_column() * kPatchRows + first_own_row();
#pragma unroll
  for (int i = 0; i < 32; ++i) {
    Epilogue::write(corner + column_offset(i) * kPatchRows,
                    float4{sum_at(sums, 0, i), sum_at(sums, 1, i), sum_at(sums, 2, i), sum_at(sums, 3, i)});
  }
}

// Stores by the fastest way that fits. Only the one by rows can leave out what is `flagged`.
__device__ __forceinline__ void store_patch(PatchSums& sums, const PatchScales& scales, const Gemm& gemm,
                                            const PatchPlace& place, FlaggedPatch* flagged, bool streams) {
  const Epilogue epilogue(gemm, place.batch);
  const auto rows = static_cast<int>(min(gemm.m - place.row, int64_t{kPatchRows}));
  const auto columns = static_cast<int>(min(gemm.n - place.column, int64_t{kTileColumns}));
  const bool has_vectors = epilogue.has_aligned_columns() && rows == kPatchRows;
  const bool has_groups = has_vectors && columns % kColumnGroup == 0;
  const Activation function = gemm.c.activation;
  const bool updates = epilogue.reads_c() || epilogue.biases_columns() || function == Activation::kGelu ||
                       (function != Activation::kNone && !has_groups);
  const bool is_moderate = has_moderate_scales(scales, epilogue.alpha());
  if (flagged != nullptr || gemm.is_symmetric != 0 || !is_moderate || (updates && !has_vectors)) {
    store_by_rows(sums, scales, gemm, place, flagged);
    return;
  }
  const uint64_t policy = ptx::eviction_policy(streams);
  if (updates) {
    update_by_vectors(sums, scales, gemm, epilogue, place, columns, policy);
    return;
  }
  const Finish finish(scales, epilogue, place.row, rows);
  float* const corner = epilogue.address(place.row, place.column);
  const int64_t stride = gemm.c.column_stride;
  if (!has_groups) {
    store_by_floats(sums, finish, corner, stride, rows, columns, policy);
  } else if (function == Activation::kNone) {
    store_by_vectors<Activation::kNone>(sums, finish, corner, stride, columns, policy);
  } else if (function == Activation::kRelu) {
    store_by_vectors<Activation::kRelu>(sums, finish, corner, stride, columns, policy);
  } else {
    store_by_vectors<Activation::kReluNanToZero>(sums, finish, corner, stride, columns, policy);
  }
}

// A long sum would let C leave L2 again.
__device__ __forceinline__ void prefetch_patch(const Panel& panel, const Unit& unit, uint32_t patch) {
  constexpr uint32_t kMostSlabs = 16;
  if (unit.sliced || panel.depth_slabs > kMostSlabs) return;
  const PatchPlace place(panel, unit, patch);
  prefetch_old_c<kPatchRows, kTileColumns>(panel.gemm, place.batch, place.row, place.column);
  __syncwarp();
}

__device__ __forceinline__ void finish_patch(PatchSums& sums, const PatchScales& scales, const Panel& panel,
                                             const Schedule& schedule, const Unit& unit, uint32_t patch) {
  const Gemm& gemm = panel.gemm;
  const PatchPlace place(panel, unit, patch);
  if (!place.is_wanted(gemm)) return;
  if (unit.sliced) {
    store_slice(sums, partial_sums_of(schedule, unit.slot, patch));
    return;
  }

  const uint32_t lane = ptx::lane_number();
  const uint32_t refused = count_refused(sums, scales);
  FlaggedPatch* flagged = nullptr;
  if (refused > panel.most_refused && fits_second_tier(sums, scales)) {
    if (lane == 0) defer_patch(panel, unit, patch);
    return;
  }
  if (refused > 0) flagged = panel.flagged + __shfl_sync(~0U, lane == 0 ? flag_patch(panel, place) : 0, 0);
  store_patch(sums, scales, gemm, place, flagged, schedule.streams_c != 0);
}

}  // namespace gemmdock::kernels::fp16x3
