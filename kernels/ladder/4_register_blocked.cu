// Level 4: each thread keeps 8 x 8 sums in registers.
//
// For each k it reads 8 values of A and 8 of B, in four 16-byte reads, and makes 64 multiply-adds from them. That is
// eight times the arithmetic for each value read, so the FP32 units become the limit rather than shared memory. They
// still stand idle while the block waits for its next panels.
#include "kernels/common/store_sums.cuh"
#include "kernels/common/thread_tile.cuh"
#include "kernels/common/tile_grid.cuh"
#include "kernels/ladder/levels.hpp"
#include "kernels/ladder/panel_loader.cuh"

namespace gemmdock::kernels::ladder {

extern "C" __global__ void __launch_bounds__(kRegisterBlocked.threads, 2)
    sgemm_register_blocked(const __grid_constant__ Gemm gemm) {
  constexpr Level kLevel = kRegisterBlocked;
  using PanelA = Panel<kLevel.rows, kLevel.depth>;
  using PanelB = Panel<kLevel.columns, kLevel.depth>;
  using Sums = ThreadTile<kLevel.rows, kLevel.columns, 8, 8>;
  __shared__ __align__(16) float panel_a[PanelA::kFloats];
  __shared__ __align__(16) float panel_b[PanelB::kFloats];

  const TileOrigin origin = tile_of_block<kLevel.rows, kLevel.columns>(gemm.m, gemm.n);
  PanelLoader<PanelA, kLevel.threads> loader_a(gemm.a, origin.batch, origin.row, gemm.m);
  PanelLoader<PanelB, kLevel.threads> loader_b(gemm.b, origin.batch, origin.column, gemm.n);
  Sums tile(threadIdx.x);

  for (int64_t k_left = gemm.k; k_left > 0; k_left -= kLevel.depth) {
    loader_a.fetch(k_left);
    loader_b.fetch(k_left);
    loader_a.put(panel_a);
    loader_b.put(panel_b);
    __syncthreads();

#pragma unroll 4
    for (int depth = 0; depth < kLevel.depth; ++depth) {
      Sums::FragmentA a;
      Sums::FragmentB b;
      a.load(panel_a + depth * PanelA::kDepthStride, tile.row_position);
      b.load(panel_b + depth * PanelB::kDepthStride, tile.column_position);
      tile.add_outer_product(a.values, b.values);
    }
    __syncthreads();
  }
  store_sums(gemm, origin, tile);
}

}  // namespace gemmdock::kernels::ladder
