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
    const float total = squares[0] + squares[1];
    risk = {__any_sync(~0U, !(total < kSafeSquares)) ? StepRisk::kMayOverflow : 0};
    take<Narrow>(wide, [](float value) { return split_tf32(value); });
    if (kSplitsCarefully<Narrow> && risk.may_overflow() && needs_care(total)) [[unlikely]] {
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

// Runs steps until none is left, or until one has overflowed or has another scale. That one's product stays in
// `partial`.
template <Feed Fed, int Wide, int Narrow, int Stages>
__device__ __forceinline__ StepRisk multiply_steps(float (&sums)[Narrow / 2], float (&partial)[Narrow / 2],
                                                   uint32_t& steps, const FusedProblem& problem, const FusedUnit& unit,
                                                   const FusedStage<Wide, Narrow>* stages, StageRings<Stages>& rings) {
  const auto warp = static_cast<int>(ptx::warp_number());
  const WidePlace<Wide> place(problem, unit, warp,
                              Fed == Feed::kTma || Fed == Feed::kPacked || problem.wide_is_mapped != 0);
  WideValues next;
  const auto load_next = [&] {
    rings.split.wait_until_filled();
    next.load(stages[rings.split.slot()], place, rings.note(threadIdx.x % 4));
  };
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
    if (wide.risk.may_overflow()) [[unlikely]] {
      if (wide.risk.is_lowered() || has_spoiled_sums(sums, partial, 0, Narrow / 2)) return wide.risk;
    }
#pragma unroll
    for (int i = 0; i < Narrow / 2; ++i) sums[i] = fmaf(partial[i], kTf32Unscale, sums[i]);
  } while (steps > 0);
  return {0};
}

// Any staged tile of C follows the stages.
template <bool StagesC, int Wide, int Narrow, int Stages>
__device__ __forceinline__ void finish_unit(float (&sums)[Narrow / 2], const FusedProblem& problem, TensorMaps maps,
                                            const FusedUnit& unit, FusedStage<Wide, Narrow>* stages) {
  const auto warp = static_cast<int>(ptx::warp_number());  // The main loop has no register to keep it in.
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

// The full-range path and the store are two arms of one loop, so that the store's code can lie ahead. See
// placed_last().
template <Feed Fed, bool StagesC, int Wide, int Narrow, int Stages>
__device__ __forceinline__ void multiply_unit(const FusedProblem& problem, TensorMaps maps, FusedUnit unit,
                                              FusedStage<Wide, Narrow>* stages, StageRings<Stages>& rings) {
  prefetch_for_store<Narrow>(problem, unit, static_cast<int>(ptx::warp_number()));
  float sums[Narrow / 2] = {};
  uint32_t steps = unit.steps();
  uint32_t exact_pieces = 0;
  StepRisk risk{};
#pragma unroll 1
  do {
    float partial[Narrow / 2];
    ptx::forget(partial);
    risk = steps > 0 ? multiply_steps<Fed>(sums, partial, steps, problem, unit, stages, rings) : StepRisk{0};
    if (ptx::placed_last(risk.may_overflow())) {
      const uint32_t spoiled = add_sound_pieces(sums, partial, risk);
      if (spoiled != 0) {
        const auto warp = static_cast<int>(ptx::warp_number());
        add_exact_pieces(sums, spoiled, problem, unit, warp, unit.steps() - steps - 1);
        count_exact_pieces(spoiled & ~exact_pieces, problem, unit, warp);
        exact_pieces |= spoiled;
        __syncwarp();
      }
    } else {
      finish_unit<StagesC, Wide, Narrow, Stages>(sums, problem, maps, unit, stages);
      // The assembler takes the loop to go on, and would keep all of this through the store.
      ptx::forget(sums);
      unit = {}, steps = exact_pieces = 0;
    }
  } while (__any_sync(~0U, risk.may_overflow()));
}

}  // namespace gemmdock::kernels::tf32x3
