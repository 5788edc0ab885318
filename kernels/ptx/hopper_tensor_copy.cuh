// Copies by the Tensor Memory Accelerator (TMA) of a box out of a tensor that the host has described (sm_90 and later).
#pragma once

#include <cstdint>

namespace gemmdock::kernels::ptx {

// What a launch policy gets from Recorder::tensor_map(). A kernel takes it as a __grid_constant__ parameter.
struct alignas(64) TensorMap {
  uint64_t opaque[16];
};

// True in one lane of a whole warp. The assembler then needs no loop over the lanes around a copy.
__device__ __forceinline__ bool is_elected() {
  uint32_t elected = 0;
  asm volatile("{.reg .pred chosen; elect.sync _|chosen, 0xffffffff; selp.u32 %0, 1, 0, chosen;}" : "=r"(elected));
  return elected != 0;
}

__device__ __forceinline__ void prefetch_map(const TensorMap& map) {
  asm volatile("prefetch.tensormap [%0];" ::"l"(&map) : "memory");
}

// Starts the copy of the box whose corner is (x, y, z). What lies outside the tensor arrives as zero, and all of the
// box's bytes count towards the barrier. The target is aligned to 128 bytes, or with a swizzle to eight of its lines.
__device__ __forceinline__ void copy_box(uint32_t target, const TensorMap& map, int x, int y, int z, uint32_t barrier) {
  asm volatile(
      "cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1, {%2, %3, %4}], [%5];"
      :
      : "r"(target), "l"(&map), "r"(x), "r"(y), "r"(z), "r"(barrier)
      : "memory");
}

// A copy the other way, with a policy for L2. What lies outside the tensor is left out.
__device__ __forceinline__ void store_box(const TensorMap& map, int x, int y, int z, uint32_t source, uint64_t policy) {
  asm volatile(
      "cp.async.bulk.tensor.3d.global.shared::cta.bulk_group.L2::cache_hint [%0, {%1, %2, %3}], [%4], %5;"
      "cp.async.bulk.commit_group;"
      :
      : "l"(&map), "r"(x), "r"(y), "r"(z), "r"(source), "l"(policy)
      : "memory");
}

// Returns once this thread's stores need their shared memory no more. A block must not end before that.
__device__ __forceinline__ void wait_until_boxes_are_read() {
  asm volatile("cp.async.bulk.wait_group.read 0;" ::: "memory");
}

}  // namespace gemmdock::kernels::ptx
