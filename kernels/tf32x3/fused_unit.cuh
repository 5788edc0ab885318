// One unit of the fused kernel: where it lies, its full-range path, and its store.
#pragma once

#include <cstdint>

#include "kernels/common/raw_tile.cuh"
#include "kernels/common/store_elements.cuh"
#include "kernels/ptx/hopper_cluster.cuh"
#include "kernels/ptx/shared_memory.cuh"
#include "kernels/ptx/warp_mma.cuh"
#include "kernels/tf32x3/fused_arguments.hpp"

namespace gemmdock::kernels::tf32x3 {

struct FusedUnit {
  uint32_t batch, part;
  int64_t wide_line, narrow_line, depth, end_depth;

  __device__ __forceinline__ FusedUnit(const FusedProblem& problem, int wide_lines, int narrow_lines, uint32_t index) {
    const uint32_t rank = index % problem.cluster_blocks;
    index /= problem.cluster_blocks;
    narrow_line = int64_t{index % problem.narrow_tiles} * narrow_lines;
    index /= problem.narrow_tiles;
    wide_line = int64_t{index % problem.wide_tiles} * wide_lines;
    index /= problem.wide_tiles;
    part = index % problem.parts;
    batch = index / problem.parts;
    depth = (part + rank) * problem.slice_depth;
    end_depth = min(depth + problem.slice_depth, problem.gemm.k);
  }

  [[nodiscard]] __device__ __forceinline__ uint32_t steps() const {
    return static_cast<uint32_t>((end_depth - depth + kFusedDepth - 1) / kFusedDepth);
  }
};

struct Side {
  const Input& input;
  int64_t lines;
};

__device__ __forceinline__ Side wide_side(const FusedProblem& problem) {
  return {problem.b_is_wide != 0 ? problem.gemm.b : problem.gemm.a,
          problem.b_is_wide != 0 ? problem.gemm.n : problem.gemm.m};
}

__device__ __forceinline__ Side narrow_side(const FusedProblem& problem) {
  return {problem.b_is_wide != 0 ? problem.gemm.a : problem.gemm.b,
          problem.b_is_wide != 0 ? problem.gemm.m : problem.gemm.n};
}

// The full-range path: a warp's 16 x 32 sums from the original operands, on the FP64 tensor cores.
__device__ __forceinline__ void recompute_piece(float (&sums)[16], const FusedProblem& problem, const FusedUnit& unit,
                                                int64_t wide_line, int64_t narrow_line) {
  const Side wide = wide_side(problem);
  const Side narrow = narrow_side(problem);
  const int g = threadIdx.x % 32 / 4;
  const int t = threadIdx.x % 4;
  const float* wide_matrix = matrix_of(wide.input, unit.batch);
  const float* narrow_matrix = matrix_of(narrow.input, unit.batch);
  const auto load = [&](const Side& side, const float* matrix, int64_t line, int64_t depth) -> double {
    const bool inside = line < side.lines && depth < unit.end_depth;
    return inside ? __ldg(matrix + line * side.input.line_stride + depth * side.input.depth_stride) : 0.0F;
  };
  double exact[4][4] = {};
#pragma unroll 1
  for (int64_t first = unit.depth; first < unit.end_depth; first += 8) {
    double a[4];
    double b[4][2];
#pragma unroll
    for (int i = 0; i < 4; ++i) a[i] = load(wide, wide_matrix, wide_line + i % 2 * 8 + g, first + i / 2 * 4 + t);
#pragma unroll
    for (int i = 0; i < 8; ++i) {
      b[i / 2][i % 2] = load(narrow, narrow_matrix, narrow_line + i / 2 * 8 + g, first + i % 2 * 4 + t);
    }
#pragma unroll
    for (int j = 0; j < 4; ++j) ptx::warp_multiply_fp64(exact[j], a, b[j]);
  }
#pragma unroll
  for (int i = 0; i < 16; ++i) sums[i] = static_cast<float>(exact[i / 4][i % 4]);

  if (problem.recomputed != nullptr && threadIdx.x % 32 == 0) {
    const auto elements =
        static_cast<uint32_t>(min(wide.lines - wide_line, int64_t{16}) * min(narrow.lines - narrow_line, int64_t{32}));
    atomicAdd(problem.recomputed, (elements + unit.part) / problem.parts);  // Each part counts for its share.
  }
}

// The sums of a cluster's slices meet in shared memory, as [warp][piece][quarter][lane].
template <int Count>
__device__ __forceinline__ void publish_sums(const float (&sums)[Count], float4* own) {
#pragma unroll
  for (int i = 0; i < Count; i += 4) own[i / 4 * 32] = {sums[i], sums[i + 1], sums[i + 2], sums[i + 3]};
  ptx::cluster_arrive();
  ptx::cluster_wait();
}

__device__ __forceinline__ void add_published_piece(float (&piece)[16], const float4* own, uint32_t blocks) {
#pragma unroll
  // NOLINTNEXTLINE(modernize-loop-convert): nvcc may not unroll a range loop.
  for (int i = 0; i < 16; ++i) piece[i] = 0;
#pragma unroll 2
  for (uint32_t rank = 0; rank < blocks; ++rank) {
    const float* slice = ptx::in_cluster_block(reinterpret_cast<const float*>(own), static_cast<int>(rank));
#pragma unroll
    for (int i = 0; i < 16; i += 4) {
      const float4 four = reinterpret_cast<const float4*>(slice)[i / 4 * 32];
      piece[i] += four.x, piece[i + 1] += four.y, piece[i + 2] += four.z, piece[i + 3] += four.w;
    }
  }
}

// Guards and stores a warp's 16 lines of sums, 32 narrow lines at a time. The loop is rolled to keep the code small.
// In a cluster, the blocks take the pieces in turn, from what all have published.
template <int Count>
__device__ __forceinline__ void finish_unit(float (&sums)[Count], float unscale, const FusedProblem& problem,
                                            const FusedUnit& unit, int warp, const float4* published) {
  const int64_t wide_line = unit.wide_line + 16 * warp;
  if (wide_line >= wide_side(problem).lines) return;
  const int64_t own_wide = wide_line + threadIdx.x % 32 / 4;
  const int64_t wide_left = wide_side(problem).lines - own_wide;
  const uint32_t wanted_by_wide = (wide_left > 0 ? 0x3333 : 0) | (wide_left > 8 ? 0xCCCC : 0);
  const int64_t batch = int64_t{unit.batch} * problem.parts + unit.part;
  const int64_t end_narrow = min(unit.narrow_line + 2 * Count, narrow_side(problem).lines);

#pragma unroll 1
  for (int64_t narrow_line = unit.narrow_line; narrow_line < end_narrow; narrow_line += 32) {
    float piece[16];
#pragma unroll
    for (int i = 0; i < 16; ++i) piece[i] = sums[i];
#pragma unroll
    for (int i = 16; i < Count; ++i) sums[i - 16] = sums[i];
    if (problem.cluster_blocks > 1) {
      const auto index = static_cast<uint32_t>(narrow_line - unit.narrow_line) / 32;
      if ((warp + index) % problem.cluster_blocks != blockIdx.x % problem.cluster_blocks) continue;
      add_published_piece(piece, published + index * 4 * 32, problem.cluster_blocks);
    }
    float poison = 0;
#pragma unroll
    // NOLINTNEXTLINE(modernize-loop-convert): nvcc may not unroll a range loop.
    for (int i = 0; i < 16; ++i) {
      poison = fmaf(piece[i], 0.0F, poison);
      piece[i] *= unscale;
    }
    if (__any_sync(~0U, isnan(poison))) recompute_piece(piece, problem, unit, wide_line, narrow_line);

    const int64_t own_narrow = narrow_line + threadIdx.x % 4 * 2;
    uint32_t wanted = wanted_by_wide;
    if (narrow_line + 32 > end_narrow) {
      const auto left = static_cast<int>(end_narrow - own_narrow);
#pragma unroll
      for (int i = 0; i < 8; ++i) wanted &= i / 2 * 8 + i % 2 < left ? ~0U : ~(5U << (i / 2 * 4 + i % 2));
    }
    if (problem.b_is_wide != 0) {
      store_elements(problem.gemm, batch, own_narrow, own_wide, piece, wanted, [](int i) {
        return Offset{i / 4 * 8 + i % 2, i / 2 % 2 * 8};
      });
    } else {
      store_elements(problem.gemm, batch, own_wide, own_narrow, piece, wanted, [](int i) {
        return Offset{i / 2 % 2 * 8, i / 4 * 8 + i % 2};
      });
    }
  }
}

}  // namespace gemmdock::kernels::tf32x3
