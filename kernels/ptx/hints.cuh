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

template <class Value>
__device__ __forceinline__ Value* afresh(Value* value) {
  asm volatile("" : "+l"(value));
  return value;
}

// Leaves the values undefined, at no cost, so that their registers are free up to here.
template <int Count>
__device__ __forceinline__ void forget(float (&values)[Count]) {
#pragma unroll
  for (int i = 0; i < Count; ++i) asm volatile("" : "=f"(values[i]));
}

// For `if (placed_last(x)) A else B`, which puts B's code ahead of A's: the assembler ignores [[unlikely]]. A launch
// fetches a kernel's first 64 KiB ahead, and what lies past them takes microseconds the first time that it runs.
__device__ __forceinline__ bool placed_last(bool condition) { return afresh(condition ? 0U : 1U) == 0; }

// threadIdx.x % 32, read where it is needed rather than kept in a register.
__device__ __forceinline__ uint32_t lane_number() {
  uint32_t lane = 0;
  asm volatile("mov.u32 %0, %%laneid;" : "=r"(lane));
  return lane;
}

// Likewise. The shuffle tells the compiler that a warp agrees, which keeps what follows in uniform registers.
__device__ __forceinline__ uint32_t warp_number() { return __shfl_sync(~0U, afresh(threadIdx.x) / 32, 0); }

// Asks L2 for the 32 bytes around an address.
__device__ __forceinline__ void prefetch_sector(const float* address) {
  asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
}

// For store_with_policy(): whether what is stored should leave L2 before anything else does.
__device__ __forceinline__ uint64_t eviction_policy(bool leaves_first) {
  uint64_t first = 0;
  uint64_t normal = 0;
  asm volatile("createpolicy.fractional.L2::evict_first.b64 %0;" : "=l"(first));
  asm volatile("createpolicy.fractional.L2::evict_normal.b64 %0;" : "=l"(normal));
  return leaves_first ? first : normal;
}

__device__ __forceinline__ void store_with_policy(float* address, float value, uint64_t policy) {
  asm volatile("st.global.L2::cache_hint.f32 [%0], %1, %2;" ::"l"(address), "f"(value), "l"(policy) : "memory");
}

__device__ __forceinline__ void store_with_policy(float* address, float4 value, uint64_t policy) {
  asm volatile("st.global.L2::cache_hint.v4.f32 [%0], {%1, %2, %3, %4}, %5;" ::"l"(address), "f"(value.x), "f"(value.y),
               "f"(value.z), "f"(value.w), "l"(policy)
               : "memory");
}

// Like __ldg, but L2 fetches the whole line of 128 bytes, for neighbours who will soon read the rest.
__device__ __forceinline__ void load_with_line(float (&values)[1], const float* address) {
  asm volatile("ld.global.nc.L2::128B.f32 %0, [%1];" : "=f"(values[0]) : "l"(address));
}

__device__ __forceinline__ void load_with_line(float (&values)[2], const float* address) {
  asm volatile("ld.global.nc.L2::128B.v2.f32 {%0, %1}, [%2];" : "=f"(values[0]), "=f"(values[1]) : "l"(address));
}

__device__ __forceinline__ void load_with_line(float (&values)[4], const float* address) {
  asm volatile("ld.global.nc.L2::128B.v4.f32 {%0, %1, %2, %3}, [%4];"
               : "=f"(values[0]), "=f"(values[1]), "=f"(values[2]), "=f"(values[3])
               : "l"(address));
}

}  // namespace gemmdock::kernels::ptx
