// A stage of the fused kernel's pipeline, and how it changes hands.
#pragma once

#include <cstdint>

#include "kernels/common/raw_tile.cuh"
#include "kernels/common/ring.cuh"
#include "kernels/ptx/hopper_barrier.cuh"
#include "kernels/tf32x3/fused_arguments.hpp"
#include "kernels/tf32x3/fused_unit.cuh"

namespace gemmdock::kernels::tf32x3 {

template <int Wide, int Narrow>
struct FusedStage {
  union {
    RawTile<Narrow, RawLayout::kSwizzled> raw;
    float4 parts[2][Narrow][kFusedDepth / 4];  // High and low, as wgmma reads them.
  } narrow;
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
  uint32_t warnings;  // For each stage, a float from each splitting warp: kSafeSquares if it met so much, or else 0.

  __device__ __forceinline__ explicit StageRings(uint32_t barriers)
      : copied(barriers), split(barriers + Ring<Stages>::kBytes), warnings(barriers + 2 * Ring<Stages>::kBytes) {}
  [[nodiscard]] __device__ __forceinline__ uint32_t warning(uint32_t warp) const {
    return warnings + 16 * split.slot() + 4 * warp;
  }
  __device__ __forceinline__ void advance() { copied.advance(), split.advance(); }
};

// A multiply may take its eight values of k in any order, if both sides agree. Lane 4g + t takes this one and that
// with bit 2 flipped: 0, 2, 5, 7 and 4, 6, 1, 3, which suits every layout of the wide tile.
__device__ __forceinline__ uint32_t depth_of_lane(uint32_t lane) { return lane % 4 * 2 + lane % 4 / 2; }

}  // namespace gemmdock::kernels::tf32x3
