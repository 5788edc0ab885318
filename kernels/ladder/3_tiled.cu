// Level 3: the block copies a panel of A and one of B into shared memory, and all its threads multiply from there.
//
// Each value now comes from global memory once for the block instead of once for each of 32 threads, and the copy is
// coalesced under every transpose. Every multiply-add still needs two values from shared memory.
#include "kernels/common/epilogue.cuh"
#include "kernels/common/tile_grid.cuh"
#include "kernels/ladder/levels.hpp"
#include "kernels/ladder/panel_loader.cuh"

namespace gemmdock::kernels::ladder {

extern "C" __global__ void __launch_bounds__(kTiled.threads)
    sgemm_tiled(const __grid_constant__ Gemm gemm, const TileGrid grid) {
  // All lanes of a warp read the same column of B. With adjacent depth, one read brings them four values.
  using PanelA = Panel<kTiled.rows, kTiled.depth>;
  using PanelB = Panel<kTiled.columns, kTiled.depth, PanelOrder::kDepthAdjacent>;
  __shared__ __align__(16) float panel_a[PanelA::kFloats];
  __shared__ __align__(16) float panel_b[PanelB::kFloats];

  const TileOrigin origin = tile_of_block<kTiled.rows, kTiled.columns>(grid);
  const int row = threadIdx.x % kTiled.rows;
  const int column = threadIdx.x / kTiled.rows;
  PanelLoader<PanelA, kTiled.threads> loader_a(gemm.a, origin.batch, origin.row, gemm.m);
  PanelLoader<PanelB, kTiled.threads> loader_b(gemm.b, origin.batch, origin.column, gemm.n);

  float sum = 0;
  for (int64_t k_left = gemm.k; k_left > 0; k_left -= kTiled.depth) {
    loader_a.fetch(k_left);
    loader_b.fetch(k_left);
    loader_a.put(panel_a);
    loader_b.put(panel_b);
    __syncthreads();  // The panels are whole.

#pragma unroll
    for (int depth = 0; depth < kTiled.depth; ++depth) {
      sum = fmaf(panel_a[depth * PanelA::kDepthStride + row], panel_b[column * PanelB::kLineStride + depth], sum);
    }
    __syncthreads();  // No thread still reads them.
  }
  Epilogue(gemm, origin.batch).store(origin.row + row, origin.column + column, sum);
}

}  // namespace gemmdock::kernels::ladder
