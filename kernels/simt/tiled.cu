// The tiled kernel, once for each shape.
#include "kernels/simt/split_k_reduction.cuh"
#include "kernels/simt/tile_shapes.hpp"
#include "kernels/simt/tiled.cuh"

namespace gemmdock::kernels::simt {

extern "C" __global__ void __launch_bounds__(Tile<kTile128x128Strict>::kThreads,
                                             Tile<kTile128x128Strict>::kResidentBlocks)
    sgemm_tile_128x128_strict(const __grid_constant__ Gemm gemm, const Schedule schedule) {
  multiply_tiled<Tile<kTile128x128Strict>>(gemm, schedule);
}

extern "C" __global__ void __launch_bounds__(Tile<kTile128x128>::kThreads, Tile<kTile128x128>::kResidentBlocks)
    sgemm_tile_128x128(const __grid_constant__ Gemm gemm, const Schedule schedule) {
  multiply_tiled<Tile<kTile128x128>>(gemm, schedule);
}

extern "C" __global__ void __launch_bounds__(Tile<kTile128x64>::kThreads, Tile<kTile128x64>::kResidentBlocks)
    sgemm_tile_128x64(const __grid_constant__ Gemm gemm, const Schedule schedule) {
  multiply_tiled<Tile<kTile128x64>>(gemm, schedule);
}

extern "C" __global__ void __launch_bounds__(Tile<kTile64x64>::kThreads, Tile<kTile64x64>::kResidentBlocks)
    sgemm_tile_64x64(const __grid_constant__ Gemm gemm, const Schedule schedule) {
  multiply_tiled<Tile<kTile64x64>>(gemm, schedule);
}

extern "C" __global__ void __launch_bounds__(Tile<kTile64x32>::kThreads, Tile<kTile64x32>::kResidentBlocks)
    sgemm_tile_64x32(const __grid_constant__ Gemm gemm, const Schedule schedule) {
  multiply_tiled<Tile<kTile64x32>>(gemm, schedule);
}

extern "C" __global__ void __launch_bounds__(Tile<kTile32x32>::kThreads, Tile<kTile32x32>::kResidentBlocks)
    sgemm_tile_32x32(const __grid_constant__ Gemm gemm, const Schedule schedule) {
  multiply_tiled<Tile<kTile32x32>>(gemm, schedule);
}

extern "C" __global__ void __launch_bounds__(Tile<kTile32x32Deep>::kThreads, Tile<kTile32x32Deep>::kResidentBlocks)
    sgemm_tile_32x32_deep(const __grid_constant__ Gemm gemm, const Schedule schedule) {
  multiply_tiled<Tile<kTile32x32Deep>>(gemm, schedule);
}

extern "C" __global__ void __launch_bounds__(Tile<kTile16x16>::kThreads, Tile<kTile16x16>::kResidentBlocks)
    sgemm_tile_16x16(const __grid_constant__ Gemm gemm, const Schedule schedule) {
  multiply_tiled<Tile<kTile16x16>>(gemm, schedule);
}

extern "C" __global__ void __launch_bounds__(Tile<kShallow64x64>::kThreads, Tile<kShallow64x64>::kResidentBlocks)
    sgemm_shallow_64x64(const __grid_constant__ Gemm gemm, const Schedule schedule) {
  multiply_tiled<Tile<kShallow64x64>>(gemm, schedule);
}

extern "C" __global__ void __launch_bounds__(Tile<kShallow128x64>::kThreads, Tile<kShallow128x64>::kResidentBlocks)
    sgemm_shallow_128x64(const __grid_constant__ Gemm gemm, const Schedule schedule) {
  multiply_tiled<Tile<kShallow128x64>>(gemm, schedule);
}

}  // namespace gemmdock::kernels::simt
