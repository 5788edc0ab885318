// The kernels of hopper_fused: one for each tile and Feed.
#include "kernels/simt/split_k_reduction.cuh"
#include "kernels/tf32x3/align.cuh"
#include "kernels/tf32x3/fused_product.cuh"
#include "kernels/tf32x3/pack_narrow.cuh"

namespace gemmdock::kernels::tf32x3 {

#define GEMMDOCK_FED(name, shape, feed)                                                                 \
  constexpr int name##_threads = (shape).threads();                                                     \
  constexpr int name##_stage_bytes = (shape).stage_bytes();                                             \
  extern "C" __global__ __launch_bounds__(name##_threads, (shape).blocks_per_multiprocessor) void name( \
      const __grid_constant__ FusedProblem problem, const __grid_constant__ ptx::TensorMap wide,        \
      const __grid_constant__ ptx::TensorMap narrow, const __grid_constant__ ptx::TensorMap c) {        \
    fused_product<feed, (shape).wide_lines, (shape).narrow_lines, (shape).stages, name##_stage_bytes,   \
                  (shape).stages_c>(problem, {&wide, &narrow, &c});                                     \
  }
#define GEMMDOCK_FUSED(name, shape) \
  GEMMDOCK_FED(name##_tma, shape, Feed::kTma) GEMMDOCK_FED(name, shape, Feed::kThreads)
GEMMDOCK_FUSED(fused_128x128, kFused128x128)
GEMMDOCK_FUSED(fused_shallow, kFusedShallow)
GEMMDOCK_FUSED(fused_128x64, kFused128x64)
GEMMDOCK_FUSED(fused_128x32, kFused128x32)
GEMMDOCK_FUSED(fused_64x64, kFused64x64)
GEMMDOCK_FUSED(fused_64x32, kFused64x32)
GEMMDOCK_FED(fused_128x128_packed, kFused128x128, Feed::kPacked)
GEMMDOCK_FED(fused_shallow_packed, kFusedShallow, Feed::kPacked)

}  // namespace gemmdock::kernels::tf32x3
