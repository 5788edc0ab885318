// FP32 from three TF32 products, with the split done on the way to the tensor cores. That runs at half the FP16 rate,
// but needs no pre-pass, so it wins where reading the operands once, or launching once, is what counts.
//
// One warpgroup copies both tiles to shared memory, and another splits the narrow one in place. Each of the others
// splits 64 lines of the wide tile into its registers, and multiplies.
#pragma once

#include <cstdint>

#include "kernels/ptx/dependent_launch.cuh"
#include "kernels/ptx/hopper_barrier.cuh"
#include "kernels/ptx/hopper_wgmma.cuh"
#include "kernels/split/fused_arguments.hpp"
#include "kernels/split/fused_unit.cuh"
#include "kernels/split/raw_tile.cuh"
#include "kernels/split/ring.cuh"
#include "kernels/split/tf32_split.cuh"

#ifndef AHEAD
#define AHEAD 64
#endif
namespace gemmdock::kernels::split {

template <int Wide, int Narrow>
struct FusedStage {
  union {
    RawTile<Narrow> raw;
    float4 parts[2][Narrow][kFusedDepth / 4];  // High and low, as wgmma reads them.
  } narrow;
  RawTile<Wide> wide;
};

// A stage passes from the copying warpgroup to the splitting one, on to those that multiply, and back.
template <int Stages>
struct StageRings {
  Ring<Stages> copied, split;

  __device__ __forceinline__ explicit StageRings(uint32_t barriers)
      : copied(barriers), split(barriers + Ring<Stages>::kBytes) {}
  __device__ __forceinline__ void advance() { copied.advance(), split.advance(); }
};

template <int Wide, int Narrow, int Stages>
__device__ __forceinline__ void copy_unit(const FusedProblem& problem, const FusedUnit& unit,
                                          FusedStage<Wide, Narrow>* stages, StageRings<Stages>& rings) {
  const auto window = [&](const Side& side, int64_t line, int lines) {
    return Window::on(side.input, unit.batch, line, side.lines, lines, unit.depth, unit.end_depth);
  };
  Window wide = window(wide_side(problem), unit.wide_line, Wide);
  Window narrow = window(narrow_side(problem), unit.narrow_line, Narrow);
#pragma unroll 1
  for (; wide.depth_left > 0; wide.advance(), narrow.advance(), rings.advance()) {
    rings.copied.wait_until_emptied();
    stages[rings.copied.slot()].narrow.raw.copy(narrow, threadIdx.x % kCopyThreads);
    stages[rings.copied.slot()].wide.copy(wide, threadIdx.x % kCopyThreads);
    ptx::arrive_after_copies(rings.copied.filled());
  }
}

template <int Wide, int Narrow>
__device__ __forceinline__ void split_narrow_tile(FusedStage<Wide, Narrow>& stage, bool depth_major) {
  const uint32_t thread = threadIdx.x % kCopyThreads;
  constexpr int kPieces = Narrow * kFusedDepth / 4 / kCopyThreads;
  const uint32_t line = thread % Narrow;
  const uint32_t first = thread / Narrow * kPieces;
  float4 pieces[kPieces];
  if (depth_major) {
    const auto* source = reinterpret_cast<const float4*>(stage.narrow.raw.values + line * RawTile<Narrow>::kDepthMajorPitch);
#pragma unroll
    for (int i = 0; i < kPieces; ++i) pieces[i] = source[first + i];
  } else {
    constexpr int kPitch = RawTile<Narrow>::kLineMajorPitch;
#pragma unroll
    for (int i = 0; i < kPieces; ++i) {
      const float* source = stage.narrow.raw.values + (first + i) * 4 * kPitch + line;
      pieces[i] = {source[0], source[kPitch], source[2 * kPitch], source[3 * kPitch]};
    }
  }
  ptx::sync_threads<1, kCopyThreads>();  // The parts overwrite what other threads read.
#pragma unroll
  for (int i = 0; i < kPieces; ++i) {
    const Tf32Parts x = split_tf32(pieces[i].x), y = split_tf32(pieces[i].y);
    const Tf32Parts z = split_tf32(pieces[i].z), w = split_tf32(pieces[i].w);
    const uint32_t swizzled = (first + i) ^ (line % 8);
    stage.narrow.parts[0][line][swizzled] = {x.high, y.high, z.high, w.high};
    stage.narrow.parts[1][line][swizzled] = {x.low, y.low, z.low, w.low};
  }
}

template <int Wide, int Narrow, int Stages>
__device__ __forceinline__ void split_unit(const FusedProblem& problem, const FusedUnit& unit,
                                           FusedStage<Wide, Narrow>* stages, StageRings<Stages>& rings) {
  const bool depth_major = narrow_side(problem).input.depth_stride == 1;
#pragma unroll 1
  for (uint32_t steps = unit.steps(); steps > 0; --steps, rings.advance()) {
    rings.copied.wait_until_filled();
    split_narrow_tile(stages[rings.copied.slot()], depth_major);
    ptx::fence_for_async_units();
    ptx::arrive(rings.split.filled());
  }
}

template <int Wide, bool DepthMajor>
__device__ __forceinline__ void split_wide_tile(float (&high)[4][4], float (&low)[4][4], const RawTile<Wide>& tile,
                                                int warp) {
  const int line_stride = RawTile<Wide>::line_stride(DepthMajor);
  const int depth_stride = RawTile<Wide>::depth_stride(DepthMajor);
  const float* own = tile.values + (16 * warp + threadIdx.x % 32 / 4) * line_stride + threadIdx.x % 4 * depth_stride;
#pragma unroll
  for (int i = 0; i < 16; ++i) {
    const Tf32Parts parts = split_tf32(own[i % 2 * 8 * line_stride + i / 2 * 4 * depth_stride]);
    high[i / 4][i % 4] = parts.high;
    low[i / 4][i % 4] = parts.low;
  }
}

// The tensor core truncates as it adds. So the small cross terms go first, and the FP32 units add up the steps.
template <int Wide, int Narrow>
__device__ __forceinline__ void multiply_step(float (&partial)[Narrow / 2], const FusedStage<Wide, Narrow>& stage,
                                              bool depth_major, int warp) {
  float high[4][4];
  float low[4][4];
  if (depth_major) {
    split_wide_tile<Wide, true>(high, low, stage.wide, warp);
  } else {
    split_wide_tile<Wide, false>(high, low, stage.wide, warp);
  }
  const ptx::SharedOperand<1024> narrow(ptx::shared_address(&stage.narrow));
  constexpr int kLowPart = sizeof(stage.narrow.parts[0]);
#pragma unroll
  for (int i = 0; i < 4; ++i) ptx::pin(high[i]), ptx::pin(low[i]);
  ptx::multiply_and_wait(partial, [&] {
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      ptx::multiply_tf32(partial, low[i], narrow.at(32 * i), i != 0);
      ptx::multiply_tf32(partial, high[i], narrow.at(kLowPart + 32 * i), true);
    }
#pragma unroll
    for (int i = 0; i < 4; ++i) ptx::multiply_tf32(partial, high[i], narrow.at(32 * i), true);
  });
}

template <int Wide, int Narrow, int Stages>
__device__ __forceinline__ void multiply_unit(const FusedProblem& problem, FusedUnit unit,
                                              FusedStage<Wide, Narrow>* stages, StageRings<Stages>& rings, int warp) {
  const bool depth_major = wide_side(problem).input.depth_stride == 1;
  float sums[Narrow / 2] = {};
  float partial[Narrow / 2];
#ifdef AHEAD
  if constexpr (Narrow <= AHEAD) {
    float high[2][4][4], low[2][4][4];
    const auto prepare = [&](int turn, const Ring<Stages>& ring) {
      ring.wait_until_filled();
      if (depth_major) {
        split_wide_tile<Wide, true>(high[turn], low[turn], stages[ring.slot()].wide, warp);
      } else {
        split_wide_tile<Wide, false>(high[turn], low[turn], stages[ring.slot()].wide, warp);
      }
#pragma unroll
      for (int i = 0; i < 4; ++i) ptx::pin(high[turn][i]), ptx::pin(low[turn][i]);
    };
    prepare(0, rings.split);
#pragma unroll 1
    for (uint32_t steps = unit.steps(); steps > 0;) {
#pragma unroll
      for (int turn = 0; turn < 2; ++turn) {
        if (steps == 0) break;
        --steps;
        const ptx::SharedOperand<1024> narrow(ptx::shared_address(&stages[rings.split.slot()].narrow));
        const uint32_t emptied = rings.copied.emptied();
        rings.advance();
        ptx::pin(partial);
        asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
#pragma unroll
        for (int i = 0; i < 4; ++i) {
          ptx::multiply_tf32(partial, low[turn][i], narrow.at(32 * i), i != 0);
          ptx::multiply_tf32(partial, high[turn][i], narrow.at(Narrow * 128 + 32 * i), true);
        }
#pragma unroll
        for (int i = 0; i < 4; ++i) ptx::multiply_tf32(partial, high[turn][i], narrow.at(32 * i), true);
        asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
        if (steps > 0) prepare(1 - turn, rings.split);
        asm volatile("wgmma.wait_group.sync.aligned 0;" ::: "memory");
        ptx::pin(partial);
        ptx::arrive(emptied);
#pragma unroll
        for (int i = 0; i < Narrow / 2; ++i) sums[i] += partial[i];
      }
    }
  } else
#endif
#pragma unroll 1
  for (uint32_t steps = unit.steps(); steps > 0; --steps, rings.advance()) {
    rings.split.wait_until_filled();
    multiply_step(partial, stages[rings.split.slot()], depth_major, warp);
    ptx::arrive(rings.copied.emptied());
#pragma unroll
    for (int i = 0; i < Narrow / 2; ++i) sums[i] += partial[i];
  }

  // In a cluster this is the block's only unit, so the stages are free once all its warps are here.
  float4* published = reinterpret_cast<float4*>(stages) + warp * Narrow * 4 + threadIdx.x % 32;
  if (problem.cluster_blocks > 1) {
    ptx::sync_threads<2, 2 * Wide>();
    publish_sums(sums, published);
    unit.depth = 0, unit.end_depth = problem.gemm.k;
  }
  finish_unit(sums, kTf32Unscale, problem, unit, warp, published);
  if (problem.cluster_blocks > 1) ptx::cluster_leave(), ptx::cluster_wait();
}

template <int Wide, int Narrow, int Stages, int StageBytes>
__device__ __forceinline__ void fused_product(const FusedProblem& problem) {
  using Stage = FusedStage<Wide, Narrow>;
  static_assert(sizeof(Stage) == StageBytes && StageBytes % 1024 == 0, "the swizzle repeats every 1024 bytes");
  static_assert(kFusedDepth == kRawDepth);
  constexpr int kMultiplyingWarps = Wide / 16;
  extern __shared__ uint8_t stage_memory[];
  auto* stages = reinterpret_cast<Stage*>(stage_memory + (-ptx::shared_address(stage_memory) & 1023));
  StageRings<Stages> rings(ptx::shared_address(stages + Stages));
  if (threadIdx.x == 0) rings.copied.init(kCopyThreads, 32 * kMultiplyingWarps);
  if (threadIdx.x == 32) rings.split.init(kCopyThreads, 1);
  __syncthreads();
  ptx::launch_dependents();

  const auto for_each_unit = [&](auto work) {
    for (uint32_t index = blockIdx.x; index < problem.units; index += gridDim.x) {
      const FusedUnit unit(problem, Wide, Narrow, index);
      if (index == blockIdx.x) ptx::wait_for_prior_grids();
      work(unit);
    }
  };
  const int warp = __shfl_sync(~0U, static_cast<int>(threadIdx.x / 32), 0);
  if (warp < kMultiplyingWarps) {
    ptx::claim_registers<Wide == 128 ? 192 : 136>();
    for_each_unit([&](const FusedUnit& unit) { multiply_unit(problem, unit, stages, rings, warp); });
  } else if (warp < kMultiplyingWarps + 4) {
    ptx::release_registers<Wide == 128 ? 64 : 48>();
    for_each_unit([&](const FusedUnit& unit) { split_unit(problem, unit, stages, rings); });
  } else {
    ptx::release_registers<Wide == 128 ? 64 : 56>();
    for_each_unit([&](const FusedUnit& unit) { copy_unit(problem, unit, stages, rings); });
    ptx::commit_copies();
    ptx::wait_for_copies<0>();  // A thread must not end before the arrivals that it owes.
  }
}

}  // namespace gemmdock::kernels::split
