// The cluster barrier in its two halves, for kernels that have work to do in between (sm_90 and later).
#pragma once

namespace gemmdock::kernels::ptx {

// Every thread of the cluster arrives, and later waits. The pair publishes writes to a block's own shared memory and
// no others, which spares a fence across the whole GPU.
__device__ __forceinline__ void cluster_arrive() {
  asm volatile("fence.release.sync_restrict::shared::cta.cluster; barrier.cluster.arrive.relaxed;" ::: "memory");
}
__device__ __forceinline__ void cluster_wait() { asm volatile("barrier.cluster.wait;" ::: "memory"); }

// An arrival that only says "I am done with your shared memory", and publishes nothing.
__device__ __forceinline__ void cluster_leave() { asm volatile("barrier.cluster.arrive.relaxed;" ::: "memory"); }

}  // namespace gemmdock::kernels::ptx
