// FP32 from three TF32 products, or FP16 ones where a step's values allow, with the split done on the way to the tensor
// cores. That is slower than from packed operands, but needs no pre-pass, so it wins where reading the operands once,
// or launching once, is what counts.
//
// One warpgroup brings both tiles to shared memory, and another splits the narrow one in place. Each of the others
// splits 64 lines of the wide tile into its registers, and multiplies.
#pragma once

#include <cstdint>

#include "kernels/ptx/dependent_launch.cuh"
#include "kernels/ptx/hopper_barrier.cuh"
#include "kernels/ptx/hopper_cluster.cuh"
#include "kernels/ptx/hopper_wgmma.cuh"
#include "kernels/ptx/shared_memory.cuh"
#include "kernels/tf32x3/fused_arguments.hpp"
#include "kernels/tf32x3/fused_copy.cuh"
#include "kernels/tf32x3/fused_multiply.cuh"
#include "kernels/tf32x3/fused_split.cuh"
#include "kernels/tf32x3/fused_stage.cuh"
#include "kernels/tf32x3/fused_unit.cuh"

namespace gemmdock::kernels::tf32x3 {

// For a thread of each role. With none spent on cp.async, a splitting thread has enough that its stores need not wait
// for each other.
struct Registers {
  int multiplying, splitting, copying;
};

template <bool AllMapped, bool TriesFp16, int Wide>
constexpr Registers kRegisters = TriesFp16     ? Registers{208, 72, 24}
                                 : Wide == 128 ? (AllMapped ? Registers{192, 88, 40} : Registers{192, 64, 64})
                                               : (AllMapped ? Registers{136, 64, 40} : Registers{136, 48, 56});

// The two warpgroups that fill the stages.
template <Feed Fed, bool AllMapped, int Wide, int Narrow, int Stages, class ForEachUnit>
__device__ __forceinline__ void fill_stages(const FusedProblem& problem, TensorMaps maps, uint32_t warp,
                                            FusedStage<Wide, Narrow>* stages, StageRings<Stages>& rings,
                                            ForEachUnit for_each_unit) {
  constexpr Registers kOwn = kRegisters<AllMapped, kTriesFp16<Fed, Narrow>, Wide>;
  constexpr bool kPacked = Fed == Feed::kPacked;
  if (ptx::placed_last(warp < 4)) {
    ptx::release_registers<kOwn.splitting>();
    Fp16Splitter<kPacked> fp16;
    for_each_unit(
        [&](const FusedUnit& unit) { split_unit<kTriesFp16<Fed, Narrow>>(problem, unit, warp, stages, rings, fp16); });
  } else if constexpr (AllMapped) {
    ptx::release_registers<kOwn.copying>();
    for_each_unit([&](const FusedUnit& unit) {
      if (warp == 4) copy_boxes<kPacked>(problem, maps, unit, stages, rings);
    });
  } else {
    ptx::release_registers<kOwn.copying>();
    for_each_unit([&](const FusedUnit& unit) { copy_unit(problem, maps, unit, stages, rings); });
    ptx::commit_copies();
    ptx::wait_for_copies<0>();  // A thread must not end before the arrivals that it owes.
  }
}

// for_each_unit(work) calls work(unit) for this block's units, alike in all of its threads.
template <Feed Fed, int Wide, int Narrow, int Stages, int StageBytes, bool StagesC, class ForEachUnit>
__device__ __forceinline__ void multiply_units(const FusedProblem& problem, TensorMaps maps,
                                               ForEachUnit for_each_unit) {
  using Stage = FusedStage<Wide, Narrow>;
  static_assert(sizeof(Stage) == StageBytes && StageBytes % 1024 == 0, "the swizzle repeats every 1024 bytes");
  static_assert(kFusedDepth == kRawDepth);
  constexpr int kMultiplyingWarps = Wide / 16;
  auto* stage_memory = reinterpret_cast<uint8_t*>(ptx::dynamic_shared_floats());
  auto* stages = reinterpret_cast<Stage*>(stage_memory + (-ptx::shared_address(stage_memory) & 1023));
  StageRings<Stages> rings(ptx::shared_address(stages + Stages) + (StagesC ? Wide * Narrow * 4 : 0));
  const bool all_mapped =
      Fed == Feed::kEither ? (problem.wide_is_mapped & problem.narrow_is_mapped) != 0 : Fed != Feed::kThreads;
  if (threadIdx.x == 0) {
    rings.copied.init(all_mapped ? 1 : kCopyThreads, 32 * kMultiplyingWarps);
    ptx::fence_for_async_units();
  }
  if (threadIdx.x == 32) rings.split.init(kCopyThreads, 1);
  if (threadIdx.x == 64 && problem.wide_is_mapped != 0) ptx::prefetch_map(*maps.wide);
  if (threadIdx.x == 96 && problem.narrow_is_mapped != 0) ptx::prefetch_map(*maps.narrow);
  __syncthreads();

  const uint32_t warp = ptx::warp_number();
  if (Fed == Feed::kEither && ptx::placed_last(warp >= kMultiplyingWarps && !all_mapped)) {
    fill_stages<Fed, false>(problem, maps, warp - kMultiplyingWarps, stages, rings, for_each_unit);
  } else if (ptx::placed_last(warp < kMultiplyingWarps)) {
    ptx::claim_registers<kRegisters<true, kTriesFp16<Fed, Narrow>, Wide>.multiplying>();
    if (warp >= 4) Turns<Wide>::pass(warp);
    for_each_unit([&](const FusedUnit& unit) { multiply_unit<Fed, StagesC>(problem, maps, unit, stages, rings); });
    if constexpr (StagesC) ptx::wait_until_boxes_are_read();
    if (ptx::warp_number() < 4) Turns<Wide>::take(0);  // Leaves no barrier half full.
  } else {
    fill_stages<Fed, Fed != Feed::kThreads>(problem, maps, warp - kMultiplyingWarps, stages, rings, for_each_unit);
  }
}

template <Feed Fed, int Wide, int Narrow, int Stages, int StageBytes, bool StagesC>
__device__ __forceinline__ void fused_product(const FusedProblem& problem, TensorMaps maps) {
  if (is_called_off(problem.gemm)) return;
  multiply_units<Fed, Wide, Narrow, Stages, StageBytes, StagesC>(problem, maps, [&](auto work) {
    const uint32_t first = problem.round_starts[blockIdx.y] + blockIdx.x;
    for (uint32_t index = first; index < problem.round_starts[blockIdx.y + 1]; index += gridDim.x) {
      const FusedUnit unit = FusedUnit::at(problem, Wide, Narrow, index);
      if (index == first) ptx::wait_for_prior_grids();
      if (problem.gemm.is_symmetric == 0 || unit.wide_line + Wide > unit.narrow_line) {
        work(unit);
      } else if (problem.cluster_blocks.value > 1) {
        return;
      }
    }
    if (problem.cluster_blocks.value == 1) return;
    // The barrier at which the multiplying warps publish their sums, and one that keeps those alive while they are
    // read.
    if (threadIdx.x >= 2 * Wide) ptx::cluster_leave(), ptx::cluster_wait();
    ptx::cluster_leave(), ptx::cluster_wait();
  });
}

}  // namespace gemmdock::kernels::tf32x3
