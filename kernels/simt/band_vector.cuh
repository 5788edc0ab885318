// A matrix with adjacent lines, times a vector. As in matrix_vector.cuh, the matrix goes straight to the registers.
#pragma once

#include <cstdint>

#include "kernels/common/epilogue.cuh"
#include "kernels/common/tile_grid.cuh"
#include "kernels/ptx/dependent_launch.cuh"
#include "kernels/ptx/shared_memory.cuh"
#include "kernels/simt/lane_sum.cuh"
#include "kernels/simt/matrix_vector.hpp"
#include "kernels/simt/tile_shape.hpp"

namespace gemmdock::kernels::simt {

// Adds one chunk of this lane's lines to `totals`, as one term of a two-level sum. `matrix` is this lane's first
// element, from which the two counts run too. Lane l brings the vector's value l, which spares registers.
template <int LaneLines>
__device__ __forceinline__ void add_band_chunk(const float* matrix, int64_t stride, float own_factor, int lines_left,
                                               int depth_left, float (&totals)[LaneLines]) {
  constexpr int kTerms = kVectorLoads / LaneLines;
  float values[kTerms][LaneLines];
#pragma unroll
  for (int term = 0; term < kTerms; ++term, matrix += stride) {
#pragma unroll
    for (int line = 0; line < LaneLines; ++line) {
      const bool inside = term < depth_left && line * kWarpLanes < lines_left;
      values[term][line] = inside ? in_global_memory(matrix)[line * kWarpLanes] : 0.0F;
    }
  }
  float sums[LaneLines] = {};
#pragma unroll
  for (int term = 0; term < kTerms; ++term) {
    const float factor = __shfl_sync(~0U, own_factor, term);
#pragma unroll
    for (int line = 0; line < LaneLines; ++line) sums[line] = fmaf(values[term][line], factor, sums[line]);
  }
#pragma unroll
  for (int line = 0; line < LaneLines; ++line) totals[line] += sums[line];
}

template <int Lines>
__device__ __forceinline__ void multiply_band(const Gemm& gemm, const VectorBands& bands) {
  constexpr int kLaneLines = Lines / kWarpLanes;
  constexpr int kChunkDepth = kVectorLoads / kLaneLines;

  // Schedule.
  const Input& matrix = bands.transposed ? gemm.b : gemm.a;
  const Input& vector = bands.transposed ? gemm.a : gemm.b;
  const int lane = threadIdx.x % kWarpLanes;
  const int warp = threadIdx.x / kWarpLanes;
  const int warps = blockDim.x / kWarpLanes;
  uint32_t band = blockIdx.x;
  const uint32_t batch = divide(band, bands.matrix_bands);
  const int64_t first_line = int64_t{band} * Lines;
  const int lines = extent_inside<Lines>(first_line, bands.transposed ? gemm.n : gemm.m);
  ptx::wait_for_prior_grids();

  // Multiply.
  float totals[kLaneLines] = {};
  const float* first = matrix_of(matrix, batch) + first_line + lane;
  const float* factors = matrix_of(vector, batch);
#pragma unroll 1
  for (int64_t depth = (blockIdx.y * warps + warp) * kChunkDepth; depth < gemm.k;
       depth += gridDim.y * warps * kChunkDepth) {
    const int depth_left = extent_inside<kChunkDepth>(depth, gemm.k);
    const float own_factor = lane < depth_left ? factors[(depth + lane) * vector.depth_stride] : 0.0F;
    add_band_chunk(first + depth * matrix.depth_stride, matrix.depth_stride, own_factor, lines - lane, depth_left,
                   totals);
  }

  // Add the warps' sums, then the blocks', and store.
  float* const sums = ptx::dynamic_shared_floats();
#pragma unroll
  for (int line = 0; line < kLaneLines; ++line) sums[warp * Lines + line * kWarpLanes + lane] = totals[line];
  __syncthreads();
  const int line = threadIdx.x;
  float sum = 0;
  if (line < lines) {
    for (int other = 0; other < warps; ++other) sum += sums[other * Lines + line];
    sums[line] = sum;
  }
  const bool stores = line < lines && blockIdx.y == 0;
  if (gridDim.y > 1) {
    ptx::sync_cluster_blocks();
    float others[kMostClusterBlocks - 1];
#pragma unroll
    for (uint32_t rank = 1; rank < kMostClusterBlocks; ++rank) {
      others[rank - 1] =
          stores && rank < gridDim.y ? *ptx::in_cluster_block(sums + line, static_cast<int>(rank)) : 0.0F;
    }
#pragma unroll
    for (const float other : others) sum += other;
    ptx::sync_cluster_blocks();  // A block must outlive the reads of its shared memory.
  }
  const int64_t place = first_line + line;
  if (stores) Epilogue(gemm, batch).store(bands.transposed ? 0 : place, bands.transposed ? place : 0, sum);
}

}  // namespace gemmdock::kernels::simt
