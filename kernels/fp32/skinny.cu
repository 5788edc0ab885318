// The skinny kernel, for each shape and each order in which the large operand can be stored.
#include "kernels/fp32/add_parts.cuh"
#include "kernels/fp32/skinny.cuh"
#include "kernels/fp32/tile_shapes.hpp"

namespace gemmdock::kernels::fp32 {

extern "C" __global__ void __launch_bounds__(Tile<kSkinny4>::kThreads, Tile<kSkinny4>::kResidentBlocks)
    sgemm_skinny_4(const __grid_constant__ Gemm gemm, const Schedule schedule) {
  multiply_skinny<Tile<kSkinny4>>(gemm, schedule);
}

extern "C" __global__ void __launch_bounds__(Tile<kSkinny4>::kThreads, Tile<kSkinny4>::kResidentBlocks)
    sgemm_skinny_4_depth_major(const __grid_constant__ Gemm gemm, const Schedule schedule) {
  multiply_skinny<Tile<kSkinny4, PanelOrder::kDepthAdjacent>>(gemm, schedule);
}

extern "C" __global__ void __launch_bounds__(Tile<kSkinny8>::kThreads, Tile<kSkinny8>::kResidentBlocks)
    sgemm_skinny_8(const __grid_constant__ Gemm gemm, const Schedule schedule) {
  multiply_skinny<Tile<kSkinny8>>(gemm, schedule);
}

extern "C" __global__ void __launch_bounds__(Tile<kSkinny8>::kThreads, Tile<kSkinny8>::kResidentBlocks)
    sgemm_skinny_8_depth_major(const __grid_constant__ Gemm gemm, const Schedule schedule) {
  multiply_skinny<Tile<kSkinny8, PanelOrder::kDepthAdjacent>>(gemm, schedule);
}

extern "C" __global__ void __launch_bounds__(Tile<kSkinny16>::kThreads, Tile<kSkinny16>::kResidentBlocks)
    sgemm_skinny_16(const __grid_constant__ Gemm gemm, const Schedule schedule) {
  multiply_skinny<Tile<kSkinny16>>(gemm, schedule);
}

extern "C" __global__ void __launch_bounds__(Tile<kSkinny16>::kThreads, Tile<kSkinny16>::kResidentBlocks)
    sgemm_skinny_16_depth_major(const __grid_constant__ Gemm gemm, const Schedule schedule) {
  multiply_skinny<Tile<kSkinny16, PanelOrder::kDepthAdjacent>>(gemm, schedule);
}

extern "C" __global__ void __launch_bounds__(Tile<kSkinny32>::kThreads, Tile<kSkinny32>::kResidentBlocks)
    sgemm_skinny_32(const __grid_constant__ Gemm gemm, const Schedule schedule) {
  multiply_skinny<Tile<kSkinny32>>(gemm, schedule);
}

extern "C" __global__ void __launch_bounds__(Tile<kSkinny32>::kThreads, Tile<kSkinny32>::kResidentBlocks)
    sgemm_skinny_32_depth_major(const __grid_constant__ Gemm gemm, const Schedule schedule) {
  multiply_skinny<Tile<kSkinny32, PanelOrder::kDepthAdjacent>>(gemm, schedule);
}

}  // namespace gemmdock::kernels::fp32
