// The cluster barrier in its two halves, for kernels that have work to do in between (sm_90 and later).
#pragma once

// Toolkits before 12.8 have only the slower fence, which covers global memory too.
#if __CUDACC_VER_MAJOR__ == 12 && __CUDACC_VER_MINOR__ < 8
#define GEMMDOCK_RELEASE_SHARED_TO_CLUSTER "fence.acq_rel.cluster;"
#else
#define GEMMDOCK_RELEASE_SHARED_TO_CLUSTER "fence.release.sync_restrict::shared::cta.cluster;"
#endif

namespace gemmdock::kernels::ptx {

// Every thread of the cluster arrives, and later waits. The pair publishes writes to a block's own shared memory and
// no others, which spares a fence across the whole GPU.
__device__ __forceinline__ void cluster_arrive() {
  asm volatile(GEMMDOCK_RELEASE_SHARED_TO_CLUSTER " barrier.cluster.arrive.relaxed;" ::: "memory");
}
__device__ __forceinline__ void cluster_wait() { asm volatile("barrier.cluster.wait;" ::: "memory"); }

// An arrival that only says "I am done with your shared memory", and publishes nothing.
__device__ __forceinline__ void cluster_leave() { asm volatile("barrier.cluster.arrive.relaxed;" ::: "memory"); }

}  // namespace gemmdock::kernels::ptx
