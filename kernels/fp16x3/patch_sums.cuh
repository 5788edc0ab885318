// The arithmetics in which a warpgroup can sum a patch from the original operands.
#pragma once

#include <cstdint>

#include "kernels/common/raw_tile.cuh"
#include "kernels/ptx/warp_mma.cuh"
#include "kernels/tf32x3/tf32_split.cuh"

namespace gemmdock::kernels::fp16x3 {

// A warp's view of a stage: the element at (line, depth) of either operand.
struct StageReader {
  const float* values;
  int line_stride, depth_stride;
  __device__ __forceinline__ float operator()(int line, int depth) const {
    return values[line * line_stride + depth * depth_stride];
  }
};

// Each warp sums 32 x 32 elements, as [16 rows][8 columns] fragments in the layout of warp_mma.cuh. Hopper's FP64
// tensor cores are as fast as its FP32 units, and products of FP32 values are exact in them.
struct Fp64Sums {
  static constexpr uint32_t kRelativeTime = 1;
  double sums[2][4][4] = {};

  __device__ __forceinline__ void add(const StageReader& a, const StageReader& b, int g, int t) {
#pragma unroll 1
    for (int step = 0; step < kRawDepth / 8; ++step) {
      const int depth = 8 * step + t;
      double a_parts[2][4];
#pragma unroll
      for (int i = 0; i < 8; ++i) a_parts[i / 4][i % 4] = a(i / 4 * 16 + i % 2 * 8 + g, depth + i / 2 % 2 * 4);
#pragma unroll
      for (int j = 0; j < 4; ++j) {
        const double b_parts[2] = {b(8 * j + g, depth), b(8 * j + g, depth + 4)};
        ptx::warp_multiply_fp64(sums[0][j], a_parts[0], b_parts);
        ptx::warp_multiply_fp64(sums[1][j], a_parts[1], b_parts);
      }
    }
  }
};

// The same on the FP32 units, for GPUs whose FP64 is slow. Only the sums of 32 terms are added in FP64.
struct Fp32Sums {
  static constexpr uint32_t kRelativeTime = 2;
  double sums[2][4][4] = {};

  __device__ __forceinline__ void add(const StageReader& a, const StageReader& b, int g, int t) {
    float partial[4][8] = {};
#pragma unroll 2
    for (int depth = 0; depth < kRawDepth; ++depth) {
#pragma unroll
      for (int i = 0; i < 32; ++i) {
        partial[i / 8][i % 8] =
            fmaf(a(i / 8 * 8 + g, depth), b(i % 8 / 2 * 8 + 2 * t + i % 2, depth), partial[i / 8][i % 8]);
      }
    }
#pragma unroll
    for (int i = 0; i < 32; ++i) sums[i / 16][i % 8 / 2][i / 8 % 2 * 2 + i % 2] += partial[i / 8][i % 8];
  }
};

// The second tier where there is no wgmma: three TF32 products, of which a tensor core adds only 8 large terms.
struct Tf32Sums {
  float sums[2][4][4] = {};

  __device__ __forceinline__ void add(const StageReader& a, const StageReader& b, int g, int t) {
    float scaled[2][4][4] = {};
#pragma unroll 1
    for (int depth = t; depth < kRawDepth; depth += 8) {
      float a_high[2][4];
      float a_low[2][4];
#pragma unroll
      for (int i = 0; i < 8; ++i) {
        const tf32x3::Tf32Parts parts = tf32x3::split_tf32(a(i / 4 * 16 + i % 2 * 8 + g, depth + i / 2 % 2 * 4));
        a_high[i / 4][i % 4] = parts.high, a_low[i / 4][i % 4] = parts.low;
      }
#pragma unroll
      for (int j = 0; j < 4; ++j) {
        const tf32x3::Tf32Parts first = tf32x3::split_tf32(b(8 * j + g, depth));
        const tf32x3::Tf32Parts second = tf32x3::split_tf32(b(8 * j + g, depth + 4));
#pragma unroll
        for (int h = 0; h < 2; ++h) {
          float partial[4] = {};
          ptx::warp_multiply_tf32(partial, a_low[h], {first.high, second.high});
          ptx::warp_multiply_tf32(partial, a_high[h], {first.low, second.low});
          ptx::warp_multiply_tf32(partial, a_high[h], {first.high, second.high});
#pragma unroll
          for (int i = 0; i < 4; ++i) scaled[h][j][i] += partial[i];
        }
      }
    }
#pragma unroll
    for (int i = 0; i < 32; ++i) {
      float& sum = sums[i / 16][i / 4 % 4][i % 4];
      sum = fmaf(scaled[i / 16][i / 4 % 4][i % 4], tf32x3::kTf32Unscale, sum);
    }
  }
};

#if __CUDA_ARCH__ == 900
using ExactSums = Fp64Sums;
#else
using ExactSums = Fp32Sums;
#endif

}  // namespace gemmdock::kernels::fp16x3
