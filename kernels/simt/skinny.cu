// The skinny kernel, for each shape and each order in which the large operand can be stored; and the matrix-vector
// kernels.
#include "kernels/simt/band_vector.cuh"
#include "kernels/simt/matrix_vector.cuh"
#include "kernels/simt/skinny.cuh"
#include "kernels/simt/split_k_reduction.cuh"
#include "kernels/simt/tile_shapes.hpp"

namespace gemmdock::kernels::simt {

extern "C" __global__ void __launch_bounds__(Tile<kSkinny4>::kThreads, Tile<kSkinny4>::kResidentBlocks)
    sgemm_skinny_4(const __grid_constant__ Gemm gemm, const Schedule schedule) {
  multiply_skinny<Tile<kSkinny4>>(gemm, schedule);
}

extern "C" __global__ void __launch_bounds__(Tile<kSkinny4>::kThreads, Tile<kSkinny4>::kResidentBlocks)
    sgemm_skinny_4_depth_major(const __grid_constant__ Gemm gemm, const Schedule schedule) {
  multiply_skinny<Tile<kSkinny4, PanelOrder::kDepthAdjacent>>(gemm, schedule);
}

extern "C" __global__ void __launch_bounds__(Tile<kSkinny4Tall>::kThreads, Tile<kSkinny4Tall>::kResidentBlocks)
    sgemm_skinny_4_tall(const __grid_constant__ Gemm gemm, const Schedule schedule) {
  multiply_skinny<Tile<kSkinny4Tall>>(gemm, schedule);
}

extern "C" __global__ void __launch_bounds__(Tile<kSkinny4Tall>::kThreads, Tile<kSkinny4Tall>::kResidentBlocks)
    sgemm_skinny_4_tall_depth_major(const __grid_constant__ Gemm gemm, const Schedule schedule) {
  multiply_skinny<Tile<kSkinny4Tall, PanelOrder::kDepthAdjacent>>(gemm, schedule);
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

extern "C" __global__ void __launch_bounds__(VectorTeams::kResidentWarps* kWarpLanes, 1)
    sgemm_matrix_vector(const __grid_constant__ Gemm gemm, const VectorTeams teams) {
  multiply_vector(gemm, teams);
}

extern "C" __global__ void __launch_bounds__(VectorBands::kResidentWarps* kWarpLanes, 1)
    sgemm_band_vector_32(const __grid_constant__ Gemm gemm, const VectorBands bands) {
  multiply_band<32>(gemm, bands);
}

extern "C" __global__ void __launch_bounds__(VectorBands::kResidentWarps* kWarpLanes, 1)
    sgemm_band_vector_64(const __grid_constant__ Gemm gemm, const VectorBands bands) {
  multiply_band<64>(gemm, bands);
}

extern "C" __global__ void __launch_bounds__(VectorBands::kResidentWarps* kWarpLanes, 1)
    sgemm_band_vector_128(const __grid_constant__ Gemm gemm, const VectorBands bands) {
  multiply_band<128>(gemm, bands);
}

}  // namespace gemmdock::kernels::simt
