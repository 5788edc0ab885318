// The last kernel where there is no wgmma: a block takes flagged patches, and then deferred ones.
#pragma once

#include <cstdint>

#include "kernels/fp16x3/arguments.hpp"
#include "kernels/fp16x3/deferred_tiles.cuh"
#include "kernels/fp16x3/repair.cuh"
#include "kernels/ptx/dependent_launch.cuh"

namespace gemmdock::kernels::fp16x3 {

// Returns false, and stores nothing, on overflow, Inf or NaN.
__device__ __forceinline__ bool try_second_tier(const Panel& panel, int64_t batch, int64_t row, int64_t column) {
  const auto total = multiply_patch<Tf32Sums>(panel, batch, row, column);
  bool is_finite = true;
#pragma unroll
  for (int i = 0; i < 32; ++i) is_finite &= isfinite(total.sums[i / 16][i / 4 % 4][i % 4]);
  if (__syncthreads_or(is_finite ? 0 : 1) != 0) return false;
  store_repaired_patch(total, panel.gemm, batch, row, column, ~0U);
  return true;
}

__device__ __forceinline__ void ampere_repair(const Panel& panel, const Repair& repair) {
  if (is_called_off(panel.gemm)) return;
  ptx::wait_for_prior_grids();
  const Progress progress = read_progress(panel);
  repair_flagged_patches(panel, repair, progress.flagged_patches, blockIdx.x, gridDim.x);

  const uint32_t patches = deferred_count(progress, repair) * kPatchesPerDeferredTile;
#pragma unroll 1
  for (uint32_t index = blockIdx.x; index < patches; index += gridDim.x) {
    const DeferredWork tile =
        deferred_work(panel, repair, progress.skips_first_tier != 0, index / kPatchesPerDeferredTile);
    const uint32_t patch = index % kPatchesPerDeferredTile;
    const uint32_t elements = tile.elements(panel.gemm, patch);
    if (elements == 0) continue;
    if (threadIdx.x == 0) count_recomputed(repair, elements);
    const int64_t row = tile.row + patch * kPatchRows;
    if (try_second_tier(panel, tile.batch, row, tile.column)) continue;
    store_repaired_patch(multiply_patch<ExactSums>(panel, tile.batch, row, tile.column), panel.gemm, tile.batch, row,
                         tile.column, ~0U);
  }
}

}  // namespace gemmdock::kernels::fp16x3
