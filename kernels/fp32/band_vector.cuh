// A matrix with adjacent lines, times a vector. As in matrix_vector.cuh, the matrix goes straight to the registers.
#pragma once

#include <cstdint>

#include "kernels/common/epilogue.cuh"
#include "kernels/common/tile_grid.cuh"
#include "kernels/fp32/lane_sum.cuh"
#include "kernels/fp32/matrix_vector.cuh"
#include "kernels/ptx/dependent_launch.cuh"
#include "kernels/ptx/shared_memory.cuh"

namespace gemmdock::kernels::fp32 {

constexpr int kBandLinesPerLane = VectorBands::kLines / kWarpLanes;

// Adds one chunk of this lane's lines to `totals`, as one term of a two-level sum. The pointers are those of its first
// element, from which the two counts run too.
__device__ __forceinline__ void add_band_chunk(const float* matrix, int64_t matrix_stride, const float* vector,
                                               int64_t vector_stride, int lines_left, int depth_left,
                                               float (&totals)[kBandLinesPerLane]) {
  constexpr int kTerms = VectorBands::kChunkDepth;
  float factors[kTerms];
  float values[kBandLinesPerLane][kTerms];
#pragma unroll
  for (int term = 0; term < kTerms; ++term, matrix += matrix_stride, vector += vector_stride) {
    factors[term] = term < depth_left ? *in_global_memory(vector) : 0.0F;
#pragma unroll
    for (int line = 0; line < kBandLinesPerLane; ++line) {
      const bool inside = term < depth_left && line * kWarpLanes < lines_left;
      values[line][term] = inside ? in_global_memory(matrix)[line * kWarpLanes] : 0.0F;
    }
  }
  add_products(values, factors, totals);
}

__device__ __forceinline__ void multiply_band(const Gemm& gemm, const VectorBands& bands) {
  constexpr int kLines = VectorBands::kLines;
  constexpr int kBlockDepth = VectorBands::kBlockWarps * VectorBands::kChunkDepth;

  // Schedule.
  ptx::launch_dependents();
  const Input& matrix = bands.transposed ? gemm.b : gemm.a;
  const Input& vector = bands.transposed ? gemm.a : gemm.b;
  const int lane = threadIdx.x % kWarpLanes;
  const int warp = threadIdx.x / kWarpLanes;
  uint32_t band = blockIdx.x;
  const uint32_t batch = divide(band, bands.matrix_bands);
  const int64_t first_line = int64_t{band} * kLines;
  const int lines = extent_inside<kLines>(first_line, bands.transposed ? gemm.n : gemm.m);
  ptx::wait_for_prior_grids();

  // Multiply.
  float totals[kBandLinesPerLane] = {};
  const float* first = matrix_of(matrix, batch) + first_line + lane;
  const float* factors = matrix_of(vector, batch);
#pragma unroll 1
  for (int64_t depth = blockIdx.y * kBlockDepth + warp * VectorBands::kChunkDepth; depth < gemm.k;
       depth += gridDim.y * kBlockDepth) {
    add_band_chunk(first + depth * matrix.depth_stride, matrix.depth_stride, factors + depth * vector.depth_stride,
                   vector.depth_stride, lines - lane, extent_inside<VectorBands::kChunkDepth>(depth, gemm.k), totals);
  }

  // Add the warps' sums, then the blocks', and store.
  float* const sums = ptx::dynamic_shared_floats();
#pragma unroll
  for (int line = 0; line < kBandLinesPerLane; ++line) sums[warp * kLines + line * kWarpLanes + lane] = totals[line];
  __syncthreads();
  const int line = threadIdx.x;
  float sum = 0;
  if (line < lines) {
    for (int other = 0; other < VectorBands::kBlockWarps; ++other) sum += sums[other * kLines + line];
    sums[line] = sum;
  }
  const bool stores = line < lines && blockIdx.y == 0;
  if (gridDim.y > 1) {
    ptx::sync_cluster_blocks();
    for (int rank = 1; stores && rank < static_cast<int>(gridDim.y); ++rank)
      sum += *ptx::in_cluster_block(sums + line, rank);
    ptx::sync_cluster_blocks();  // A block must outlive the reads of its shared memory.
  }
  const int64_t place = first_line + line;
  if (stores) Epilogue(gemm, batch).store(bands.transposed ? 0 : place, bands.transposed ? place : 0, sum);
}

}  // namespace gemmdock::kernels::fp32
