// A matrix with adjacent depth, times a vector. No element of the matrix is used twice, so it goes straight to the
// registers, which hold more loads in flight than shared memory does and need no barrier.
#pragma once

#include <cstdint>

#include "kernels/common/epilogue.cuh"
#include "kernels/common/tile_grid.cuh"
#include "kernels/ptx/dependent_launch.cuh"
#include "kernels/simt/lane_sum.cuh"
#include "kernels/simt/matrix_vector.hpp"

namespace gemmdock::kernels::simt {

// Adds one chunk of each line to `totals`, as one term of a two-level sum. The pointers are those of this lane's first
// element, from which `depth_left` counts too.
__device__ __forceinline__ void add_chunk(const float* const (&lines)[VectorTeams::kLines], const float* vector,
                                          int64_t vector_stride, int depth_left, float (&totals)[VectorTeams::kLines]) {
  constexpr int kTerms = VectorTeams::kChunkDepth / kWarpLanes;
  float factors[kTerms];
  float values[VectorTeams::kLines][kTerms];
#pragma unroll
  for (int term = 0; term < kTerms; ++term, vector += kWarpLanes * vector_stride) {
    const bool inside = term * kWarpLanes < depth_left;
    factors[term] = inside ? *in_global_memory(vector) : 0.0F;
#pragma unroll
    for (int line = 0; line < VectorTeams::kLines; ++line) {
      values[line][term] = inside ? in_global_memory(lines[line])[term * kWarpLanes] : 0.0F;
    }
  }
#pragma unroll
  for (int line = 0; line < VectorTeams::kLines; ++line) {
    float sum = 0;
#pragma unroll
    for (int term = 0; term < kTerms; ++term) sum = fmaf(values[line][term], factors[term], sum);
    totals[line] += sum;
  }
}

__device__ __forceinline__ void multiply_vector(const Gemm& gemm, const VectorTeams& teams) {
  constexpr int kLines = VectorTeams::kLines;
  __shared__ float warp_sums[VectorTeams::kResidentWarps][kLines];

  // Schedule.
  const Input& matrix = teams.transposed ? gemm.b : gemm.a;
  const Input& vector = teams.transposed ? gemm.a : gemm.b;
  const int64_t line_count = teams.transposed ? gemm.n : gemm.m;
  const int lane = threadIdx.x % kWarpLanes;
  const int warp = threadIdx.x / kWarpLanes;
  const uint32_t team_warps = teams.team_warps.value;
  uint32_t warp_in_team = warp;
  uint32_t team = blockIdx.x * teams.block_teams + divide(warp_in_team, teams.team_warps);
  const uint32_t batch = divide(team, teams.matrix_teams);
  const int64_t first_line = int64_t{team} * kLines;
  ptx::wait_for_prior_grids();

  // Multiply. Lines past the edge repeat the last one.
  float totals[kLines] = {};
  if (batch < gemm.batch) {
    const float* first = matrix_of(matrix, batch);
    const float* factors = matrix_of(vector, batch);
#pragma unroll 1
    for (int64_t depth = warp_in_team * VectorTeams::kChunkDepth + lane; depth < gemm.k;
         depth += team_warps * VectorTeams::kChunkDepth) {
      const float* lines[kLines];
#pragma unroll
      for (int line = 0; line < kLines; ++line) {
        lines[line] = first + min(first_line + line, line_count - 1) * matrix.line_stride + depth;
      }
      add_chunk(lines, factors + depth * vector.depth_stride, vector.depth_stride,
                extent_inside<VectorTeams::kChunkDepth>(depth, gemm.k), totals);
    }
  }

  // Add and store.
#pragma unroll
  for (int line = 0; line < kLines; ++line) {
    const float sum = lane_sum(totals[line], kWarpLanes);
    if (lane == 0) warp_sums[warp][line] = sum;
  }
  __syncthreads();
  if (batch >= gemm.batch || warp_in_team > 0 || lane >= kLines) return;
  float sum = 0;
  for (uint32_t other = 0; other < team_warps; ++other) sum += warp_sums[warp + other][lane];
  const int64_t line = first_line + lane;
  Epilogue(gemm, batch).store(teams.transposed ? 0 : line, teams.transposed ? line : 0, sum);
}

}  // namespace gemmdock::kernels::simt
