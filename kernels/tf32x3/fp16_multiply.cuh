// The multiplying warps' loop for steps in FP16. While the tensor cores run, a warp's other instructions issue at under
// half their rate, and those set this loop's pace.
#pragma once

#include <cstdint>

#include "kernels/ptx/hopper_descriptor.cuh"
#include "kernels/ptx/hopper_wgmma.cuh"
#include "kernels/tf32x3/fp16_scales.cuh"
#include "kernels/tf32x3/fused_stage.cuh"
#include "kernels/tf32x3/turns.cuh"
#include "kernels/tf32x3/wide_values.cuh"

namespace gemmdock::kernels::tf32x3 {

struct WideHalves {
  uint32_t high[2][4], low[2][4];

  __device__ __forceinline__ WideHalves(const WideValues& wide, float scale) {
#pragma unroll
    for (int i = 0; i < 8; ++i) {
      const float* const pair = &wide.values[i / 2 * 4 + i % 2];
      const Fp16Parts parts = split_fp16(pair[0], pair[2], scale);
      high[i / 4][i % 4] = parts.high;
      low[i / 4][i % 4] = parts.low;
    }
#pragma unroll
    for (int i = 0; i < 2; ++i) ptx::pin(high[i]), ptx::pin(low[i]);
  }
};

// Runs the next step, and those after it that have its scales. The cross terms are so small that the tensor cores may
// add them all. The high parts' products go to the FP32 units at each step, in two halves to spare registers.
template <Feed Fed, int Wide, int Narrow, int Stages, class LoadNext>
__device__ __forceinline__ void multiply_fp16_steps(float (&sums)[Narrow / 2], float (&cross)[Narrow / 2],
                                                    WideValues& next, uint32_t& steps, int warp,
                                                    const FusedStage<Wide, Narrow>* stages, StageRings<Stages>& rings,
                                                    LoadNext load_next) {
  constexpr int kHalfBytes = sizeof(stages->narrow.fp16[0]) / 2, kLowPart = 64;
  const StepNote note{__reduce_or_sync(~0U, next.note.word)};  // Into a uniform register.
  float partial[Narrow / 4] = {};
  bool has_cross = false;
#pragma unroll 1
  do {
    const WideHalves wide(next, note.wide_scale());
    const ptx::SharedOperand<1024> narrow(
        ptx::shared_address(stages[rings.split.slot()].narrow.fp16[Fed == Feed::kPacked ? 0 : 1]));
    const auto start_half = [&](int half) {
      ptx::start_multiplies(partial, [&] {
#pragma unroll
        for (int i = 0; i < 2; ++i) {
          ptx::multiply_fp16(partial, wide.high[i], narrow.at(half * kHalfBytes + 32 * i), i != 0);
        }
      });
    };
    const auto add_half = [&](int half) {
#pragma unroll
      for (int i = 0; i < Narrow / 4; ++i) {
        float& sum = sums[half * Narrow / 4 + i];
        sum = fmaf(partial[i], note.unscale(), sum);
      }
    };
    Turns<Wide>::take(warp);
    start_half(0);
    ptx::start_multiplies(cross, [&] {
#pragma unroll
      for (int i = 0; i < 2; ++i) {
        ptx::multiply_fp16(cross, wide.low[i], narrow.at(32 * i), i != 0 || has_cross);
        ptx::multiply_fp16(cross, wide.high[i], narrow.at(kLowPart + 32 * i), true);
      }
    });
    has_cross = true;
    const uint32_t emptied = rings.copied.emptied();
    rings.advance();
    --steps;
    ptx::finish_multiplies<1>(partial);
    add_half(0);
    start_half(1);
    Turns<Wide>::pass(warp);
    if (steps > 0) load_next();
    ptx::finish_multiplies(partial);
    ptx::pin(cross);
    ptx::arrive(emptied);
    add_half(1);
  } while (steps > 0 && __any_sync(~0U, next.note.word == note.word));
#pragma unroll
  for (int i = 0; i < Narrow / 2; ++i) sums[i] = fmaf(cross[i], note.unscale() * (1 / kFp16LowScale), sums[i]);
}

}  // namespace gemmdock::kernels::tf32x3
