// Programmatic dependent launch, which hides a kernel's start behind the end of the one before it. Below sm_90 these
// do nothing, and the host launches in plain stream order.
#pragma once

namespace gemmdock::kernels::ptx {

// Returns once the work ahead on the stream has ended and its writes are visible. A kernel launched with
// GEMMDOCK_LAUNCH_DEPENDENT calls this before it touches global memory.
__device__ __forceinline__ void wait_for_prior_grids() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

// Lets the next dependent launch take its place on the GPU, once every block of this grid has called this or ended.
__device__ __forceinline__ void launch_dependents() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.launch_dependents;" ::: "memory");
#endif
}

}  // namespace gemmdock::kernels::ptx
