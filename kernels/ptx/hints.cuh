// Hints to the compiler and to the cache, which change no result.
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

__device__ __forceinline__ float* afresh(float* value) {
  asm volatile("" : "+l"(value));
  return value;
}

// Like __ldg, but L2 fetches the whole line of 128 bytes, for neighbours who will soon read the rest.
__device__ __forceinline__ float load_with_line(const float* address) {
  float value = 0;
  asm volatile("ld.global.nc.L2::128B.f32 %0, [%1];" : "=f"(value) : "l"(address));
  return value;
}

__device__ __forceinline__ float4 load_with_line(const float4* address) {
  float4 value;
  asm volatile("ld.global.nc.L2::128B.v4.f32 {%0, %1, %2, %3}, [%4];"
               : "=f"(value.x), "=f"(value.y), "=f"(value.z), "=f"(value.w)
               : "l"(address));
  return value;
}

}  // namespace gemmdock::kernels::ptx
