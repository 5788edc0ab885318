// Level 5: the next panels are fetched while the present ones are multiplied.
//
// The loads start before the arithmetic and are needed only after it, which hides their latency. They go into a second
// pair of buffers that no thread is reading, so one barrier for each step is enough.
#include "kernels/common/store_sums.cuh"
#include "kernels/common/thread_tile.cuh"
#include "kernels/common/tile_grid.cuh"
#include "kernels/ladder/levels.hpp"
#include "kernels/ladder/panel_loader.cuh"

namespace gemmdock::kernels::ladder {

extern "C" __global__ void __launch_bounds__(kDoubleBuffered.threads, 1)
    sgemm_double_buffered(const __grid_constant__ Gemm gemm, const TileGrid grid) {
  constexpr Level kLevel = kDoubleBuffered;
  using PanelA = Panel<kLevel.rows, kLevel.depth>;
  using PanelB = Panel<kLevel.columns, kLevel.depth>;
  __shared__ __align__(16) float panels_a[2][PanelA::kFloats];
  __shared__ __align__(16) float panels_b[2][PanelB::kFloats];

  const TileOrigin origin = tile_of_block<kLevel.rows, kLevel.columns>(grid);
  PanelLoader<PanelA, kLevel.threads> loader_a(gemm.a, origin.batch, origin.row, gemm.m);
  PanelLoader<PanelB, kLevel.threads> loader_b(gemm.b, origin.batch, origin.column, gemm.n);
  ThreadTile<kLevel.rows, kLevel.columns, 8, 8> tile(threadIdx.x);

  loader_a.fetch(gemm.k);
  loader_b.fetch(gemm.k);
  int buffer = 0;
  for (int64_t k_left = gemm.k; k_left > 0; k_left -= kLevel.depth, buffer ^= 1) {
    loader_a.put(panels_a[buffer]);
    loader_b.put(panels_b[buffer]);
    __syncthreads();

    loader_a.fetch(k_left - kLevel.depth);  // Past the end of k these read nothing.
    loader_b.fetch(k_left - kLevel.depth);
    tile.add_panels<PanelA, PanelB>(panels_a[buffer], panels_b[buffer]);
  }
  store_sums(gemm, origin, tile);
}

}  // namespace gemmdock::kernels::ladder
