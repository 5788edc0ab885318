// Finishes the tiles that were cut along k: adds their slices in a fixed order, guards, and stores. A block takes one
// patch, which spreads over the whole GPU what would hold up a few multiplying blocks.
#pragma once

#include <cstdint>

#include "kernels/fp16x3/arguments.hpp"
#include "kernels/fp16x3/range_guard.cuh"
#include "kernels/fp16x3/row_store.cuh"
#include "kernels/fp16x3/schedule.cuh"
#include "kernels/ptx/dependent_launch.cuh"

namespace gemmdock::kernels::fp16x3 {

__device__ __forceinline__ uint32_t sum_in_block(uint32_t value) {
  __shared__ uint32_t of_warp[kJoinThreads / 32];
  const uint32_t lane = threadIdx.x % 32;
  value = __reduce_add_sync(~0U, value);
  __syncthreads();  // An earlier sum may still be being read.
  if (lane == 0) of_warp[threadIdx.x / 32] = value;
  __syncthreads();
  return __reduce_add_sync(~0U, lane < kJoinThreads / 32 ? of_warp[lane] : 0);
}

// NOLINTNEXTLINE(misc-definitions-in-headers): each plugin is one unit, and needs this kernel among its own.
extern "C" __global__ __launch_bounds__(kJoinThreads, 3) void split_join(const __grid_constant__ Panel panel,
                                                                         const __grid_constant__ Schedule schedule) {
  constexpr int kColumns = kTileColumns * 32 / kJoinThreads;  // For each warp.
  if (is_called_off(panel.gemm)) return;
  const uint32_t lane = threadIdx.x % 32;
  const uint32_t first_column = threadIdx.x / 32 * kColumns;
  const uint32_t patch = blockIdx.x % kPatchesPerTile;
  const Unit unit =
      unit_at(schedule, panel.depth_slabs, schedule.whole_tiles + blockIdx.y, blockIdx.x / kPatchesPerTile);
  const PatchPlace place(panel, unit, patch);
  ptx::wait_for_prior_grids();
  if (!place.is_wanted(panel.gemm)) return;

  const uint32_t is_skipped = panel.progress->skips_first_tier;  // Looked at later, so that the loads go out together.
  const LineScale row = row_scales(panel, unit)[patch * kPatchRows + lane];
  const LineScale own_column = column_scales(panel, unit)[first_column + lane % kColumns];
  const uint32_t count = term_count(schedule, unit.first_slot);
  float sums[kColumns] = {};
#pragma unroll 1
  for (uint32_t first = 0; first < count; first += 3) {
    float terms[3][kColumns];
#pragma unroll
    for (int t = 0; t < 3; ++t) {
      const bool exists = first + t < count;
      const uint32_t slot = term_slot(schedule, unit.first_slot, exists ? first + t : 0);
      const float* term = partial_sums_of(schedule, slot, patch) + first_column * kPatchRows + lane;
#pragma unroll
      for (int i = 0; i < kColumns; ++i) terms[t][i] = exists ? term[i * kPatchRows] : 0;
    }
#pragma unroll
    for (int i = 0; i < kColumns; ++i) sums[i] += terms[0][i] + terms[1][i] + terms[2][i];
  }

  if (is_skipped != 0) return;

  uint32_t refused = 0;
  float largest = 0;
#pragma unroll
  for (int i = 0; i < kColumns; ++i) {
    refused += is_refused(sums[i], row.limit, __shfl_sync(~0U, own_column.limit, i)) ? 1 : 0;
    largest = fmaxf(largest, fabsf(sums[i]));
  }
  uint32_t* refused_rows = nullptr;
  if (__syncthreads_or(static_cast<int>(refused)) != 0) {
    const bool too_large = __syncthreads_or(all_fit_second_tier(largest, row.root, own_column.root) ? 0 : 1) != 0;
    if (sum_in_block(refused) > panel.most_refused && !too_large) {
      if (threadIdx.x == 0) defer_patch(panel, unit, patch);
      return;
    }
    refused_rows =
        panel.flagged[sum_in_block(threadIdx.x == 0 ? flag_patch(panel, place) : 0)].rows_of_column + first_column;
  }
  store_rows(panel.gemm, place.batch, place.row, place.column + first_column, sums, row, own_column, refused_rows);
}

}  // namespace gemmdock::kernels::fp16x3
