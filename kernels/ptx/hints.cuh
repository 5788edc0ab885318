// Hints to the cache and to the compiler. None changes a result.
#pragma once

#include <cstdint>

namespace gemmdock::kernels::ptx {

__device__ __forceinline__ void prefetch_to_l2(const void* global) {
  asm volatile("prefetch.global.L2 [%0];" ::"l"(global));
}

// Hides a value's origin, so that what follows from it is worked out again rather than kept in registers.
__device__ __forceinline__ int64_t afresh(int64_t value) {
  asm volatile("" : "+l"(value));
  return value;
}

__device__ __forceinline__ uint32_t afresh(uint32_t value) {
  asm volatile("" : "+r"(value));
  return value;
}

}  // namespace gemmdock::kernels::ptx
