// Copies by the Tensor Memory Accelerator (TMA) of a box out of a tensor that the host has described (sm_90 and later).
#pragma once

#include <cstdint>

namespace gemmdock::kernels::ptx {

// What a launch policy gets from Recorder::tensor_map(). A kernel takes it as a __grid_constant__ parameter.
struct alignas(64) TensorMap {
  uint64_t opaque[16];
};

// Starts the copy of the box whose corner is (x, y, z). What lies outside the tensor arrives as zero, and all of the
// box's bytes count towards the barrier. The target is aligned to 128 bytes, or with a swizzle to eight of its lines.
__device__ __forceinline__ void copy_box(uint32_t target, const TensorMap& map, int x, int y, int z, uint32_t barrier) {
  asm volatile(
      "cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1, {%2, %3, %4}], [%5];"
      :
      : "r"(target), "l"(&map), "r"(x), "r"(y), "r"(z), "r"(barrier)
      : "memory");
}

}  // namespace gemmdock::kernels::ptx
