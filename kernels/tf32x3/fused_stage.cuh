// A stage of the fused kernel's pipeline, and how it changes hands.
#pragma once

#include <cstdint>

#include "kernels/common/raw_tile.cuh"
#include "kernels/common/ring.cuh"
#include "kernels/ptx/hopper_barrier.cuh"
#include "kernels/tf32x3/fused_arguments.hpp"
#include "kernels/tf32x3/fused_unit.cuh"

namespace gemmdock::kernels::tf32x3 {

// The parts lie as wgmma reads them, in eight swizzled vectors for each line.
template <int Lines>
union NarrowTile {
  RawTile<Lines, RawLayout::kSwizzled> raw;
  float4 tf32[2][Lines * 8];  // High, and low.
  // A line has four vectors of high parts, and four of low ones. Packed ones arrive in the first half. Those that are
  // split here go to the second, and so spare the values in case they do not fit.
  uint4 fp16[2][Lines * 8];
};

template <int Wide, int Narrow>
struct FusedStage {
  NarrowTile<Narrow> narrow;
  union {
    RawTile<Wide, RawLayout::kSwizzled> swizzled;  // If it is mapped, or its window has vectors.
    RawTile<Wide, RawLayout::kShifted> shifted;
  } wide;
};

__device__ __forceinline__ Window window_on(const Side& side, const FusedUnit& unit, int64_t line, int lines) {
  return Window::on(side.input, unit.batch, line, side.lines, lines, unit.depth, unit.end_depth);
}

// A stage passes from the copying warpgroup to the splitting one, on to those that multiply, and back.
template <int Stages>
struct StageRings {
  Ring<Stages> copied, split;
  uint32_t words;  // For each stage, a StepNote from each splitting warp. Then 32 bytes for those warps.

  __device__ __forceinline__ explicit StageRings(uint32_t barriers)
      : copied(barriers), split(barriers + Ring<Stages>::kBytes), words(barriers + 2 * Ring<Stages>::kBytes) {}
  [[nodiscard]] __device__ __forceinline__ uint32_t note(uint32_t warp) const {
    return words + 16 * split.slot() + 4 * warp;
  }
  [[nodiscard]] __device__ __forceinline__ uint32_t exchange() const { return words + 16 * Stages; }
  __device__ __forceinline__ void advance() { copied.advance(), split.advance(); }
};

// A multiply may take its eight values of k in any order, if both sides agree. Lane 4g + t takes this one and that
// with bit 2 flipped: 0, 2, 5, 7 and 4, 6, 1, 3, which suits every layout of the wide tile.
__device__ __forceinline__ uint32_t depth_of_lane(uint32_t lane) { return lane % 4 * 2 + lane % 4 / 2; }

// Which of a line's vectors has the TF32 parts of those, for the eight values of k in `group`. Where threads share a
// line, they lie where the values did.
template <int Narrow>
__device__ __forceinline__ constexpr uint32_t tf32_vector(uint32_t group, uint32_t flipped) {
  return Narrow == kCopyThreads ? group + 4 * flipped : 2 * group + flipped;
}

}  // namespace gemmdock::kernels::tf32x3
