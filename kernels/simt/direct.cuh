// The kernel with the lowest latency: each element of C is one dot product, which a team of threads reads straight from
// global memory with all its loads in flight at once. Nothing is reused but through the caches, so it suits problems
// with little work, few elements, or very small matrices in a batch. It has no limit on any size.
#pragma once

#include <cstdint>

#include "kernels/common/epilogue.cuh"
#include "kernels/ptx/dependent_launch.cuh"
#include "kernels/simt/lane_sum.cuh"
#include "kernels/simt/small_shape.hpp"
#include "kernels/simt/tile_shape.hpp"

namespace gemmdock::kernels::simt {

// One lane's share of a dot product, as a two-level sum: `terms` products, with these steps between them.
__device__ __forceinline__ float strided_dot(const float* a, int64_t step_a, const float* b, int64_t step_b,
                                             int64_t terms) {
  float total = 0;
#pragma unroll 1
  for (; terms > 0; terms -= kRunTerms) {
    float sum = 0;
#pragma unroll 1
    for (int left = min(terms, int64_t{kRunTerms}); left > 0; left -= kLoadsInFlight) {
      float values_a[kLoadsInFlight];
      float values_b[kLoadsInFlight];
#pragma unroll
      for (int index = 0; index < kLoadsInFlight; ++index, a += step_a, b += step_b) {
        values_a[index] = index < left ? *a : 0.0F;
        values_b[index] = index < left ? *b : 0.0F;
      }
#pragma unroll
      for (int index = 0; index < kLoadsInFlight; ++index) sum = fmaf(values_a[index], values_b[index], sum);
    }
    total += sum;
  }
  return total;
}

// The first lane of each team gets its sum. The whole block must call this.
__device__ __forceinline__ float team_sum(float value, int lanes) {
  __shared__ float warp_sums[kMostTeamThreads / kWarpLanes];
  value = lane_sum(value, lanes);
  if (lanes <= kWarpLanes) return value;

  const int warp = threadIdx.x / kWarpLanes;
  const int lane = threadIdx.x % kWarpLanes;
  const int team_warps = lanes / kWarpLanes;
  if (lane == 0) warp_sums[warp] = value;
  __syncthreads();
  value = warp_sums[(warp & -team_warps) + (lane & (team_warps - 1))];
  __syncthreads();
  return lane_sum(value, team_warps);
}

__device__ __forceinline__ void multiply_direct(const Gemm& gemm, const Teams& teams) {
  const int lanes = 1 << teams.lane_bits;
  const int lane = threadIdx.x & (lanes - 1);
  const uint64_t block_teams = blockDim.x >> teams.lane_bits;
  const uint64_t elements = gemm.m * gemm.n * gemm.batch;

#pragma unroll 1
  for (uint64_t first = blockIdx.x * block_teams; first < elements; first += gridDim.x * block_teams) {
    // Schedule.
    const uint64_t element = first + (threadIdx.x >> teams.lane_bits);
    const uint64_t column_of_batch = element / gemm.m;
    const int64_t batch = column_of_batch / gemm.n;
    const int64_t row = element - column_of_batch * gemm.m;
    const int64_t column = column_of_batch - batch * gemm.n;
    const bool inside = element < elements;
    ptx::wait_for_prior_grids();

    // Multiply.
    float sum = 0;
    if (inside) {
      sum = strided_dot(matrix_of(gemm.a, batch) + row * gemm.a.line_stride + lane * gemm.a.depth_stride,
                        gemm.a.depth_stride << teams.lane_bits,
                        matrix_of(gemm.b, batch) + column * gemm.b.line_stride + lane * gemm.b.depth_stride,
                        gemm.b.depth_stride << teams.lane_bits, (gemm.k - lane + lanes - 1) >> teams.lane_bits);
    }

    // Add and store.
    sum = team_sum(sum, lanes);
    if (inside && lane == 0) Epilogue(gemm, batch).store_inside(row, column, sum);
  }
}

}  // namespace gemmdock::kernels::simt
