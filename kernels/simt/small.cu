// The kernels for small matrices.
#include "kernels/simt/direct.cuh"
#include "kernels/simt/warp_tile.cuh"

namespace gemmdock::kernels::simt {

extern "C" __global__ void __launch_bounds__(kMostTeamThreads)
    sgemm_direct(const __grid_constant__ Gemm gemm, const Teams teams) {
  multiply_direct(gemm, teams);
}

extern "C" __global__ void __launch_bounds__(kWarpTileThreads)
    sgemm_warp_tiles_16(const __grid_constant__ Gemm gemm, const TileGrid grid) {
  multiply_warp_tiles<16>(gemm, grid);
}

extern "C" __global__ void __launch_bounds__(kWarpTileThreads)
    sgemm_warp_tiles_32(const __grid_constant__ Gemm gemm, const TileGrid grid) {
  multiply_warp_tiles<32>(gemm, grid);
}

}  // namespace gemmdock::kernels::simt
