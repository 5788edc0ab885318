// Whether the first tier is bound to fail, judged from a fixed sample of C's elements. Every block works out the same
// answer from the packed operands alone, so the bits of the result repeat.
#pragma once

#include <cuda_fp16.h>

#include <cstdint>

#include "kernels/fp16x3/arguments.hpp"
#include "kernels/fp16x3/range_guard.cuh"
#include "kernels/fp16x3/slab_layout.cuh"

namespace gemmdock::kernels::fp16x3 {

constexpr uint32_t kSamples = 32;
constexpr uint32_t kLanesPerSample = kSlabDepth / 8;

// One line of a sampled element. Steps of an irrational share of the range spread the samples evenly.
struct SampledLine {
  LineScale scale;
  const uint8_t* highs;  // This lane's eight of the first slab.

  __device__ __forceinline__ SampledLine(const Panel& panel, const PackedOperand& operand, int64_t all_lines,
                                         uint32_t step) {
    const uint32_t sample = threadIdx.x / kLanesPerSample + 1;
    const auto lines = static_cast<uint32_t>(min(all_lines - operand.first_line, int64_t{early_lines(operand)}));
    const uint32_t matrix = __umulhi(sample * 0x8CB92BA7U, panel.matrices);
    const uint32_t line = __umulhi(sample * step, lines);
    scale = operand.scales[packed_line(operand, matrix, line)];
    highs = operand.slabs + first_slab_of(operand, panel.depth_slabs, matrix, line) * kSlabBytes +
            offset_in_slab(line, threadIdx.x % kLanesPerSample);
  }

  [[nodiscard]] __device__ __forceinline__ uint4 in_slab(uint32_t slab) const {
    return *reinterpret_cast<const uint4*>(highs + uint64_t{slab} * kSlabBytes);
  }
};

__device__ __forceinline__ float sum_of_magnitudes(const uint4& a, const uint4& b) {
  float sum = 0;
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    const float2 x = __half22float2(reinterpret_cast<const __half2*>(&a)[i]);
    const float2 y = __half22float2(reinterpret_cast<const __half2*>(&b)[i]);
    sum += fabsf(x.x * y.x) + fabsf(x.y * y.y);
  }
  return sum;
}

// Most samples are settled by their limits, or by their first terms.
__device__ __forceinline__ bool would_be_deferred(const Panel& panel) {
  constexpr uint32_t kInFlight = 8;
  constexpr float kLargestTerm = 0x1p32F;
  const SampledLine row(panel, panel.a, panel.gemm.m, 0xD1B54A32U);
  const SampledLine column(panel, panel.b, panel.gemm.n, 0xABC98388U);
  const float limit =
      fits_second_tier(kLargestTerm, row.scale.root, column.scale.root) ? row.scale.limit + column.scale.limit : 0.0F;
  float total = 0;
#pragma unroll 1
  for (uint32_t first = 0; first < panel.depth_slabs && __any_sync(~0U, total < limit); first += kInFlight) {
    uint4 a[kInFlight];
    uint4 b[kInFlight];
#pragma unroll
    for (uint32_t i = 0; i < kInFlight; ++i) {
      const bool wanted = total < limit && first + i < panel.depth_slabs;
      a[i] = wanted ? row.in_slab(first + i) : uint4{};
      b[i] = wanted ? column.in_slab(first + i) : uint4{};
    }
    float sum = 0;
#pragma unroll
    for (uint32_t i = 0; i < kInFlight; ++i) sum += sum_of_magnitudes(a[i], b[i]);
#pragma unroll
    for (int distance = 1; distance < int{kLanesPerSample}; distance *= 2) sum += __shfl_xor_sync(~0U, sum, distance);
    total += sum;
  }
  return total < limit;
}

// For all threads of a block. A tenth of the elements is enough: scattered, they defer every tile.
__device__ __forceinline__ bool skips_first_tier(const Panel& panel) {
  constexpr int kEnoughSamples = 3;
  if (panel.most_refused == Panel::kNeverDefers) return false;
  const bool deferred = threadIdx.x < kSamples * kLanesPerSample && would_be_deferred(panel);
  const bool skips = __syncthreads_count(deferred ? 1 : 0) >= kEnoughSamples * int{kLanesPerSample};
  if (skips && blockIdx.x == 0 && threadIdx.x == 0) panel.progress->skips_first_tier = 1;
  return skips;
}

}  // namespace gemmdock::kernels::fp16x3
