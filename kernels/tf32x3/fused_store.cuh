// How a warp of the fused kernel stores its 16 lines of sums.
#pragma once

#include <cstdint>

#include "kernels/common/store_elements.cuh"
#include "kernels/ptx/hopper_cluster.cuh"
#include "kernels/tf32x3/cluster_sums.cuh"
#include "kernels/tf32x3/fused_unit.cuh"
#include "kernels/tf32x3/plain_store.cuh"

namespace gemmdock::kernels::tf32x3 {

// A piece is 16 wide lines x 32 narrow ones. These are the distances of a lane's sums from its first.
__device__ __forceinline__ int wide_offset(int index) { return index / 2 % 2 * 8; }
__device__ __forceinline__ int narrow_offset(int index) { return index / 4 * 8 + index % 2; }

// A bit for each of a lane's sums whose wide line lies `least` or more past its narrow line.
__device__ __forceinline__ uint32_t below_diagonal(int64_t own_wide, int64_t own_narrow, int least) {
  const auto distance = static_cast<int>(max(min(own_wide - own_narrow, int64_t{64}), int64_t{-64}));
  uint32_t bits = 0;
#pragma unroll 1
  for (int i = 0; i < 16; ++i) bits |= distance + wide_offset(i) - narrow_offset(i) >= least ? 1U << i : 0;
  return bits;
}

__device__ __forceinline__ void store_piece(const FusedProblem& problem, int64_t batch, int64_t own_wide,
                                            int64_t own_narrow, float (&piece)[16], uint32_t wanted) {
  const bool mirrors = problem.gemm.is_symmetric != 0;
  if (mirrors) wanted &= below_diagonal(own_wide, own_narrow, 0);
  if (mirrors || problem.b_is_wide == 0) {
    float sums[16];
#pragma unroll
    for (int i = 0; i < 16; ++i) sums[i] = piece[i];
    store_elements(problem.gemm, batch, own_wide, own_narrow, sums, wanted, [](int i) {
      return Offset{wide_offset(i), narrow_offset(i)};
    });
    if (!mirrors) return;
    wanted &= below_diagonal(own_wide, own_narrow, 1);
  }
  store_elements(problem.gemm, batch, own_narrow, own_wide, piece, wanted, [](int i) {
    return Offset{narrow_offset(i), wide_offset(i)};
  });
}

// A long sum would let C leave L2 again.
template <int Narrow>
__device__ __forceinline__ void prefetch_for_store(const FusedProblem& problem, const FusedUnit& unit, int warp) {
  constexpr uint32_t kMostSteps = 32;
  if (unit.steps() > kMostSteps) return;
  const int64_t wide_line = unit.wide_line + 16 * warp;
  if (problem.b_is_wide != 0) {
    prefetch_old_c<Narrow, 16>(problem.gemm, unit.batch, unit.narrow_line, wide_line);
  } else {
    prefetch_old_c<16, Narrow>(problem.gemm, unit.batch, wide_line, unit.narrow_line);
  }
  __syncwarp();
}

// Calls store(piece, index). The loop is rolled to keep the code small. In a cluster, the blocks take the pieces in
// turn, from what all have published.
template <int Count, class Store>
__device__ __forceinline__ void for_each_piece(float (&sums)[Count], const FusedProblem& problem, const FusedUnit& unit,
                                               int warp, const float4* published, Store store) {
  const auto lines = static_cast<uint32_t>(min(narrow_side(problem).lines - unit.narrow_line, int64_t{2 * Count}));
  uint32_t turn = first_turn(problem, unit, warp);
  if (problem.cluster_blocks.value > 1) ptx::cluster_wait();
#pragma unroll 1
  for (uint32_t index = 0; 32 * index < lines; ++index) {
    float piece[16];
#pragma unroll
    for (int i = 0; i < 16; ++i) piece[i] = sums[i];
#pragma unroll
    for (int i = 16; i < Count; ++i) sums[i - 16] = sums[i];
    if (problem.cluster_blocks.value > 1) {
      if (index != turn) continue;
      turn += problem.cluster_blocks.value;
      add_published_piece(piece, published + index * 4 * 32, problem.cluster_blocks.value);
    }
    store(piece, index);
  }
}

template <int Count>
__device__ __forceinline__ void store_pieces(float (&sums)[Count], const FusedProblem& problem, const FusedUnit& unit,
                                             int warp, const float4* published) {
  const uint32_t lane = ptx::lane_number();
  const int64_t own_wide = unit.wide_line + 16 * warp + lane / 4;
  const int64_t wide_left = wide_side(problem).lines - own_wide;
  const uint32_t wanted_by_wide = (wide_left > 0 ? 0x3333 : 0) | (wide_left > 8 ? 0xCCCC : 0);
  const int64_t batch = int64_t{unit.batch} * problem.partials.value + unit.partial;
  const int64_t end_narrow = narrow_side(problem).lines;
  for_each_piece(sums, problem, unit, warp, published, [&](float(&piece)[16], uint32_t index) {
    const int64_t narrow_line = unit.narrow_line + 32 * index;
    const int64_t own_narrow = narrow_line + lane % 4 * 2;
    uint32_t wanted = wanted_by_wide;
    if (narrow_line + 32 > end_narrow) {
      const auto left = static_cast<int>(end_narrow - own_narrow);
#pragma unroll
      for (int i = 0; i < 8; ++i) wanted &= i / 2 * 8 + i % 2 < left ? ~0U : ~(5U << (i / 2 * 4 + i % 2));
    }
    store_piece(problem, batch, own_wide, own_narrow, piece, wanted);
  });
}

// In a cluster, each way works out its addresses before it waits for the other blocks.
template <int Count>
__device__ __forceinline__ void store_unit(float (&sums)[Count], const FusedProblem& problem, const FusedUnit& unit,
                                           int warp, const float4* published) {
  const int64_t wide_line = unit.wide_line + 16 * warp;
  const uint32_t blocks = problem.cluster_blocks.value;
  if (wide_line >= wide_side(problem).lines || (unit.idle_warps >> warp & 1) != 0) {
    if (blocks > 1) ptx::cluster_wait();
  } else if (ptx::placed_last(problem.is_plain == 0)) {
    store_pieces(sums, problem, unit, warp, published);
  } else if (ptx::placed_last(problem.b_is_wide != 0)) {
    for_each_piece(sums, problem, unit, warp, published, TransposedPlainStore(problem, unit, wide_line));
  } else if (const PlainStore store(problem, unit, wide_line, 2 * Count); ptx::placed_last(blocks > 1)) {
    const uint32_t first = first_turn(problem, unit, warp);
    ptx::cluster_wait();
    if (blocks == 2) {
      add_and_store_quarters<2>(store, published, first, 2);
    } else if (blocks <= 4) {
      add_and_store_quarters<4>(store, published, first, blocks);
    } else {
      add_and_store_quarters<8>(store, published, first, blocks);
    }
  } else {
#pragma unroll
    for (int index = 0; index < Count / 16; ++index) {
      if (store.has_quarter(4 * index)) store.store_piece(&sums[16 * index], index);
    }
  }
}

}  // namespace gemmdock::kernels::tf32x3
