// Copies operands that TMA cannot read, where they are used often enough to repay it.
#pragma once

#include <cstdint>

#include "kernels/common/matrix.cuh"
#include "kernels/common/tile_grid.cuh"
#include "kernels/ptx/dependent_launch.cuh"
#include "kernels/tf32x3/fused_arguments.hpp"

namespace gemmdock::kernels::tf32x3 {

// A thread takes one vector, of A's and then of B's.
// NOLINTNEXTLINE(misc-definitions-in-headers): each plugin is one unit, and needs this kernel among its own.
extern "C" __global__ __launch_bounds__(kAligningThreads) void fused_align(const __grid_constant__ Gemm gemm,
                                                                           const __grid_constant__ AlignedCopy a,
                                                                           const __grid_constant__ AlignedCopy b) {
  if (is_called_off(gemm)) return;
  uint32_t vector = blockIdx.x * kAligningThreads + threadIdx.x;
  const AlignedCopy& copy = vector < a.vectors ? a : b;
  if (vector >= a.vectors) vector -= a.vectors;
  ptx::wait_for_prior_grids();
  if (vector >= copy.vectors) return;
  uint32_t run = divide(vector, copy.run_vectors);
  float* const target = copy.to + (run * copy.pitch + 4 * vector);
  const uint32_t matrix = divide(run, copy.matrix_runs);
  const float* const source = matrix_of(copy.from, matrix) + run * max(copy.from.line_stride, copy.from.depth_stride);
  const auto value = [&](uint32_t i) { return 4 * vector + i < copy.length ? source[4 * vector + i] : 0.0F; };
  *reinterpret_cast<float4*>(target) = {value(0), value(1), value(2), value(3)};
}

}  // namespace gemmdock::kernels::tf32x3
