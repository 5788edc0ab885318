// The fused kernel's warpgroup that splits the narrow tile.
#pragma once

#include <cstdint>

#include "kernels/ptx/hopper_barrier.cuh"
#include "kernels/tf32x3/fp16_splitter.cuh"
#include "kernels/tf32x3/fused_stage.cuh"
#include "kernels/tf32x3/fused_unit.cuh"
#include "kernels/tf32x3/narrow_share.cuh"

namespace gemmdock::kernels::tf32x3 {

__device__ __forceinline__ const int8_t* packed_shifts(const PackedNarrow& packed, const FusedUnit& unit) {
  const uint32_t tile = (packed.lines.batch_stride == 0 ? 0 : unit.batch * packed.matrix_tiles.value) +
                        static_cast<uint32_t>(unit.narrow_line / PackedNarrow::kTileLines);
  return packed.shifts + tile * packed.tile_steps.value + unit.depth / kFusedDepth;
}

template <bool TriesFp16, bool Packed, int Wide, int Narrow, int Stages>
__device__ __forceinline__ void split_unit(const FusedProblem& problem, const FusedUnit& unit, uint32_t warp,
                                           FusedStage<Wide, Narrow>* stages, StageRings<Stages>& rings,
                                           Fp16Splitter<Packed>& fp16) {
  const auto split_steps = [&]<bool DepthMajor>() {
    const int8_t* next_shift = Packed ? packed_shifts(problem.packed, unit) : nullptr;
#pragma unroll 1
    for (uint32_t steps = unit.steps(); steps > 0; --steps, rings.advance()) {
      const int loaded_shift = Packed ? int{*next_shift++} : 0;
      rings.copied.wait_until_filled();
      const int packed_shift = Packed ? __shfl_sync(~0U, loaded_shift, 0) : 0;
      FusedStage<Wide, Narrow>& stage = stages[rings.copied.slot()];
      bool is_fp16 = false;
      if constexpr (TriesFp16) {
        is_fp16 = packed_shift != kNoShift && fp16.template split<DepthMajor>(stage, rings.exchange());
      }
      StepNote note = fp16.note(packed_shift);
      if (!is_fp16) {
        NarrowShare<Narrow, DepthMajor> share(stage.narrow);
        if constexpr (Packed) {
          if (packed_shift != kNoShift) share.join_fp16(power_of_two(-packed_shift));
        }
        note = share.store_tf32();
      }
      ptx::store_word(rings.note(warp), note.word);
      ptx::fence_for_async_units();
      ptx::arrive(rings.split.filled());
    }
  };
  if (Packed || narrow_side(problem).input.depth_stride == 1) {
    split_steps.template operator()<true>();
  } else if constexpr (!Packed) {
    split_steps.template operator()<false>();
  }
}

}  // namespace gemmdock::kernels::tf32x3
