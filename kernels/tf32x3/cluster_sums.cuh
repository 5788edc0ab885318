// How the slices of a cluster meet: each block publishes its sums in shared memory, as [warp][quarter][lane], and the
// blocks take a warp's pieces or their quarters in turn.
#pragma once

#include <cstdint>

#include "kernels/common/tile_grid.cuh"
#include "kernels/ptx/hopper_cluster.cuh"
#include "kernels/ptx/shared_memory.cuh"
#include "kernels/tf32x3/fused_unit.cuh"
#include "kernels/tf32x3/plain_store.cuh"

namespace gemmdock::kernels::tf32x3 {

// Others may read them after ptx::cluster_wait().
template <int Count>
__device__ __forceinline__ void publish_sums(const float (&sums)[Count], float4* own) {
#pragma unroll
  for (int i = 0; i < Count; i += 4) own[i / 4 * 32] = {sums[i], sums[i + 1], sums[i + 2], sums[i + 3]};
  ptx::cluster_arrive();
}

__device__ __forceinline__ uint32_t first_turn(const FusedProblem& problem, const FusedUnit& unit, int warp) {
  uint32_t turn = unit.rank + (problem.cluster_blocks.value - 1) * warp;
  divide(turn, problem.cluster_blocks);
  return ptx::afresh(turn);
}

__device__ __forceinline__ const float4* published_by(const float4* own, uint32_t rank) {
  return reinterpret_cast<const float4*>(
      ptx::in_cluster_block(reinterpret_cast<const float*>(own), static_cast<int>(rank)));
}

__device__ __forceinline__ void add_published_piece(float (&piece)[16], const float4* own, uint32_t blocks) {
#pragma unroll
  // NOLINTNEXTLINE(modernize-loop-convert): nvcc may not unroll a range loop.
  for (int i = 0; i < 16; ++i) piece[i] = 0;
#pragma unroll 4
  for (uint32_t rank = 0; rank < blocks; ++rank) {
#pragma unroll
    for (int i = 0; i < 16; i += 4) {
      const float4 four = published_by(own, rank)[i / 4 * 32];
      piece[i] += four.x, piece[i + 1] += four.y, piece[i + 2] += four.z, piece[i + 3] += four.w;
    }
  }
}

// For more than half of MostBlocks. Eight loads go out together, and quarters spread them over more warps than pieces
// would.
template <int MostBlocks>
__device__ __forceinline__ void add_and_store_quarters(const PlainStore& store, const float4* own, uint32_t first,
                                                       uint32_t blocks) {
  constexpr int kAtOnce = 8 / MostBlocks;
#pragma unroll 1
  for (; store.has_quarter(first); first += kAtOnce * blocks) {
    float4 terms[kAtOnce][MostBlocks] = {};
#pragma unroll
    for (uint32_t rank = 0; rank < MostBlocks; ++rank) {
      const bool exists = rank <= MostBlocks / 2 || rank < blocks;
      const float4* const slice = published_by(own + 32 * first, exists ? rank : 0);
#pragma unroll
      for (uint32_t i = 0; i < kAtOnce; ++i) {
        if (exists && (i == 0 || store.has_quarter(first + i * blocks))) terms[i][rank] = slice[32 * i * blocks];
      }
    }
#pragma unroll
    for (uint32_t i = 0; i < kAtOnce; ++i) {
      float4 sum = terms[i][0];
#pragma unroll
      for (int rank = 1; rank < MostBlocks; ++rank) {
        const float4 term = terms[i][rank];
        sum = {sum.x + term.x, sum.y + term.y, sum.z + term.z, sum.w + term.w};
      }
      store.store_quarter(sum, first + i * blocks);
    }
  }
}

}  // namespace gemmdock::kernels::tf32x3
