// Conversions of FP16 for which CUDA has no function.
#pragma once

#include <cuda_fp16.h>

#include <cstdint>

namespace gemmdock::kernels::ptx {

// Rounds to nearest, but gives the largest half in place of Inf.
__device__ __forceinline__ __half2 to_finite_halves(float first, float second) {
  __half2 halves;
  asm("cvt.rn.satfinite.f16x2.f32 %0, %2, %1;" : "=r"(reinterpret_cast<uint32_t&>(halves)) : "f"(first), "f"(second));
  return halves;
}

// Between two floats and a register as wgmma takes it.
__device__ __forceinline__ uint32_t to_half_bits(float first, float second) {
  uint32_t bits = 0;
  asm("cvt.rn.f16x2.f32 %0, %2, %1;" : "=r"(bits) : "f"(first), "f"(second));
  return bits;
}

__device__ __forceinline__ float2 from_half_bits(uint32_t bits) {
  return __half22float2(__half2_raw{static_cast<uint16_t>(bits), static_cast<uint16_t>(bits >> 16)});
}

}  // namespace gemmdock::kernels::ptx
