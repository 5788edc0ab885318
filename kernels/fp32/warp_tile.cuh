// Batches of tiny matrices, at memory speed. One warp takes a whole matrix and needs no barrier across the block, and
// the many warps on a multiprocessor hide each other's loads. Sums have one level, so k must be at most one run.
#pragma once

#include <cstdint>

#include "kernels/common/panel_copier.cuh"
#include "kernels/common/store_sums.cuh"
#include "kernels/common/thread_tile.cuh"
#include "kernels/fp32/lane_sum.cuh"
#include "kernels/fp32/small_shape.hpp"
#include "kernels/ptx/dependent_launch.cuh"

namespace gemmdock::kernels::fp32 {

template <int Size>
__device__ __forceinline__ void multiply_warp_tiles(const Gemm& gemm) {
  using WarpPanel = Panel<Size, kWarpTileDepth>;
  using Sums = ThreadTile<Size, Size, Size / 4, Size / 8>;
  static_assert(Sums::kThreads == kWarpLanes, "one warp covers the tile");
  __shared__ __align__(16) float panels[kWarpTilesPerBlock][2][WarpPanel::kFloats];

  // Schedule.
  ptx::launch_dependents();
  const int warp = threadIdx.x / kWarpLanes;
  const int lane = threadIdx.x % kWarpLanes;
  const int64_t batch = int64_t{blockIdx.x} * kWarpTilesPerBlock + warp;
  const auto depth = static_cast<int>(gemm.k);
  ptx::wait_for_prior_grids();
  if (batch >= gemm.batch) return;

  // Load and multiply.
  PanelCopier<WarpPanel, kWarpLanes> copier_a(gemm.a, {batch, 0, 0, static_cast<int>(gemm.m), depth}, lane);
  PanelCopier<WarpPanel, kWarpLanes> copier_b(gemm.b, {batch, 0, 0, static_cast<int>(gemm.n), depth}, lane);
  Sums tile(lane);
#pragma unroll 1
  for (int done = 0; done < depth; done += WarpPanel::kDepth) {
    copier_a.copy_next(panels[warp][0]);
    copier_b.copy_next(panels[warp][1]);
    ptx::commit_copies();
    ptx::wait_for_copies<0>();
    __syncwarp();
    tile.template add_panels<WarpPanel, WarpPanel>(panels[warp][0], panels[warp][1]);
    __syncwarp();
  }

  // Store.
  store_sums(gemm, {batch, 0, 0}, tile);
}

}  // namespace gemmdock::kernels::fp32
