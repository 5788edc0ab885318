// Hopper's last kernel: FP64 for the flagged elements, then the fused TF32 product for the deferred tiles. One launch
// holds both, since on ordinary data it only costs time.
#pragma once

#include <cstdint>

#include "kernels/fp16x3/arguments.hpp"
#include "kernels/fp16x3/deferred_tiles.cuh"
#include "kernels/fp16x3/repair.cuh"
#include "kernels/ptx/dependent_launch.cuh"
#include "kernels/tf32x3/fused_product.cuh"

namespace gemmdock::kernels::fp16x3 {

constexpr int kSecondTierThreads = kSecondTier.threads();
constexpr int kSecondTierStageBytes = kSecondTier.stage_bytes();
static_assert(kRepairsPerMultiprocessor * kRepairSharedBytes >= kSecondTier.shared_bytes());

__device__ __forceinline__ void hopper_repair(const Panel& panel, const Repair& repair, tf32x3::TensorMaps maps) {
  if (is_called_off(panel.gemm)) return;
  ptx::wait_for_prior_grids();
  const Progress progress = read_progress(panel);
  if ((progress.flagged_patches | progress.deferred_tiles | progress.skips_first_tier) == 0) return;
  const uint32_t group = RepairGroup().number;
  if (group < kRepairsPerMultiprocessor) {
    repair_flagged_patches(panel, repair, progress.flagged_patches, group * gridDim.x + blockIdx.x,
                           kRepairsPerMultiprocessor * gridDim.x);
  }
  const uint32_t tiles = deferred_count(progress, repair);
  if (blockIdx.x >= tiles) return;
  if (repair.recomputed != nullptr && threadIdx.x < 32) {
    for (uint32_t index = blockIdx.x; index < tiles; index += gridDim.x) {
      const DeferredWork tile = deferred_work(panel, repair, progress.skips_first_tier != 0, index);
      if (threadIdx.x < kPatchesPerDeferredTile) count_recomputed(repair, tile.elements(panel.gemm, threadIdx.x));
    }
  }
  ptx::fence_for_async_units();  // TMA will write where the repairs kept their stages.
  __syncthreads();

  tf32x3::multiply_units<tf32x3::Feed::kEither, kSecondTierLines, kSecondTierLines, kSecondTier.stages,
                         kSecondTierStageBytes, false>(repair.second_tier, maps, [&](auto work) {
  // Each role has an index of its own, and reads the counts again for each tile. Kept in registers, they would spill.
#pragma unroll 1
    for (uint32_t index = __shfl_sync(~0U, blockIdx.x, 0);; index += gridDim.x) {
      const Progress own = read_progress(panel);
      if (index >= deferred_count(own, repair)) break;
      const DeferredWork tile = deferred_work(panel, repair, own.skips_first_tier != 0, index);
      if (tile.patches == 0) continue;
      uint32_t idle_warps = 0;
#pragma unroll
      for (int patch = 0; patch < kPatchesPerDeferredTile; ++patch)
        idle_warps |= (~tile.patches >> patch & 1) * 3 << 2 * patch;
      work(tf32x3::FusedUnit{static_cast<uint32_t>(tile.batch), 0, tile.row, tile.column, panel.first_depth,
                             panel.gemm.k, idle_warps});
    }
  });
}

}  // namespace gemmdock::kernels::fp16x3
