// A multiplying thread's share of the wide tile, as it reads that from shared memory.
#pragma once

#include <cstdint>

#include "kernels/ptx/hints.cuh"
#include "kernels/tf32x3/fp16_scales.cuh"
#include "kernels/tf32x3/fused_stage.cuh"
#include "kernels/tf32x3/fused_unit.cuh"

namespace gemmdock::kernels::tf32x3 {

// Where a thread's first value lies in the wide tile. Its others lie a multiple of four runs from that, so all of them
// are shifted alike, in every step.
template <int Wide>
struct WidePlace {
  using Swizzled = RawTile<Wide, RawLayout::kSwizzled>;
  using Shifted = RawTile<Wide, RawLayout::kShifted>;

  bool depth_major, is_swizzled = true;
  uint32_t first;

  __device__ __forceinline__ WidePlace(const FusedProblem& problem, const FusedUnit& unit, int warp, bool is_mapped)
      : depth_major(wide_side(problem).input.depth_stride == 1) {
    const uint32_t line = 16 * warp + ptx::lane_number() / 4;
    const uint32_t depth = depth_of_lane(ptx::lane_number());
    // NOLINTNEXTLINE(misc-redundant-expression): the templates' arguments differ.
    first = depth_major ? Swizzled::template place<true>(line, depth) : Swizzled::template place<false>(line, depth);
    if (is_mapped) return;
    const Window window = window_on(wide_side(problem), unit, unit.wide_line, Wide);
    if (window.has_vectors) return;
    is_swizzled = false;
    first = line * Shifted::line_stride(depth_major) + depth * Shifted::depth_stride(depth_major) +
            shift_of(window.corner, window.leading, depth_major ? line : depth);
  }
};

// A thread's share of one step of the wide tile, as [8 values of k][the registers of one multiply].
struct WideValues {
  float values[16];
  StepNote note;

  template <int Wide, int Narrow>
  __device__ __forceinline__ void load(const FusedStage<Wide, Narrow>& stage, WidePlace<Wide> place,
                                       uint32_t note_address) {
    note = {ptx::load_word(note_address)};
    const auto load_from = [&](const auto& tile) {
      if (place.depth_major) {
        load_from_tile<true>(tile, place.first);
      } else {
        load_from_tile<false>(tile, place.first);
      }
    };
    if (place.is_swizzled) {
      load_from(stage.wide.swizzled);
    } else {
      load_from(stage.wide.shifted);
    }
  }

 private:
  template <bool DepthMajor, class Tile>
  __device__ __forceinline__ void load_from_tile(const Tile& tile, uint32_t first) {
    first = ptx::afresh(first);
    constexpr int kFourDepths = DepthMajor ? 4 : 4 * Tile::template kPitch<false>;
    const uint32_t second = (ptx::lane_number() & 2) == 0 ? first + kFourDepths : first - kFourDepths;
#pragma unroll
    for (uint32_t i = 0; i < 16; ++i) {
      const uint32_t lines = i % 2 * 8, flip = i / 2 % 2 * 4, depths = i / 4 * 8;
      if constexpr (Tile::kIsSwizzled) {
        // Within eight runs, the swizzle turns a sum of offsets into their exclusive or.
        const float* const runs = tile.values + (DepthMajor ? lines : depths) * kRawDepth;
        values[i] = runs[first ^ (DepthMajor ? depths + flip : Tile::template place<false>(lines, flip))];
      } else {
        values[i] = (tile.values + (flip == 0 ? first : second))[Tile::template place<DepthMajor>(lines, depths)];
      }
    }
  }
};

}  // namespace gemmdock::kernels::tf32x3
