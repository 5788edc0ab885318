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

extern "C" __global__ void __launch_bounds__(kRegisterBlocked.threads, 1)
    sgemm_register_blocked(const __grid_constant__ Gemm gemm, const TileGrid grid) {
  constexpr Level kLevel = kRegisterBlocked;
  using PanelA = Panel<kLevel.rows, kLevel.depth>;
  using PanelB = Panel<kLevel.columns, kLevel.depth>;
  __shared__ __align__(16) float panel_a[PanelA::kFloats];
  __shared__ __align__(16) float panel_b[PanelB::kFloats];

  const TileOrigin origin = tile_of_block<kLevel.rows, kLevel.columns>(grid);
  PanelLoader<PanelA, kLevel.threads> loader_a(gemm.a, origin.batch, origin.row, gemm.m);
  PanelLoader<PanelB, kLevel.threads> loader_b(gemm.b, origin.batch, origin.column, gemm.n);
  ThreadTile<kLevel.rows, kLevel.columns, 8, 8> tile(threadIdx.x);

  for (int64_t k_left = gemm.k; k_left > 0; k_left -= kLevel.depth) {
    loader_a.fetch(k_left);
    loader_b.fetch(k_left);
    loader_a.put(panel_a);
    loader_b.put(panel_b);
    __syncthreads();

    tile.add_panels<PanelA, PanelB>(panel_a, panel_b);
    __syncthreads();
  }
  store_sums(gemm, origin, tile);
}

}  // namespace gemmdock::kernels::ladder
