// A packing thread's share of an operand: a few consecutive lines x 8 consecutive values of k, whatever the layout.
#pragma once

#include <cuda_fp16.h>

#include <cstdint>

#include "kernels/common/matrix.cuh"
#include "kernels/fp16x3/arguments.hpp"
#include "kernels/fp16x3/line_range.cuh"
#include "kernels/fp16x3/slab_layout.cuh"
#include "kernels/ptx/halves.cuh"
#include "kernels/ptx/hints.cuh"

namespace gemmdock::kernels::fp16x3 {

template <int Lines>
using Share = float[Lines][8];

template <int Lines, bool DepthMajor>
class ShareSource {
 public:
  // `matrix` and `line` count within the panel.
  __device__ __forceinline__ ShareSource(const Panel& panel, bool is_a, uint32_t matrix, uint32_t line) {
    const Input& input = is_a ? panel.gemm.a : panel.gemm.b;
    const int64_t first_line = (is_a ? panel.a : panel.b).first_line + line;
    first_ = ptx::afresh(matrix_of(input, panel.first_batch + matrix) + first_line * input.line_stride +
                         panel.first_depth * input.depth_stride);
    leading_ = DepthMajor ? input.line_stride : input.depth_stride;
    lines_ = static_cast<int>(min((is_a ? panel.gemm.m : panel.gemm.n) - first_line, int64_t{Lines}));
    depths_ = static_cast<int>(panel.gemm.k - panel.first_depth);
    has_vectors_ = is_aligned<kWidth>(first_) && leading_ % kWidth == 0 && lines_ == Lines;
  }

  // What lies outside the operand is zero.
  __device__ __forceinline__ void load(Share<Lines>& share, int depth) const {
    const int64_t leading = ptx::afresh(leading_);
    const int depths = depths_ - depth;
    const float* run = first_ + (DepthMajor ? depth : depth * leading);
    const auto value = [&](int i, int j) -> float& { return DepthMajor ? share[i][j] : share[j][i]; };
    if (has_vectors_ && depths >= 8) {
#pragma unroll
      for (int i = 0; i < kRuns; ++i, run = ptx::afresh(run + leading)) {
#pragma unroll
        for (int j = 0; j < kLength; j += kWidth) {
          float vector[kWidth];
          ptx::load_with_line(vector, run + j);
#pragma unroll
          for (int part = 0; part < kWidth; ++part) value(i, j + part) = vector[part];
        }
      }
      return;
    }
#pragma unroll
    for (int i = 0; i < kRuns; ++i, run = ptx::afresh(run + leading)) {
#pragma unroll
      for (int j = 0; j < kLength; ++j) {
        float single[1] = {};
        if ((DepthMajor ? i : j) < lines_ && (DepthMajor ? j : i) < depths) ptx::load_with_line(single, run + j);
        value(i, j) = single[0];
      }
    }
  }

 private:
  // Floats that are neighbours in memory.
  static constexpr int kRuns = DepthMajor ? Lines : 8;
  static constexpr int kLength = DepthMajor ? 8 : Lines;
  static constexpr int kWidth = kLength < 4 ? kLength : 4;

  const float* first_;  // At the panel's first depth.
  int64_t leading_;
  int lines_, depths_;
  bool has_vectors_;
};

template <int Lines>
__device__ __forceinline__ void measure(const Share<Lines>& share, LineRange (&ranges)[Lines]) {
#pragma unroll
  for (int i = 0; i < 8 * Lines; ++i) ranges[i / 8].add(share[i / 8][i % 8]);
}

// For each of a strip's lines, bit `line` if the warp has a positive value of it, and bit 16 + `line` for a negative.
template <int Lines>
__device__ __forceinline__ uint32_t signs_of(const Share<Lines>& share, uint32_t first_line) {
  uint32_t signs = 0;
#pragma unroll
  for (int i = 0; i < Lines; ++i) {
    float most = share[i][0];
    float least = most;
#pragma unroll
    for (int j = 1; j < 8; ++j) most = fmaxf(most, share[i][j]), least = fminf(least, share[i][j]);
    signs |= (most > 0 ? 1U : 0U) << i | (least < 0 ? 0x10000U : 0U) << i;
  }
  return __reduce_or_sync(~0U, signs << first_line);
}

// Both bits for each line of zeros, as pads an edge: it has no terms to add up. Lane l has the range of line l % 16.
__device__ __forceinline__ uint32_t signs_of_zero_lines(LineRange range) {
  return __ballot_sync(~0U, range.largest == 0);
}

__device__ __forceinline__ uint32_t contents_by_signs(uint32_t signs) {
  return signs != ~0U ? SlabContents::kOneSign : 0;
}

// Lane l has the range of line l.
__device__ __forceinline__ void store_scales(const Panel& panel, const PackedOperand& packed, uint32_t strip,
                                             LineRange range) {
  const uint32_t lane = ptx::lane_number();
  if (lane < kStripLines) packed.scales[strip * kStripLines + lane] = range.line_scale(panel.limit);
}

// Returns the bits of SlabContents.
//
// Of a line that is not finite only the signs matter. Its Inf goes into the low part, which meets only the other line's
// high parts. Those have the signs and the zeros of their values, so the tensor cores give what FP32 would.
__device__ __forceinline__ uint32_t store_split(uint8_t* high_part, float (&values)[8], float scale) {
  if (scale != 0) {
#pragma unroll
    // NOLINTNEXTLINE(modernize-loop-convert): nvcc may not unroll a range loop.
    for (int i = 0; i < 8; ++i) values[i] *= scale;
  } else {
#pragma unroll
    // NOLINTNEXTLINE(modernize-loop-convert): as above.
    for (int i = 0; i < 8; ++i) values[i] = values[i] != 0 && isfinite(values[i]) ? copysignf(1, values[i]) : values[i];
  }
  alignas(16) __half2 high[4];
  alignas(16) __half2 low[4];
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    high[i] = ptx::to_finite_halves(values[2 * i], values[2 * i + 1]);
    const float2 kept = __half22float2(high[i]);
    low[i] = __floats2half2_rn((values[2 * i] - kept.x) * kLowScale, (values[2 * i + 1] - kept.y) * kLowScale);
  }
  const auto store = [](uint8_t* target, const __half2* halves) {
    const uint4 bits = *reinterpret_cast<const uint4*>(halves);
    *reinterpret_cast<uint4*>(target) = bits;
    return ((bits.x | bits.y | bits.z | bits.w) & 0x7FFF7FFF) != 0;
  };
  return (store(high_part, high) ? SlabContents::kNonzero : 0) |
         (store(high_part + kLowOffset, low) ? SlabContents::kNonzero | SlabContents::kLowPart : 0) |
         (scale == 0 ? SlabContents::kNotFinite : 0);
}

// `line` counts all of the operand's packed lines. Returns the bits of SlabContents for the whole warp.
template <int Lines>
__device__ __forceinline__ uint32_t store_share(Share<Lines>& share, const float (&scales)[Lines], uint8_t* slab,
                                                uint32_t line, uint32_t vector) {
  uint32_t contents = 0;
#pragma unroll
  for (int i = 0; i < Lines; ++i) {
    contents |= store_split(slab + offset_in_slab(line / Lines * Lines + i, vector), share[i], scales[i]);
  }
  return __reduce_or_sync(~0U, contents);
}

__device__ __forceinline__ void store_contents(SlabContents& slab, uint32_t line, uint32_t contents) {
  if (ptx::lane_number() == 0) slab.strips[line % kSlabLines / kStripLines] = static_cast<uint8_t>(contents);
}

}  // namespace gemmdock::kernels::fp16x3
