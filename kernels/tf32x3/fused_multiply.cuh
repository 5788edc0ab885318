// The fused kernel's multiplying warpgroups.
#pragma once

#include <cstdint>

#include "kernels/ptx/hopper_cluster.cuh"
#include "kernels/ptx/hopper_descriptor.cuh"
#include "kernels/ptx/hopper_wgmma.cuh"
#include "kernels/ptx/named_barrier.cuh"
#include "kernels/tf32x3/careful_split.cuh"
#include "kernels/tf32x3/exact_step.cuh"
#include "kernels/tf32x3/fp16_multiply.cuh"
#include "kernels/tf32x3/fused_stage.cuh"
#include "kernels/tf32x3/fused_store.cuh"
#include "kernels/tf32x3/fused_unit.cuh"
#include "kernels/tf32x3/staged_store.cuh"
#include "kernels/tf32x3/tf32_split.cuh"
#include "kernels/tf32x3/turns.cuh"
#include "kernels/tf32x3/wide_values.cuh"

namespace gemmdock::kernels::tf32x3 {

struct WideParts {
  float high[4][4], low[4][4];
  StepRisk risk;  // Judged from the operands: a look at the sums would delay the next multiplies.

  template <int Narrow>
  __device__ __forceinline__ void split(const WideValues& wide) {
    float squares[2] = {wide.note.warning(), 0};
#pragma unroll
    for (int i = 0; i < 16; ++i) squares[i % 2] = fmaf(wide.values[i], wide.values[i], squares[i % 2]);
    risk = {__any_sync(~0U, !(squares[0] + squares[1] < kSafeSquares)) ? StepRisk::kMayOverflow : 0};
    take<Narrow>(wide, [](float value) { return split_tf32(value); });
    if (kSplitsCarefully<Narrow> && risk.may_overflow()) [[unlikely]] {
      FiniteRange range;
#pragma unroll
      // NOLINTNEXTLINE(modernize-loop-convert): nvcc may not unroll a range loop.
      for (int i = 0; i < 16; ++i) range.add(wide.values[i]);
      const CarefulSplit careful(range);
      take<Narrow>(wide, careful);
      risk = StepRisk::of(careful, wide.note);
    }
#pragma unroll
    for (int i = 0; i < 4; ++i) ptx::pin(high[i]), ptx::pin(low[i]);
  }

 private:
  template <int Narrow, class Split>
  __device__ __forceinline__ void take(const WideValues& wide, Split split_value) {
#pragma unroll
    for (int i = 0; i < 16; ++i) {
      const Tf32Parts parts = split_value(wide.values[i]);
      const uint32_t vector = tf32_vector<Narrow>(i / 4, i / 2 % 2);
      high[vector / 2][vector % 2 * 2 + i % 2] = parts.high;
      low[vector / 2][vector % 2 * 2 + i % 2] = parts.low;
    }
  }
};

// The tensor core truncates as it adds. So the small cross terms go first, and the FP32 units add up the steps.
template <int Wide, int Narrow>
__device__ __forceinline__ void start_step(float (&partial)[Narrow / 2], const WideParts& wide,
                                           const FusedStage<Wide, Narrow>& stage) {
  const ptx::SharedOperand<1024> narrow(ptx::shared_address(&stage.narrow));
  constexpr int kLowPart = sizeof(stage.narrow.tf32[0]);
  ptx::start_multiplies(partial, [&] {
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      ptx::multiply_tf32(partial, wide.low[i], narrow.at(32 * i), i != 0);
      ptx::multiply_tf32(partial, wide.high[i], narrow.at(kLowPart + 32 * i), true);
    }
#pragma unroll
    for (int i = 0; i < 4; ++i) ptx::multiply_tf32(partial, wide.high[i], narrow.at(32 * i), true);
  });
}

// Returns a bit for each piece that needed the full-range path.
template <Feed Fed, int Wide, int Narrow, int Stages>
__device__ __forceinline__ uint32_t multiply_steps(float (&sums)[Narrow / 2], const FusedProblem& problem,
                                                   const FusedUnit& unit, int warp,
                                                   const FusedStage<Wide, Narrow>* stages, StageRings<Stages>& rings) {
  const WidePlace<Wide> place(problem, unit, warp,
                              Fed == Feed::kTma || Fed == Feed::kPacked || problem.wide_is_mapped != 0);
  WideValues next;
  float partial[Narrow / 2];
  const auto load_next = [&] {
    rings.split.wait_until_filled();
    next.load(stages[rings.split.slot()], place, rings.note(threadIdx.x % 4));
  };
  uint32_t exact_pieces = 0;
  uint32_t steps = unit.steps();
  load_next();
#pragma unroll 1
  do {
    if constexpr (kTriesFp16<Fed, Narrow>) {
      if (__any_sync(~0U, next.note.is_fp16())) {
        multiply_fp16_steps<Fed>(sums, partial, next, steps, warp, stages, rings, load_next);
        continue;
      }
    }
    WideParts wide;
    wide.split<Narrow>(next);
    Turns<Wide>::take(warp);
    start_step(partial, wide, stages[rings.split.slot()]);
    Turns<Wide>::pass(warp);
    const uint32_t emptied = rings.copied.emptied();
    rings.advance();
    if (--steps > 0) load_next();  // Beside the multiplies.
    ptx::finish_multiplies(partial);
    ptx::arrive(emptied);
    if (!wide.risk.may_overflow()) [[likely]] {
#pragma unroll
      for (int i = 0; i < Narrow / 2; ++i) sums[i] = fmaf(partial[i], kTf32Unscale, sums[i]);
    } else if (const uint32_t spoiled = add_sound_pieces(sums, partial, wide.risk); spoiled != 0) {
      add_exact_pieces(sums, spoiled, problem, unit, static_cast<int>(ptx::warp_number()), unit.steps() - steps - 1);
      exact_pieces |= spoiled;
      // Loading again lends the next step's registers to the exact sums.
      next = {};
      if (steps > 0) load_next();
    }
  } while (steps > 0);
  return exact_pieces;
}

// Any staged tile of C follows the stages.
template <Feed Fed, bool StagesC, int Wide, int Narrow, int Stages>
__device__ __forceinline__ void multiply_unit(const FusedProblem& problem, TensorMaps maps, const FusedUnit& unit,
                                              FusedStage<Wide, Narrow>* stages, StageRings<Stages>& rings) {
  auto warp = static_cast<int>(ptx::warp_number());
  prefetch_for_store<Narrow>(problem, unit, warp);
  float sums[Narrow / 2] = {};
  const uint32_t exact_pieces = multiply_steps<Fed>(sums, problem, unit, warp, stages, rings);
  warp = static_cast<int>(ptx::warp_number());  // The main loop has no register to keep it in.
  count_exact_pieces(exact_pieces, problem, unit, warp);
  if (StagesC && problem.c_is_mapped != 0) {
    store_staged(sums, problem, unit, warp, *maps.c, reinterpret_cast<float*>(stages + Stages));
    return;
  }

  // In a cluster this is the block's only unit, so the stages are free once all its warps are here.
  float4* published = reinterpret_cast<float4*>(stages) + warp * Narrow * 4 + ptx::lane_number();
  if (problem.cluster_blocks.value > 1) {
    ptx::sync_threads<2, 2 * Wide>();
    publish_sums(sums, published);
  }
  store_unit(sums, problem, unit, warp, published);
}

}  // namespace gemmdock::kernels::tf32x3
