// The range guard, and where the elements that it refuses go: a few to FP64 dot products, a patch with more to the
// second tier, and one that is too large for that tier to FP64 as well.
#pragma once

#include <cstdint>

#include "kernels/fp16x3/arguments.hpp"
#include "kernels/fp16x3/schedule.cuh"

namespace gemmdock::kernels::fp16x3 {

// Refuses a scaled sum so small that what FP16 lost of its row or column could show in it. That includes NaN, which
// may be Inf times a value that was lost.
__device__ __forceinline__ bool is_refused(float sum, float row_limit, float column_limit) {
  const float limit = row_limit + column_limit;
  return fmaxf(fabsf(sum), 0.0F) < limit;  // fmaxf turns NaN into 0.
}

// The same root twice: the sum moves straight to its true size, with no overflow or underflow on the way.
__device__ __forceinline__ void unscale(float& sum, float row_root, float column_root) {
  const float root = row_root * column_root;
  sum = sum * root * root;
}

// Whether the TF32 split can be expected not to overflow, on lines with these roots and on such a scaled sum. It would
// still be right, but slower than FP64.
__device__ __forceinline__ bool fits_second_tier(float sum, float row_root, float column_root) {
  unscale(sum, row_root, column_root);
  return row_root <= 0x1p37F && column_root <= 0x1p37F && fabsf(sum) < 0x1p81F;
}

// The same for a warp, each of whose lanes gives the magnitudes of some sum, row and column.
__device__ __forceinline__ bool all_fit_second_tier(float sum, float row_root, float column_root) {
  const auto largest = [](float value) {
    return __uint_as_float(__reduce_max_sync(~0U, __float_as_uint(fabsf(value))));
  };
  return fits_second_tier(largest(sum), largest(row_root), largest(column_root));
}

// Adds the patch to the FP64 list, and returns its place there. One thread calls this.
__device__ __forceinline__ uint32_t flag_patch(const Panel& panel, const PatchPlace& place) {
  const uint32_t index = atomicAdd(&panel.progress->flagged_patches, 1);
  panel.flagged[index].batch = place.batch;
  panel.flagged[index].row = place.row;
  panel.flagged[index].column = place.column;
  return index;
}

__device__ __forceinline__ uint32_t* deferred_patches_of(const Panel& panel, const DeferredTile& tile) {
  const uint32_t row = tile.matrix * (panel.a.padded_lines / kSecondTierLines) + tile.row;
  return &panel.deferred_patches[row * (panel.b.padded_lines / kSecondTierLines) + tile.column];
}

// Leaves a whole patch to the second tier. One thread calls this.
__device__ __forceinline__ void defer_patch(const Panel& panel, const Unit& unit, uint32_t patch) {
  const DeferredTile tile{unit.matrix, (unit.tile_row * kPatchesPerTile + patch) / kPatchesPerDeferredTile,
                          unit.tile_column};
  if (atomicOr(deferred_patches_of(panel, tile), 1U << patch % kPatchesPerDeferredTile) == 0) {
    panel.deferred[atomicAdd(&panel.progress->deferred_tiles, 1)] = tile;
  }
}

}  // namespace gemmdock::kernels::fp16x3
