// Programmatic dependent launch, which hides a kernel's start behind the end of the one before it. Below sm_90 this
// does nothing, and the host launches in plain stream order.
#pragma once

namespace gemmdock::kernels::ptx {

// Returns once the work ahead on the stream has ended and its writes are visible. A kernel launched with
// GEMMDOCK_LAUNCH_DEPENDENT calls this before it touches global memory.
//
// It then lets the next dependent launch take its place on the GPU. Never earlier: that launch may be the program's,
// which counts on all but the kernel right before it having ended.
__device__ __forceinline__ void wait_for_prior_grids() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;\n\tgriddepcontrol.launch_dependents;" ::: "memory");
#endif
}

}  // namespace gemmdock::kernels::ptx
