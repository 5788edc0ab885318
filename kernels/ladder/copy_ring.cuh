// Level 6's ring of stages, as each warp sees it, for levels 7 to 9.
#pragma once

#include "kernels/common/panel_copier.cuh"
#include "kernels/common/tile_grid.cuh"
#include "kernels/ladder/levels.hpp"
#include "kernels/ptx/async_copy.cuh"
#include "kernels/ptx/shared_memory.cuh"

namespace gemmdock::kernels::ladder {

// The block's tile is cut into one for each warp, which takes each stage in slices of `SliceDepth` values of k.
// The copies for a stage start in `Parts` turns, so that they do not hold up the reads of shared memory for long.
template <const Level& Shape, int WarpRows, int WarpColumns, int SliceDepth, int Parts>
class CopyRing {
 public:
  using PanelA = Panel<Shape.rows, Shape.depth>;
  using PanelB = Panel<Shape.columns, Shape.depth>;
  static constexpr int kSlices = Shape.depth / SliceDepth;

  __device__ __forceinline__ static int warp_row() { return threadIdx.x / 32 % kWarpsDown * WarpRows; }
  __device__ __forceinline__ static int warp_column() { return threadIdx.x / 32 / kWarpsDown * WarpColumns; }
  __device__ __forceinline__ static TileOrigin warp_origin(const TileOrigin& block) {
    return {block.batch, block.row + warp_row(), block.column + warp_column()};
  }

  // Calls multiply(a, b, slice) with this lane's fragments of each slice, while those of the next are being read.
  template <class Tile, class Multiply>
  __device__ __forceinline__ static void for_each_slice(const Gemm& gemm, const TileOrigin& origin, const Tile& tile,
                                                        Multiply multiply) {
    const auto depth = static_cast<int>(gemm.k);
    const Strip rows{origin.batch, origin.row, 0, extent_inside<PanelA::kLines>(origin.row, gemm.m), depth};
    const Strip columns{origin.batch, origin.column, 0, extent_inside<PanelB::kLines>(origin.column, gemm.n), depth};
    PanelCopier<PartA, kThreads> copier_a(gemm.a, rows, threadIdx.x);
    PanelCopier<PartB, kThreads> copier_b(gemm.b, columns, threadIdx.x);
#pragma unroll 1
    for (int part = 0; part < (kCopyStages - 1) * Parts; ++part) {
      copier_a.copy_next(panel_a(part / Parts) + part % Parts * PartA::kFloats);
      copier_b.copy_next(panel_b(part / Parts) + part % Parts * PartB::kFloats);
      if (part % Parts == Parts - 1) ptx::commit_copies();
    }

    typename Tile::FragmentA a[2];
    typename Tile::FragmentB b[2];
    int stage = 0;
    int free_stage = kCopyStages - 1;
    const auto read = [&](int slice) {
      const int first = slice * SliceDepth;
      a[slice % 2].load(panel_a(stage) + first * PanelA::kDepthStride + warp_row(), tile.row_position);
      b[slice % 2].load(panel_b(stage) + first * PanelB::kDepthStride + warp_column(), tile.column_position);
    };
    ptx::wait_for_copies<kCopyStages - 2>();
    __syncthreads();
    read(0);
#pragma unroll 1
    for (int done = 0; done < depth; done += PanelA::kDepth) {
#pragma unroll
      for (int slice = 0; slice < kSlices; ++slice) {
        constexpr int kTurn = kSlices / Parts;
        if (slice % kTurn == 0) copier_a.copy_next(panel_a(free_stage) + slice / kTurn * PartA::kFloats);
        if (slice % kTurn == kTurn / 4) copier_b.copy_next(panel_b(free_stage) + slice / kTurn * PartB::kFloats);
        if (slice == kSlices - 1) {  // The last slice is in registers, and its work hides the next stage's first reads.
          ptx::commit_copies();
          ptx::wait_for_copies<kCopyStages - 2>();
          __syncthreads();
          free_stage = stage;
          stage = stage == kCopyStages - 1 ? 0 : stage + 1;
        }
        read((slice + 1) % kSlices);
        multiply(a[slice % 2], b[slice % 2], slice);
      }
    }
    ptx::wait_for_copies<0>();
  }

 private:
  using PartA = Panel<Shape.rows, Shape.depth / Parts>;
  using PartB = Panel<Shape.columns, Shape.depth / Parts>;
  static constexpr int kThreads = Shape.threads;
  static constexpr int kWarpsDown = PanelA::kLines / WarpRows;
  static_assert(kWarpsDown * (PanelB::kLines / WarpColumns) * 32 == kThreads, "the warps cover the block's tile");
  static_assert(kSlices % 2 == 0, "two sets of fragments take turns, and each stage starts with the first");

  __device__ __forceinline__ static float* panel_a(int stage) {
    return ptx::dynamic_shared_floats() + stage * (PanelA::kFloats + PanelB::kFloats);
  }
  __device__ __forceinline__ static float* panel_b(int stage) { return panel_a(stage) + PanelA::kFloats; }
};

}  // namespace gemmdock::kernels::ladder
