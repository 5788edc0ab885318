// Counters in global memory, through which a block tells others that its writes are there.
#pragma once

#include <cstdint>

namespace gemmdock::kernels::ptx {

// Publishes this thread's writes, and those of the threads that it has met at a barrier since.
__device__ __forceinline__ void count_published(uint32_t* counter) {
  asm volatile("red.release.gpu.global.add.u32 [%0], 1;" ::"l"(counter) : "memory");
}

// The same, which also returns the count before, and sees what that stands for.
__device__ __forceinline__ uint32_t exchange_count(uint32_t* counter) {
  uint32_t before = 0;
  asm volatile("atom.acq_rel.gpu.global.add.u32 %0, [%1], 1;" : "=r"(before) : "l"(counter) : "memory");
  return before;
}

__device__ __forceinline__ uint32_t read_count(const uint32_t* counter) {
  uint32_t count = 0;
  asm volatile("ld.acquire.gpu.global.u32 %0, [%1];" : "=r"(count) : "l"(counter) : "memory");
  return count;
}

// After this, TMA too reads what was published (sm_90 and later).
__device__ __forceinline__ void wait_for_count(const uint32_t* counter, uint32_t count) {
  asm volatile(
      "{.reg .pred done; .reg .b32 seen; retry: ld.acquire.gpu.global.u32 seen, [%0]; setp.ge.u32 done, seen, %1;"
      "@!done bra retry; fence.proxy.async.global;}" ::"l"(counter),
      "r"(count)
      : "memory");
}

}  // namespace gemmdock::kernels::ptx
