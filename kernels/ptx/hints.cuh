// Hints to the compiler, which change no result.
#pragma once

#include <cstdint>

namespace gemmdock::kernels::ptx {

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
