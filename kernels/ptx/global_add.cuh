// Additions that L2 carries out, so that a kernel with beta = 1 need not wait for C. Each element gets one, so they
// leave the bits repeatable. No term may be under kernels::kLeastAddend.
#pragma once

#include <cstdint>

namespace gemmdock::kernels::ptx {

__device__ __forceinline__ void add_with_policy(float* address, float value, uint64_t policy) {
  asm volatile("red.global.add.L2::cache_hint.f32 [%0], %1, %2;" ::"l"(address), "f"(value), "l"(policy) : "memory");
}

__device__ __forceinline__ void add_with_policy(float* address, float4 value, uint64_t policy) {
#if __CUDA_ARCH__ >= 900
  asm volatile("red.global.add.L2::cache_hint.v4.f32 [%0], {%1, %2, %3, %4}, %5;" ::"l"(address), "f"(value.x),
               "f"(value.y), "f"(value.z), "f"(value.w), "l"(policy)
               : "memory");
#else
  add_with_policy(address, value.x, policy), add_with_policy(address + 1, value.y, policy);
  add_with_policy(address + 2, value.z, policy), add_with_policy(address + 3, value.w, policy);
#endif
}

}  // namespace gemmdock::kernels::ptx
