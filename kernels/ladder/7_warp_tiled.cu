// Level 7: each warp takes a square of the block's tile, 64 x 64, instead of a strip of 128 x 16.
//
// A square needs the fewest values for its area: for each k, 128 feed 4096 multiply-adds, where 144 fed 2048. Each
// thread keeps 16 x 8 sums, so fewer of its instructions are reads. That leaves room for only half the warps, too few
// to hide each other's waits, so a warp reads its next values while it multiplies the present ones.
#include "kernels/common/store_sums.cuh"
#include "kernels/common/thread_tile.cuh"
#include "kernels/ladder/copy_ring.cuh"

namespace gemmdock::kernels::ladder {

extern "C" __global__ void __launch_bounds__(kWarpTiled.threads, 1)
    sgemm_warp_tiled(const __grid_constant__ Gemm gemm, const TileGrid grid) {
  using Steps = CopyRing<kWarpTiled, 64, 64, 1, 1>;
  const TileOrigin origin = tile_of_block<kWarpTiled.rows, kWarpTiled.columns>(grid);
  ThreadTile<64, 64, 16, 8, false> tile(threadIdx.x % 32);

  Steps::for_each_slice(gemm, origin, tile, [&](const auto& a, const auto& b, int /*slice*/) {
    tile.add_outer_product(a.values, b.values);
  });
  store_sums(gemm, Steps::warp_origin(origin), tile);
}

}  // namespace gemmdock::kernels::ladder
