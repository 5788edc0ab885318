// What clang lacks to parse our kernels against CUDA 13's headers. Only clang-tidy reads this file.
#pragma once

template <class T>
__device__ void __stwb(T* address, T value);

// Clang turns <<<...>>> into a call of this when it does not know the Toolkit's version.
extern "C" int cudaConfigureCall(dim3 grid, dim3 block, size_t shared_bytes = 0, void* stream = nullptr);
