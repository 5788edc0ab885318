// The real source of every kernel on the FP32 units, compiled for the CPU.
#include "tests/support/emulator/cuda_words.hpp"

#include "kernels/ladder/1_naive.cu"
#include "kernels/ladder/2_coalesced.cu"
#include "kernels/ladder/3_tiled.cu"
#include "kernels/ladder/4_register_blocked.cu"
#include "kernels/ladder/5_double_buffered.cu"
#include "kernels/ladder/6_async_copy.cu"
#include "kernels/ladder/7_warp_tiled.cu"
#include "kernels/simt/shallow.cu"
#include "kernels/simt/skinny.cu"
#include "kernels/simt/small.cu"
#include "kernels/simt/tiled.cu"
