// Whether many slabs need fewer than three products, judged from a fixed sample of the operands. Such a product would
// outrun the warps that pack its late lines, so the pre-pass takes those too. Who packs a line changes no bit.
#pragma once

#include <cstdint>

#include "kernels/common/matrix.cuh"
#include "kernels/fp16x3/arguments.hpp"
#include "kernels/fp16x3/late_strip.cuh"

namespace gemmdock::kernels::fp16x3 {

// For all threads of a block of 256 or more. Eight lanes look at each pair of slabs.
__device__ __forceinline__ bool has_light_slabs(const Panel& panel) {
  constexpr int kLanes = 8, kEnoughSamples = 4;
  constexpr uint32_t kLowBits = (1 << 13) - 1;  // Those that FP16 lacks.
  const uint32_t sample = threadIdx.x / kLanes % 32 + 1;
  const auto place = [&](int64_t count, uint32_t step) {
    return min(int64_t{__umulhi(sample * step, static_cast<uint32_t>(count))} + threadIdx.x % kLanes, count - 1);
  };
  const int64_t depth = panel.first_depth + place(panel.gemm.k - panel.first_depth, 0x8CB92BA7U);
  const auto has_low_part = [&](const Input& input, const PackedOperand& packed, int64_t lines, uint32_t step) {
    const int64_t line = packed.first_line + place(min(lines - packed.first_line, int64_t{packed.padded_lines}), step);
    const float value = matrix_of(input, panel.first_batch)[line * input.line_stride + depth * input.depth_stride];
    return (__float_as_uint(value) & kLowBits) != 0;
  };
  const bool a = has_low_part(panel.gemm.a, panel.a, panel.gemm.m, 0xD1B54A32U);
  const bool b = has_low_part(panel.gemm.b, panel.b, panel.gemm.n, 0xABC98388U);
  const uint32_t own_lanes = 0xFFU << threadIdx.x % 32 / kLanes * kLanes;
  const uint32_t of_a = __ballot_sync(~0U, a) & own_lanes;
  const uint32_t of_b = __ballot_sync(~0U, b) & own_lanes;
  return __syncthreads_count(threadIdx.x < 32 * kLanes && (of_a == 0 || of_b == 0) ? 1 : 0) >= kEnoughSamples * kLanes;
}

// For the blocks of the pre-pass that stand by.
__device__ __forceinline__ void pack_late_strips_if_light(const Panel& panel, uint32_t block, uint32_t blocks) {
  __shared__ StripRanges ranges_of_warp[kMaxPackWarps];
  const bool is_light = has_light_slabs(panel);
  if (block == 0 && threadIdx.x == 0) *panel.is_all_packed = is_light ? 1 : 0;
  if (!is_light) return;
#pragma unroll 1
  for (uint32_t index = block; index < late_strips(panel); index += blocks) {
    pack_late_strip(panel, {panel, index}, threadIdx.x / 32, blockDim.x / 32, ranges_of_warp, [] { __syncthreads(); });
  }
}

}  // namespace gemmdock::kernels::fp16x3
