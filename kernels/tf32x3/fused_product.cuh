// FP32 from three TF32 products, with the split done on the way to the tensor cores. That runs at half the FP16 rate,
// but needs no pre-pass, so it wins where reading the operands once, or launching once, is what counts.
//
// One warpgroup copies both tiles to shared memory, and another splits the narrow one in place. Each of the others
// splits 64 lines of the wide tile into its registers, and multiplies.
#pragma once

#include <cstdint>

#include "kernels/ptx/dependent_launch.cuh"
#include "kernels/ptx/hopper_barrier.cuh"
#include "kernels/ptx/hopper_cluster.cuh"
#include "kernels/ptx/hopper_wgmma.cuh"
#include "kernels/ptx/shared_memory.cuh"
#include "kernels/tf32x3/fused_arguments.hpp"
#include "kernels/tf32x3/fused_multiply.cuh"
#include "kernels/tf32x3/fused_stage.cuh"
#include "kernels/tf32x3/fused_unit.cuh"

namespace gemmdock::kernels::tf32x3 {

// for_each_unit(work) calls work(unit) for this block's units, alike in all of its threads.
template <int Wide, int Narrow, int Stages, int StageBytes, class ForEachUnit>
__device__ __forceinline__ void multiply_units(const FusedProblem& problem, ForEachUnit for_each_unit) {
  using Stage = FusedStage<Wide, Narrow>;
  static_assert(sizeof(Stage) == StageBytes && StageBytes % 1024 == 0, "the swizzle repeats every 1024 bytes");
  static_assert(kFusedDepth == kRawDepth);
  constexpr int kMultiplyingWarps = Wide / 16;
  auto* stage_memory = reinterpret_cast<uint8_t*>(ptx::dynamic_shared_floats());
  auto* stages = reinterpret_cast<Stage*>(stage_memory + (-ptx::shared_address(stage_memory) & 1023));
  StageRings<Stages> rings(ptx::shared_address(stages + Stages));
  if (threadIdx.x == 0) rings.copied.init(kCopyThreads, 32 * kMultiplyingWarps);
  if (threadIdx.x == 32) rings.split.init(kCopyThreads, 1);
  __syncthreads();

  const uint32_t warp = ptx::warp_number();
  if (warp < kMultiplyingWarps) {
    ptx::claim_registers<Wide == 128 ? 192 : 136>();
    for_each_unit([&](const FusedUnit& unit) { multiply_unit(problem, unit, stages, rings); });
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

template <int Wide, int Narrow, int Stages, int StageBytes>
__device__ __forceinline__ void fused_product(const FusedProblem& problem) {
  if (is_called_off(problem.gemm)) return;
  multiply_units<Wide, Narrow, Stages, StageBytes>(problem, [&](auto work) {
    for (uint32_t index = blockIdx.x; index < problem.units; index += gridDim.x) {
      const FusedUnit unit = FusedUnit::at(problem, Wide, Narrow, index);
      if (index == blockIdx.x) ptx::wait_for_prior_grids();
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
