// The real source of every kernel on the FP32 units, compiled for the CPU.
#include "tests/shim/cuda_words.hpp"

#include "kernels/fp32/shallow.cu"
#include "kernels/fp32/skinny.cu"
#include "kernels/fp32/small.cu"
#include "kernels/fp32/tiled.cu"
#include "kernels/ladder/1_naive.cu"
#include "kernels/ladder/2_coalesced.cu"
#include "kernels/ladder/3_tiled.cu"
#include "kernels/ladder/4_register_blocked.cu"
#include "kernels/ladder/5_double_buffered.cu"
#include "kernels/ladder/6_async_copy.cu"
