// Left alone, two multiplying warpgroups drift into step, and the tensor cores idle while both add and split.
#pragma once

#include <cstdint>

#include "kernels/ptx/named_barrier.cuh"

namespace gemmdock::kernels::tf32x3 {

template <int Wide>
struct Turns {
  static constexpr uint32_t kFirstBarrier = 3;

  __device__ __forceinline__ static void take(uint32_t warp) {
    if constexpr (Wide > 64) ptx::wait_for_warpgroup(kFirstBarrier + warp / 4);
  }
  __device__ __forceinline__ static void pass(uint32_t warp) {
    if constexpr (Wide > 64) ptx::signal_warpgroup(kFirstBarrier + 1 - warp / 4);
  }
};

}  // namespace gemmdock::kernels::tf32x3
