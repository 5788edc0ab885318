// One unit of the fused kernel: where it lies, and which operand is which.
#pragma once

#include <cstdint>

#include "kernels/common/tile_grid.cuh"
#include "kernels/ptx/hopper_tensor_copy.cuh"
#include "kernels/tf32x3/fused_arguments.hpp"

namespace gemmdock::kernels::tf32x3 {

struct FusedUnit {
  uint32_t batch, partial;
  int64_t wide_line, narrow_line, depth, end_depth;
  uint32_t idle_warps = 0;  // A bit for each multiplying warp whose sums are not wanted.
  uint32_t rank = 0;        // In its cluster.

  __device__ __forceinline__ static FusedUnit at(const FusedProblem& problem, int wide_lines, int narrow_lines,
                                                 uint32_t index) {
    FusedUnit unit{};
    const auto take_digit = [&](const Divisor& base) {
      uint32_t digit = index;
      index = divide(digit, base);
      return digit;
    };
    unit.rank = take_digit(problem.cluster_blocks);
    const TileOrigin origin = tile_at<1, 1>(problem.first_tile + index, problem.grid);
    auto row = static_cast<uint32_t>(origin.row), column = static_cast<uint32_t>(origin.column);
    if (const uint32_t side = problem.triangle_tiles; side != 0) {
      // The triangle's right half lies turned round above its left, as in LAPACK's rectangular full packed format.
      const uint32_t is_even = 1 - side % 2;
      const bool is_turned = row < column + is_even;
      row = is_turned ? side - 1 - row : row - is_even;
      if (is_turned) column = side - is_even - column;
    }
    unit.wide_line = int64_t{row} * wide_lines, unit.narrow_line = int64_t{column} * narrow_lines;
    index = static_cast<uint32_t>(origin.batch);
    unit.partial = take_digit(problem.partials);
    unit.batch = index;
    unit.depth = (unit.partial + unit.rank) * problem.slice_depth;
    unit.end_depth = min(unit.depth + problem.slice_depth, problem.gemm.k);
    return unit;
  }

  [[nodiscard]] __device__ __forceinline__ uint32_t steps() const {
    return static_cast<uint32_t>((end_depth - depth + kFusedDepth - 1) / kFusedDepth);
  }
};

struct TensorMaps {
  const ptx::TensorMap *wide, *narrow, *c = nullptr;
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

}  // namespace gemmdock::kernels::tf32x3
