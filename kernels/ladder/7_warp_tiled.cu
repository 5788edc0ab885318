// Level 7: each warp takes a square of the block's tile, 64 x 64, instead of a strip of 128 x 16.
//
// A square needs the fewest values of A and B for its area. For each k a warp now reads 128 values for 4096
// multiply-adds, where it read 144 for 2048, and each thread keeps 8 x 16 sums. So fewer instructions are reads, and
// more are multiply-adds. It is also the shape of work that a tensor core takes: one tile for a whole warp.
#include "kernels/common/store_sums.cuh"
#include "kernels/common/thread_tile.cuh"
#include "kernels/ladder/copy_ring.cuh"

namespace gemmdock::kernels::ladder {

extern "C" __global__ void __launch_bounds__(kWarpTiled.threads, 2)
    sgemm_warp_tiled(const __grid_constant__ Gemm gemm, const TileGrid grid) {
  using Steps = CopyRing<kWarpTiled, 64, 64, 1, 1>;
  const TileOrigin origin = tile_of_block<kWarpTiled.rows, kWarpTiled.columns>(grid);
  ThreadTile<64, 64, 8, 16> tile(threadIdx.x % 32);

  Steps::for_each_slice(gemm, origin, tile,
                        [&](const auto& a, const auto& b, int /*slice*/) { tile.add_outer_product(a.values, b.values); });
  store_sums(gemm, Steps::warp_origin(origin), tile);
}

}  // namespace gemmdock::kernels::ladder
