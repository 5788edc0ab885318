// Writes a PackedNarrow. Unlike the pre-pass of the FP16 split it needs no line whole, so a block takes one tile.
#pragma once

#include <cstdint>

#include "kernels/common/matrix.cuh"
#include "kernels/common/tile_grid.cuh"
#include "kernels/ptx/dependent_launch.cuh"
#include "kernels/tf32x3/fp16_scales.cuh"
#include "kernels/tf32x3/fused_unit.cuh"

namespace gemmdock::kernels::tf32x3 {

// Of which the first `count` lie in the operand, and the rest are zero.
__device__ __forceinline__ void load_eight(float (&values)[8], const float* first, int64_t stride, int64_t count) {
  if (stride == 1 && count >= 8 && is_aligned<4>(first)) {
#pragma unroll
    for (int i = 0; i < 8; i += 4) {
      const float4 four = *reinterpret_cast<const float4*>(first + i);
      values[i] = four.x, values[i + 1] = four.y, values[i + 2] = four.z, values[i + 3] = four.w;
    }
    return;
  }
#pragma unroll
  for (int i = 0; i < 8; ++i) values[i] = i < count ? first[i * stride] : 0.0F;
}

// It is coarse, since a product has more work wherever the scale changes.
__device__ __forceinline__ int shift_of_block(const TileRange& range) {
  constexpr uint32_t kWarps = PackedNarrow::kThreads / 32;
  __shared__ uint32_t largest[kWarps];
  largest[threadIdx.x / 32] = range.largest_in_warp();
  __syncthreads();
  const int shift = shift_for(__reduce_max_sync(~0U, largest[threadIdx.x % kWarps])) & ~3;
  return __syncthreads_or(range.fits(shift) ? 0 : 1) == 0 ? shift : kNoShift;
}

// NOLINTNEXTLINE(misc-definitions-in-headers): each plugin is one unit, and needs this kernel among its own.
extern "C" __global__ __launch_bounds__(PackedNarrow::kThreads,
                                        4) void fused_pack(const __grid_constant__ FusedProblem problem) {
  if (is_called_off(problem.gemm)) return;
  const PackedNarrow& packed = problem.packed;
  const Side side = narrow_side(problem);
  uint32_t step = blockIdx.x;
  uint32_t tile = divide(step, packed.tile_steps);
  const uint32_t matrix = divide(tile, packed.matrix_tiles);
  const uint32_t line = tile * PackedNarrow::kTileLines + threadIdx.x / 4;
  const uint32_t group = threadIdx.x % 4, depth = step * kFusedDepth + 8 * group;
  ptx::wait_for_prior_grids();

  float values[8];
  load_eight(values, matrix_of(side.input, matrix) + line * side.input.line_stride + depth * side.input.depth_stride,
             side.input.depth_stride, line < side.lines ? problem.gemm.k - depth : 0);
  TileRange range;
  range.add(values);
  const int shift = shift_of_block(range);
  if (threadIdx.x == 0) packed.shifts[blockIdx.x] = static_cast<int8_t>(shift);
  if (line >= side.lines) return;
  float* const run =
      const_cast<float*>(matrix_of(packed.lines, matrix)) + line * packed.lines.line_stride + step * kFusedDepth;
  if (shift == kNoShift) {
    reinterpret_cast<float4*>(run)[2 * group] = {values[0], values[1], values[2], values[3]};
    reinterpret_cast<float4*>(run)[2 * group + 1] = {values[4], values[5], values[6], values[7]};
  } else {
    const Fp16Vectors parts = Fp16Vectors::of(values, power_of_two(shift));
    reinterpret_cast<uint4*>(run)[group] = parts.high;
    reinterpret_cast<uint4*>(run)[4 + group] = parts.low;
  }
}

}  // namespace gemmdock::kernels::tf32x3
