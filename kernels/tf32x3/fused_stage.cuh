// A stage of the fused kernel's pipeline, and the two warpgroups that fill it.
#pragma once

#include <cstdint>

#include "kernels/common/raw_tile.cuh"
#include "kernels/common/ring.cuh"
#include "kernels/ptx/hopper_barrier.cuh"
#include "kernels/ptx/named_barrier.cuh"
#include "kernels/tf32x3/fused_arguments.hpp"
#include "kernels/tf32x3/fused_unit.cuh"
#include "kernels/tf32x3/tf32_split.cuh"

namespace gemmdock::kernels::tf32x3 {

template <int Wide, int Narrow>
struct FusedStage {
  union {
    RawTile<Narrow, RawLayout::kSwizzled> raw;
    float4 parts[2][Narrow][kFusedDepth / 4];  // High and low, as wgmma reads them.
  } narrow;
  union {
    RawTile<Wide, RawLayout::kSwizzled> swizzled;  // If its window has vectors.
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

template <int Wide, int Narrow, int Stages>
__device__ __forceinline__ void copy_unit(const FusedProblem& problem, const FusedUnit& unit,
                                          FusedStage<Wide, Narrow>* stages, StageRings<Stages>& rings) {
  Window wide = window_on(wide_side(problem), unit, unit.wide_line, Wide);
  Window narrow = window_on(narrow_side(problem), unit, unit.narrow_line, Narrow);
  const uint32_t thread = threadIdx.x % kCopyThreads;
#pragma unroll 1
  for (; wide.depth_left > 0; wide.advance(), narrow.advance(), rings.advance()) {
    rings.copied.wait_until_emptied();
    FusedStage<Wide, Narrow>& stage = stages[rings.copied.slot()];
    stage.narrow.raw.copy(narrow, thread);
    if (wide.has_vectors) {
      stage.wide.swizzled.template copy<true>(wide, thread);
    } else {
      stage.wide.shifted.copy(wide, thread);
    }
    ptx::arrive_after_copies(rings.copied.filled());
  }
}

// Returns the sum of the squares of this thread's values.
template <int Wide, int Narrow>
__device__ __forceinline__ float split_narrow_tile(FusedStage<Wide, Narrow>& stage, bool depth_major) {
  const uint32_t thread = threadIdx.x % kCopyThreads;
  constexpr int kVectors = Narrow * kFusedDepth / 4 / kCopyThreads;
  const uint32_t line = thread % Narrow;
  const uint32_t first = thread / Narrow * kVectors;
  float4 vectors[kVectors];
  const uint32_t own_vector = first ^ line % 8;
  if (depth_major) {
    // These lie where their high parts go.
#pragma unroll
    for (int i = 0; i < kVectors; ++i) vectors[i] = stage.narrow.parts[0][line][own_vector ^ i];
  } else {
#pragma unroll
    for (int i = 0; i < kVectors; ++i) {
      const auto value = [&](uint32_t depth) {
        return stage.narrow.raw.values[first * 4 * Narrow + stage.narrow.raw.template place<false>(line, depth)];
      };
      vectors[i] = {value(4 * i), value(4 * i + 1), value(4 * i + 2), value(4 * i + 3)};
    }
    ptx::sync_threads<1, kCopyThreads>();  // The parts overwrite what other threads read.
  }
  float2 squares{};
#pragma unroll
  for (int i = 0; i < kVectors; ++i) {
    const Tf32Parts x = split_tf32(vectors[i].x), y = split_tf32(vectors[i].y);
    const Tf32Parts z = split_tf32(vectors[i].z), w = split_tf32(vectors[i].w);
    stage.narrow.parts[0][line][own_vector ^ i] = {x.high, y.high, z.high, w.high};
    stage.narrow.parts[1][line][own_vector ^ i] = {x.low, y.low, z.low, w.low};
    squares.x = fmaf(vectors[i].x, vectors[i].x, fmaf(vectors[i].y, vectors[i].y, squares.x));
    squares.y = fmaf(vectors[i].z, vectors[i].z, fmaf(vectors[i].w, vectors[i].w, squares.y));
  }
  return squares.x + squares.y;
}

template <int Wide, int Narrow, int Stages>
__device__ __forceinline__ void split_unit(const FusedProblem& problem, const FusedUnit& unit,
                                           FusedStage<Wide, Narrow>* stages, StageRings<Stages>& rings) {
  const bool depth_major = narrow_side(problem).input.depth_stride == 1;
#pragma unroll 1
  for (uint32_t steps = unit.steps(); steps > 0; --steps, rings.advance()) {
    rings.copied.wait_until_filled();
    const float squares = split_narrow_tile(stages[rings.copied.slot()], depth_major);
    const bool warns = __any_sync(~0U, !(squares < kSafeSquares));
    if (threadIdx.x % 32 == 0)
      ptx::store_word(rings.warning(threadIdx.x / 32 % 4), __float_as_uint(warns ? kSafeSquares : 0));
    ptx::fence_for_async_units();
    ptx::arrive(rings.split.filled());
  }
}

}  // namespace gemmdock::kernels::tf32x3
