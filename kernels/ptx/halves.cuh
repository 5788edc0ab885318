// A conversion to FP16 for which CUDA has no function.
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

}  // namespace gemmdock::kernels::ptx
