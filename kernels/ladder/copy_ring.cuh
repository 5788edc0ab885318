// Level 6's ring of stages as a function, and the warp's tile, for levels 7 to 9.
#pragma once

#include "kernels/common/panel_copier.cuh"
#include "kernels/common/tile_grid.cuh"
#include "kernels/ladder/levels.hpp"
#include "kernels/ptx/async_copy.cuh"
#include "kernels/ptx/shared_memory.cuh"

namespace gemmdock::kernels::ladder {

// The block's tile is cut into tiles of `WarpRows` x `WarpColumns`, one for each warp.
template <const Level& Shape, int WarpRows, int WarpColumns>
struct CopyRing {
  using PanelA = Panel<Shape.rows, Shape.depth>;
  using PanelB = Panel<Shape.columns, Shape.depth>;
  static constexpr int kThreads = Shape.threads;
  static constexpr int kWarpsDown = PanelA::kLines / WarpRows;
  static_assert(kWarpsDown * (PanelB::kLines / WarpColumns) * 32 == kThreads, "the warps cover the block's tile");

  __device__ __forceinline__ static int warp_row() { return threadIdx.x / 32 % kWarpsDown * WarpRows; }
  __device__ __forceinline__ static int warp_column() { return threadIdx.x / 32 / kWarpsDown * WarpColumns; }
  __device__ __forceinline__ static TileOrigin warp_origin(const TileOrigin& block) {
    return {block.batch, block.row + warp_row(), block.column + warp_column()};
  }

  // Calls multiply(a, b) for each step along k, with the places where this warp's lines start in the two panels.
  template <class Multiply>
  __device__ __forceinline__ static void for_each_step(const Gemm& gemm, const TileOrigin& origin, Multiply multiply) {
    const auto depth = static_cast<int>(gemm.k);
    const Strip rows{origin.batch, origin.row, 0, extent_inside<PanelA::kLines>(origin.row, gemm.m), depth};
    const Strip columns{origin.batch, origin.column, 0, extent_inside<PanelB::kLines>(origin.column, gemm.n), depth};
    PanelCopier<PanelA, kThreads> copier_a(gemm.a, rows, threadIdx.x);
    PanelCopier<PanelB, kThreads> copier_b(gemm.b, columns, threadIdx.x);
    const auto fill = [&](int stage) {
      copier_a.copy_next(panels(stage));
      copier_b.copy_next(panels(stage) + PanelA::kFloats);
      ptx::commit_copies();
    };
    for (int stage = 0; stage < kCopyStages - 1; ++stage) fill(stage);

    for (int done = 0, stage = 0; done < depth; done += PanelA::kDepth) {
      ptx::wait_for_copies<kCopyStages - 2>();
      __syncthreads();
      fill(stage == 0 ? kCopyStages - 1 : stage - 1);
      multiply(panels(stage) + warp_row(), panels(stage) + PanelA::kFloats + warp_column());
      stage = stage == kCopyStages - 1 ? 0 : stage + 1;
    }
    ptx::wait_for_copies<0>();
  }

 private:
  __device__ __forceinline__ static float* panels(int stage) {
    return ptx::dynamic_shared_floats() + stage * (PanelA::kFloats + PanelB::kFloats);
  }
};

}  // namespace gemmdock::kernels::ladder
