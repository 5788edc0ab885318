// A block's dynamic shared memory, and that of the other blocks in its cluster. Clusters need sm_90: below it the
// cluster functions trap, since no launch policy may reach them there.
#pragma once

#include <cstdint>

#include "kernels/ptx/hopper_cluster.cuh"

namespace gemmdock::kernels::ptx {

// Aligned to 16 bytes.
__device__ __forceinline__ float* dynamic_shared_floats() {
  extern __shared__ float4 dynamic_shared_vectors[];
  return reinterpret_cast<float*>(dynamic_shared_vectors);
}

// A barrier for all threads of the cluster, which also makes their writes to shared memory visible. It leaves
// global memory out, since a fence for that takes about as long as a read from it.
__device__ __forceinline__ void sync_cluster_blocks() {
#if __CUDA_ARCH__ >= 900
  asm volatile(GEMMDOCK_RELEASE_SHARED_TO_CLUSTER
               "barrier.cluster.arrive.relaxed.aligned;"
               "barrier.cluster.wait.aligned;" ::
                   : "memory");
#else
  __trap();
#endif
}

// The place that matches `local` in the shared memory of the cluster's block `rank`.
__device__ __forceinline__ const float* in_cluster_block(const float* local, [[maybe_unused]] int rank) {
#if __CUDA_ARCH__ >= 900
  const float* remote = nullptr;
  asm("mapa.u64 %0, %1, %2;" : "=l"(remote) : "l"(local), "r"(rank));
  return remote;
#else
  __trap();
  return local;
#endif
}

}  // namespace gemmdock::kernels::ptx
