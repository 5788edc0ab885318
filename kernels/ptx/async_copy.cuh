// Copies from global to shared memory that bypass the registers and finish in the background (sm_80 and later).
#pragma once

#include <cstdint>

namespace gemmdock::kernels::ptx {

// Starts a copy of `Bytes`, of which the first `source_bytes` are read and the rest are set to zero. Both addresses
// are aligned to `Bytes`.
template <int Bytes>
__device__ __forceinline__ void copy_async(void* shared, const void* global, int source_bytes = Bytes) {
  static_assert(Bytes == 4 || Bytes == 8 || Bytes == 16, "cp.async moves 4, 8 or 16 bytes");
  const auto target = static_cast<uint32_t>(__cvta_generic_to_shared(shared));
  if constexpr (Bytes == 16) {
    // Only the widest form can leave L1 out.
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(target), "l"(global), "r"(source_bytes)
                 : "memory");
  } else {
    asm volatile("cp.async.ca.shared.global [%0], [%1], %2, %3;" ::"r"(target), "l"(global), "n"(Bytes),
                 "r"(source_bytes)
                 : "memory");
  }
}

// Starts a copy of `Bytes` if `wanted`, and else writes zeros without touching `global`. Cheaper than a byte count.
template <int Bytes>
__device__ __forceinline__ void copy_async_or_zero(void* shared, const void* global, bool wanted) {
  static_assert(Bytes == 4 || Bytes == 16, "only single floats and vectors of four are needed");
  const auto target = static_cast<uint32_t>(__cvta_generic_to_shared(shared));
  // NOLINTNEXTLINE(bugprone-branch-clone): it does not compare the instructions.
  if constexpr (Bytes == 16) {
    asm volatile("{ .reg .pred zero; setp.eq.b32 zero, %2, 0; cp.async.cg.shared.global [%0], [%1], 16, zero; }"
                 :
                 : "r"(target), "l"(global), "r"(static_cast<int>(wanted))
                 : "memory");
  } else {
    asm volatile("{ .reg .pred zero; setp.eq.b32 zero, %2, 0; cp.async.ca.shared.global [%0], [%1], 4, zero; }"
                 :
                 : "r"(target), "l"(global), "r"(static_cast<int>(wanted))
                 : "memory");
  }
}

// Closes this thread's copies since the last commit into one group, which may be empty.
__device__ __forceinline__ void commit_copies() { asm volatile("cp.async.commit_group;" ::: "memory"); }

// Waits for all but the newest `Pending` of this thread's groups. Other threads see the data after a barrier.
template <int Pending>
__device__ __forceinline__ void wait_for_copies() {
  asm volatile("cp.async.wait_group %0;" ::"n"(Pending) : "memory");
}

}  // namespace gemmdock::kernels::ptx
