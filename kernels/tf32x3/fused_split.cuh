// The fused kernel's warpgroup that splits the narrow tile.
#pragma once

#include <cstdint>

#include "kernels/ptx/hopper_barrier.cuh"
#include "kernels/tf32x3/fp16_splitter.cuh"
#include "kernels/tf32x3/fused_stage.cuh"
#include "kernels/tf32x3/fused_unit.cuh"
#include "kernels/tf32x3/narrow_share.cuh"

namespace gemmdock::kernels::tf32x3 {

template <bool TriesFp16, int Wide, int Narrow, int Stages>
__device__ __forceinline__ void split_unit(const FusedProblem& problem, const FusedUnit& unit, uint32_t warp,
                                           FusedStage<Wide, Narrow>* stages, StageRings<Stages>& rings,
                                           Fp16Splitter& fp16) {
  const auto split_steps = [&]<bool DepthMajor>() {
#pragma unroll 1
    for (uint32_t steps = unit.steps(); steps > 0; --steps, rings.advance()) {
      rings.copied.wait_until_filled();
      FusedStage<Wide, Narrow>& stage = stages[rings.copied.slot()];
      bool is_fp16 = false;
      if constexpr (TriesFp16) is_fp16 = fp16.split<DepthMajor>(stage, rings.exchange());
      const StepNote note = is_fp16 ? fp16.note() : NarrowShare<Narrow, DepthMajor>(stage.narrow).store_tf32();
      ptx::store_word(rings.note(warp), note.word);
      ptx::fence_for_async_units();
      ptx::arrive(rings.split.filled());
    }
  };
  if (narrow_side(problem).input.depth_stride == 1) {
    split_steps.template operator()<true>();
  } else {
    split_steps.template operator()<false>();
  }
}

}  // namespace gemmdock::kernels::tf32x3
