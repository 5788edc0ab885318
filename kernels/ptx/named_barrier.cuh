// Barriers for some of a block's warps. Number 0 belongs to __syncthreads(). A warpgroup is four warps.
#pragma once

#include <cstdint>

namespace gemmdock::kernels::ptx {

template <int Number, int Threads>
__device__ __forceinline__ void sync_threads() {
  asm volatile("bar.sync %0, %1;" ::"n"(Number), "n"(Threads) : "memory");
}

__device__ __forceinline__ void sync_warpgroup(uint32_t number) {
  asm volatile("bar.sync %0, 128;" ::"r"(number) : "memory");
}

// The two sides of a barrier at which one warpgroup waits for another, which goes on.
__device__ __forceinline__ void wait_for_warpgroup(uint32_t number) {
  asm volatile("bar.sync %0, 256;" ::"r"(number) : "memory");
}
__device__ __forceinline__ void signal_warpgroup(uint32_t number) {
  asm volatile("bar.arrive %0, 256;" ::"r"(number) : "memory");
}

// A barrier for one warpgroup, which returns whether any thread's vote was true.
__device__ __forceinline__ bool any_in_warpgroup(uint32_t number, bool vote) {
  uint32_t any = 0;
  asm volatile(
      "{.reg .pred vote; setp.ne.u32 vote, %2, 0; bar.red.or.pred vote, %1, 128, vote; selp.u32 %0, 1, 0, vote;}"
      : "=r"(any)
      : "r"(number), "r"(static_cast<int>(vote))
      : "memory");
  return __any_sync(~0U, any != 0);  // Shows the compiler that a warp agrees.
}

}  // namespace gemmdock::kernels::ptx
