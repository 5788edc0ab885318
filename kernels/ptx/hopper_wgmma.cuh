// Warpgroup matrix multiplies, and the register moves that go with them (sm_90a).
//
// A warpgroup is four warps. It multiplies 64 rows by N columns; lane 4g + t of warp w then holds, in sums[4j + 2s +
// c], row 16w + 8s + g of column 8j + 2t + c.
#pragma once

#include <cstdint>

namespace gemmdock::kernels::ptx {

template <int Registers>
__device__ __forceinline__ void release_registers() {
  asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(Registers));
}

template <int Registers>
__device__ __forceinline__ void claim_registers() {
  asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(Registers));
}

// Stops the compiler from moving its own use of these registers across a multiply that is still running.
template <int Count>
__device__ __forceinline__ void pin(float (&values)[Count]) {
#pragma unroll
  for (int i = 0; i < Count; ++i) asm volatile("" : "+f"(values[i])::"memory");
}

template <int Count>
__device__ __forceinline__ void pin(uint32_t (&values)[Count]) {
#pragma unroll
  for (int i = 0; i < Count; ++i) asm volatile("" : "+r"(values[i])::"memory");
}

// Starts the multiplies into `sums` that `issue` names. Their registers are off limits until finish_multiplies().
template <int Count, class Issue>
__device__ __forceinline__ void start_multiplies(float (&sums)[Count], Issue issue) {
  pin(sums);
  asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
  issue();
  asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
}

// The `Later` that were started since may go on.
template <int Later = 0, int Count>
__device__ __forceinline__ void finish_multiplies(float (&sums)[Count]) {
  asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(Later) : "memory");
  pin(sums);
}

#define GEMMDOCK_SUMS_4(i) "+f"(sums[i]), "+f"(sums[(i) + 1]), "+f"(sums[(i) + 2]), "+f"(sums[(i) + 3])
#define GEMMDOCK_SUMS_16(i) \
  GEMMDOCK_SUMS_4(i), GEMMDOCK_SUMS_4((i) + 4), GEMMDOCK_SUMS_4((i) + 8), GEMMDOCK_SUMS_4((i) + 12)
#define GEMMDOCK_BITS_4(a) \
  "r"(__float_as_uint((a)[0])), "r"(__float_as_uint((a)[1])), "r"(__float_as_uint((a)[2])), "r"(__float_as_uint((a)[3]))

// sums = a b, plus sums if `accumulate`, over 16 values of k.
__device__ __forceinline__ void multiply_fp16(float (&sums)[64], uint64_t a, uint64_t b, bool accumulate) {
  asm volatile(
      "{.reg .pred keep; setp.ne.b32 keep, %66, 0; wgmma.mma_async.sync.aligned.m64n128k16.f32.f16.f16 "
      "{%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, "
      "%16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31, "
      "%32, %33, %34, %35, %36, %37, %38, %39, %40, %41, %42, %43, %44, %45, %46, %47, "
      "%48, %49, %50, %51, %52, %53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63}, "
      "%64, %65, keep, 1, 1, 0, 0;}"
      : GEMMDOCK_SUMS_16(0), GEMMDOCK_SUMS_16(16), GEMMDOCK_SUMS_16(32), GEMMDOCK_SUMS_16(48)
      : "l"(a), "l"(b), "r"(static_cast<int>(accumulate)));
}

// The same for N = 128 and 64, with `a` in registers.
// Lane 4g + t gives a[s + 2d] = row 8s + g at depths 8d + 2t and the next.
__device__ __forceinline__ void multiply_fp16(float (&sums)[64], const uint32_t (&a)[4], uint64_t b, bool accumulate) {
  asm volatile(
      "{.reg .pred keep; setp.ne.b32 keep, %69, 0; wgmma.mma_async.sync.aligned.m64n128k16.f32.f16.f16 "
      "{%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, "
      "%16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31, "
      "%32, %33, %34, %35, %36, %37, %38, %39, %40, %41, %42, %43, %44, %45, %46, %47, "
      "%48, %49, %50, %51, %52, %53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63}, "
      "{%64, %65, %66, %67}, %68, keep, 1, 1, 0;}"
      : GEMMDOCK_SUMS_16(0), GEMMDOCK_SUMS_16(16), GEMMDOCK_SUMS_16(32), GEMMDOCK_SUMS_16(48)
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "l"(b), "r"(static_cast<int>(accumulate)));
}

__device__ __forceinline__ void multiply_fp16(float (&sums)[32], const uint32_t (&a)[4], uint64_t b, bool accumulate) {
  asm volatile(
      "{.reg .pred keep; setp.ne.b32 keep, %37, 0; wgmma.mma_async.sync.aligned.m64n64k16.f32.f16.f16 "
      "{%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, "
      "%16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31}, "
      "{%32, %33, %34, %35}, %36, keep, 1, 1, 0;}"
      : GEMMDOCK_SUMS_16(0), GEMMDOCK_SUMS_16(16)
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "l"(b), "r"(static_cast<int>(accumulate)));
}

// The same over 8 values of k, for N = 128, 64 and 32. Lane 4g + t gives a[s + 2d] = row 8s + g at depth 4d + t.
__device__ __forceinline__ void multiply_tf32(float (&sums)[64], const float (&a)[4], uint64_t b, bool accumulate) {
  asm volatile(
      "{.reg .pred keep; setp.ne.b32 keep, %69, 0; wgmma.mma_async.sync.aligned.m64n128k8.f32.tf32.tf32 "
      "{%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, "
      "%16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31, "
      "%32, %33, %34, %35, %36, %37, %38, %39, %40, %41, %42, %43, %44, %45, %46, %47, "
      "%48, %49, %50, %51, %52, %53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63}, "
      "{%64, %65, %66, %67}, %68, keep, 1, 1;}"
      : GEMMDOCK_SUMS_16(0), GEMMDOCK_SUMS_16(16), GEMMDOCK_SUMS_16(32), GEMMDOCK_SUMS_16(48)
      : GEMMDOCK_BITS_4(a), "l"(b), "r"(static_cast<int>(accumulate)));
}

__device__ __forceinline__ void multiply_tf32(float (&sums)[32], const float (&a)[4], uint64_t b, bool accumulate) {
  asm volatile(
      "{.reg .pred keep; setp.ne.b32 keep, %37, 0; wgmma.mma_async.sync.aligned.m64n64k8.f32.tf32.tf32 "
      "{%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, "
      "%16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31}, "
      "{%32, %33, %34, %35}, %36, keep, 1, 1;}"
      : GEMMDOCK_SUMS_16(0), GEMMDOCK_SUMS_16(16)
      : GEMMDOCK_BITS_4(a), "l"(b), "r"(static_cast<int>(accumulate)));
}

__device__ __forceinline__ void multiply_tf32(float (&sums)[16], const float (&a)[4], uint64_t b, bool accumulate) {
  asm volatile(
      "{.reg .pred keep; setp.ne.b32 keep, %21, 0; wgmma.mma_async.sync.aligned.m64n32k8.f32.tf32.tf32 "
      "{%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15}, "
      "{%16, %17, %18, %19}, %20, keep, 1, 1;}"
      : GEMMDOCK_SUMS_16(0)
      : GEMMDOCK_BITS_4(a), "l"(b), "r"(static_cast<int>(accumulate)));
}

#undef GEMMDOCK_BITS_4
#undef GEMMDOCK_SUMS_16
#undef GEMMDOCK_SUMS_4

}  // namespace gemmdock::kernels::ptx
