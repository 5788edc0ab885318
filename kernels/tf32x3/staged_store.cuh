// The fused kernel's store for short sums. A tile waits in shared memory for TMA, and its warps go on to the next.
#pragma once

#include <cstdint>

#include "kernels/common/raw_tile.cuh"
#include "kernels/ptx/hints.cuh"
#include "kernels/ptx/hopper_barrier.cuh"
#include "kernels/ptx/hopper_tensor_copy.cuh"
#include "kernels/ptx/named_barrier.cuh"
#include "kernels/tf32x3/fused_unit.cuh"

namespace gemmdock::kernels::tf32x3 {

// Where FusedProblem::c_is_mapped. Two warps share a box of 32 rows, swizzled by its columns.
template <int Count>
__device__ __forceinline__ void store_staged(const float (&sums)[Count], const FusedProblem& problem,
                                             const FusedUnit& unit, uint32_t warp, const ptx::TensorMap& map,
                                             float* staged) {
  constexpr uint32_t kFirstBarrier = 5;
  const Output& c = problem.gemm.c;
  const uint32_t lane = ptx::lane_number();
  const int64_t first_row = unit.wide_line + warp / 2 * 32;
  const uint32_t row = warp % 2 * 16 + lane / 4;
  float biases[2] = {-0.0F, -0.0F};
#pragma unroll
  for (int i = 0; i < 2; ++i) {
    const int64_t own = first_row + row + 8 * i;
    if (c.bias.data != nullptr && own < problem.gemm.m) biases[i] = c.bias.data[unit.batch * c.bias.batch_stride + own];
  }
  float* const box = staged + warp / 2 * 32 * 2 * Count;
  const uint32_t first = place_in_runs<32>(lane % 4 * 2, row);
  ptx::wait_until_boxes_are_read();
  ptx::sync_two_warps(kFirstBarrier + warp / 2);
#pragma unroll
  for (uint32_t i = 0; i < Count; ++i) {
    (box + i / 4 * 8 * 32)[first ^ place_in_runs<32>(i % 2, i / 2 % 2 * 8)] = fmaf(sums[i], c.alpha, biases[i / 2 % 2]);
  }
  ptx::fence_for_async_units();
  ptx::sync_two_warps(kFirstBarrier + warp / 2);
  if (warp % 2 == 0 && ptx::is_elected()) {
    ptx::store_box(map, static_cast<int>(first_row), static_cast<int>(unit.narrow_line), static_cast<int>(unit.batch),
                   ptx::shared_address(box), ptx::eviction_policy(problem.streams_c != 0));
  }
  __syncwarp();
}

}  // namespace gemmdock::kernels::tf32x3
