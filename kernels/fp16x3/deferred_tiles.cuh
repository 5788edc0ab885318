// The work of the second tier: the tiles that the first deferred, or all of them if it was skipped.
#pragma once

#include <cstdint>

#include "kernels/common/matrix.cuh"
#include "kernels/common/tile_grid.cuh"
#include "kernels/fp16x3/arguments.hpp"
#include "kernels/fp16x3/range_guard.cuh"

namespace gemmdock::kernels::fp16x3 {

struct DeferredWork {
  int64_t batch, row, column;
  uint32_t patches;  // A bit for each that is wanted.

  // The elements that one of them has in C.
  [[nodiscard]] __device__ __forceinline__ uint32_t elements(const Gemm& gemm, uint32_t patch) const {
    if ((patches >> patch & 1) == 0) return 0;
    return extent_inside<kPatchRows>(row + patch * kPatchRows, gemm.m) * extent_inside<kTileColumns>(column, gemm.n);
  }
};

// The shuffles tell the compiler that a warp agrees, which keeps what follows in uniform registers.
__device__ __forceinline__ Progress read_progress(const Panel& panel) {
  const Progress own = *panel.progress;
  return {0, 0, __shfl_sync(~0U, own.flagged_patches, 0), __shfl_sync(~0U, own.deferred_tiles, 0),
          __shfl_sync(~0U, own.skips_first_tier, 0)};
}

__device__ __forceinline__ uint32_t deferred_count(const Progress& progress, const Repair& repair) {
  return progress.skips_first_tier != 0 ? repair.tiles : progress.deferred_tiles;
}

__device__ __forceinline__ DeferredWork deferred_work(const Panel& panel, const Repair& repair, bool takes_all,
                                                      uint32_t index) {
  TileOrigin origin{};
  uint32_t patches = ~0U;
  if (takes_all) {
    origin = tile_at<kSecondTierLines, kSecondTierLines>(index, repair.tile_grid);
  } else {
    const DeferredTile tile = panel.deferred[index];
    origin = {__shfl_sync(~0U, tile.matrix, 0), int64_t{__shfl_sync(~0U, tile.row, 0)} * kSecondTierLines,
              int64_t{__shfl_sync(~0U, tile.column, 0)} * kSecondTierLines};
    patches = __shfl_sync(~0U, *deferred_patches_of(panel, tile), 0);
  }
  DeferredWork work{panel.first_batch + origin.batch, panel.a.first_line + origin.row,
                    panel.b.first_line + origin.column, 0};
#pragma unroll
  for (uint32_t patch = 0; patch < kPatchesPerDeferredTile; ++patch) {
    if (has_work(panel.gemm, work.row + patch * kPatchRows, kPatchRows, work.column))
      work.patches |= patches & 1U << patch;
  }
  return work;
}

}  // namespace gemmdock::kernels::fp16x3
