// The fused kernel's warpgroup that splits the narrow tile, in place.
#pragma once

#include <cstdint>

#include "kernels/ptx/hints.cuh"
#include "kernels/ptx/hopper_barrier.cuh"
#include "kernels/ptx/named_barrier.cuh"
#include "kernels/tf32x3/fused_stage.cuh"
#include "kernels/tf32x3/fused_unit.cuh"
#include "kernels/tf32x3/tf32_split.cuh"

namespace gemmdock::kernels::tf32x3 {

// Splits eight consecutive values of a line into the vectors `vector` and `vector ^ 1`, in the order of
// depth_of_lane(), and adds their squares to `squares`.
template <int Wide, int Narrow>
__device__ __forceinline__ void split_eight(FusedStage<Wide, Narrow>& stage, uint32_t line, uint32_t vector,
                                            const float (&values)[8], float2& squares) {
#pragma unroll
  for (int flip = 0; flip < 8; flip += 4) {
    const float4 four{values[0 ^ flip], values[2 ^ flip], values[5 ^ flip], values[7 ^ flip]};
    const Tf32Parts x = split_tf32(four.x), y = split_tf32(four.y), z = split_tf32(four.z), w = split_tf32(four.w);
    stage.narrow.parts[0][line][vector ^ flip / 4] = {x.high, y.high, z.high, w.high};
    stage.narrow.parts[1][line][vector ^ flip / 4] = {x.low, y.low, z.low, w.low};
    squares.x = fmaf(four.x, four.x, fmaf(four.y, four.y, squares.x));
    squares.y = fmaf(four.z, four.z, fmaf(four.w, four.w, squares.y));
  }
}

// A thread takes part of one line.
template <int Wide, int Narrow>
__device__ __forceinline__ void split_along_lines(FusedStage<Wide, Narrow>& stage, bool depth_major, float2& squares) {
  constexpr int kEights = Narrow * kFusedDepth / 8 / kCopyThreads;
  const uint32_t thread = threadIdx.x % kCopyThreads;
  const uint32_t line = thread % Narrow;
  const uint32_t first = thread / Narrow * kEights;
  const uint32_t own_vector = ptx::afresh(2 * first ^ line % 8);
  float values[kEights][8];
  if (depth_major) {
    // These lie where their high parts go.
#pragma unroll
    for (int i = 0; i < 2 * kEights; ++i) {
      const float4 four = stage.narrow.parts[0][line][own_vector ^ i];
      float* const own = &values[i / 2][i % 2 * 4];
      own[0] = four.x, own[1] = four.y, own[2] = four.z, own[3] = four.w;
    }
  } else {
    const uint32_t own_float = stage.narrow.raw.template place<false>(line, 8 * first);
#pragma unroll
    for (int i = 0; i < 8 * kEights; ++i)
      values[i / 8][i % 8] = stage.narrow.raw.values[(own_float ^ i % 8 * 4) + i * 32];
    ptx::sync_threads<1, kCopyThreads>();  // The parts overwrite what other threads read.
  }
#pragma unroll
  for (int i = 0; i < kEights; ++i) split_eight(stage, line, own_vector ^ 2 * i, values[i], squares);
}

// Where lines are adjacent and there is a square for each warp, a thread takes 4 lines x 8 depths of it, in vectors.
// Eight neighbouring lanes meet no conflict in the banks if they differ in their lines, their pairs differ in their
// depths, and the odd ones take the upper four depths first.
template <int Wide, int Narrow>
__device__ __forceinline__ void split_across_lines(FusedStage<Wide, Narrow>& stage, float2& squares) {
  const uint32_t lane = ptx::lane_number();
  const uint32_t first_line = threadIdx.x % kCopyThreads / 32 * 32 + lane % 8 * 4;
  const uint32_t vector = (lane / 2 + lane / 8) % 4 * 2 + lane % 2;
  const uint32_t own_float = stage.narrow.raw.template place<false>(first_line, 4 * vector);
  float values[4][8];
#pragma unroll
  for (uint32_t i = 0; i < 8; ++i) {
    const auto& four = reinterpret_cast<const float4&>(
        stage.narrow.raw.values[own_float ^ stage.narrow.raw.template place<false>(0, i)]);
    values[0][i] = four.x, values[1][i] = four.y, values[2][i] = four.z, values[3][i] = four.w;
  }
  __syncwarp();  // The square lies where its high parts go.
#pragma unroll
  for (uint32_t i = 0; i < 4; ++i) split_eight(stage, first_line + i, vector ^ first_line % 8 ^ i, values[i], squares);
}

template <int Wide, int Narrow, int Stages>
__device__ __forceinline__ void split_unit(const FusedProblem& problem, const FusedUnit& unit,
                                           FusedStage<Wide, Narrow>* stages, StageRings<Stages>& rings) {
  const bool depth_major = narrow_side(problem).input.depth_stride == 1;
#pragma unroll 1
  for (uint32_t steps = unit.steps(); steps > 0; --steps, rings.advance()) {
    rings.copied.wait_until_filled();
    float2 squares{};
    if (Narrow == kCopyThreads && !depth_major) {
      split_across_lines(stages[rings.copied.slot()], squares);
    } else {
      split_along_lines(stages[rings.copied.slot()], depth_major, squares);
    }
    const bool warns = __any_sync(~0U, !(squares.x + squares.y < kSafeSquares));
    if (threadIdx.x % 32 == 0)
      ptx::store_word(rings.warning(threadIdx.x / 32 % 4), __float_as_uint(warns ? kSafeSquares : 0));
    ptx::fence_for_async_units();
    ptx::arrive(rings.split.filled());
  }
}

}  // namespace gemmdock::kernels::tf32x3
