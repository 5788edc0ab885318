// Barriers for some of a block's warps. Number 0 belongs to __syncthreads(). A warpgroup is four warps.
#pragma once

#include <cstdint>

namespace gemmdock::kernels::ptx {

template <int Number, int Threads>
__device__ __forceinline__ void sync_threads() {
  asm volatile("bar.sync %0, %1;" ::"n"(Number), "n"(Threads) : "memory");
}

// The same, which also says whether all of them voted yes.
template <int Number, int Threads>
__device__ __forceinline__ bool all_threads(bool vote) {
  uint32_t all = 0;
  asm volatile(
      "{.reg .pred own, all; setp.ne.u32 own, %1, 0; bar.red.and.pred all, %2, %3, own; selp.u32 %0, 1, 0, all;}"
      : "=r"(all)
      : "r"(static_cast<uint32_t>(vote)), "n"(Number), "n"(Threads)
      : "memory");
  return all != 0;
}

__device__ __forceinline__ void sync_warpgroup(uint32_t number) {
  asm volatile("bar.sync %0, 128;" ::"r"(number) : "memory");
}

__device__ __forceinline__ void sync_two_warps(uint32_t number) {
  asm volatile("bar.sync %0, 64;" ::"r"(number) : "memory");
}

// The two sides of a barrier at which one warpgroup waits for another, which goes on.
__device__ __forceinline__ void wait_for_warpgroup(uint32_t number) {
  asm volatile("bar.sync %0, 256;" ::"r"(number) : "memory");
}
__device__ __forceinline__ void signal_warpgroup(uint32_t number) {
  asm volatile("bar.arrive %0, 256;" ::"r"(number) : "memory");
}

}  // namespace gemmdock::kernels::ptx
