// The part of the pre-pass that hides behind the product: three spare warps of each of Hopper's blocks pack the lines
// that only later waves of tiles need.
//
// A strip is claimed by a block that runs, and its warps wait for no other block. So no wait for a strip is endless.
#pragma once

#include <cstdint>

#include "kernels/fp16x3/arguments.hpp"
#include "kernels/fp16x3/late_strip.cuh"
#include "kernels/ptx/global_counter.cuh"
#include "kernels/ptx/hints.cuh"
#include "kernels/ptx/named_barrier.cuh"

namespace gemmdock::kernels::fp16x3 {

constexpr uint32_t kLateWarps = 3;

// In shared memory.
struct LateScratch {
  StripRanges ranges[kLateWarps];
  uint32_t claim;
};

// For a whole warp.
__device__ __forceinline__ bool has_late_strips(const Panel& panel) {
  return late_strips(panel) != 0 && !__any_sync(~0U, *panel.is_all_packed != 0);
}

__device__ __forceinline__ void pack_late_strips(const Panel& panel, uint32_t warp, LateScratch& scratch) {
  const auto sync = [] { ptx::sync_threads<3, 32 * kLateWarps>(); };
  const auto is_first = [&] { return warp == 0 && ptx::lane_number() == 0; };
#pragma unroll 1
  for (;;) {
    if (is_first()) scratch.claim = atomicAdd(&panel.progress->claimed_strips, 1);
    sync();
    const uint32_t claim = __shfl_sync(~0U, scratch.claim, 0);
    if (claim >= late_strips(panel)) return;
    const LateStrip strip(panel, claim);
    pack_late_strip(panel, strip, warp, kLateWarps, scratch.ranges, sync);
    uint32_t* const counts = (strip.is_a ? panel.a : panel.b).packed_strips;
    if (is_first()) ptx::count_published(&counts[strip.number * kStripLines / kSlabLines]);
    __syncwarp();
  }
}

// Returns once the lines of a cluster's tiles are packed. `column` is that of its first block.
template <int ClusterBlocks>
__device__ __forceinline__ void wait_for_late_strips(const Panel& panel, uint32_t tile_row, uint32_t column) {
  const uint32_t lane = ptx::lane_number();
  const PackedOperand& packed = lane < 2 ? panel.a : panel.b;
  const uint32_t row = lane < 2 ? 2 * tile_row + lane : column + lane - 2;  // Of slabs.
  if (lane < 2 + ClusterBlocks && row * kSlabLines >= early_lines(packed)) {
    ptx::wait_for_count(&packed.packed_strips[row], kSlabLines / kStripLines);
  }
  __syncwarp();
}

}  // namespace gemmdock::kernels::fp16x3
