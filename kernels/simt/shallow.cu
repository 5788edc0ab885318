// The shallow kernel, once for each depth that a lane can keep in its registers.
#include "kernels/simt/shallow.cuh"

namespace gemmdock::kernels::simt {

extern "C" __global__ void __launch_bounds__(kShallowThreads, kShallow4.resident_blocks)
    sgemm_shallow_4(const __grid_constant__ Gemm gemm, const ShallowSchedule schedule) {
  multiply_shallow<kShallow4.depth>(gemm, schedule);
}

extern "C" __global__ void __launch_bounds__(kShallowThreads, kShallow8.resident_blocks)
    sgemm_shallow_8(const __grid_constant__ Gemm gemm, const ShallowSchedule schedule) {
  multiply_shallow<kShallow8.depth>(gemm, schedule);
}

extern "C" __global__ void __launch_bounds__(kShallowThreads, kShallow16.resident_blocks)
    sgemm_shallow_16(const __grid_constant__ Gemm gemm, const ShallowSchedule schedule) {
  multiply_shallow<kShallow16.depth>(gemm, schedule);
}

extern "C" __global__ void __launch_bounds__(kShallowThreads, kShallow24.resident_blocks)
    sgemm_shallow_24(const __grid_constant__ Gemm gemm, const ShallowSchedule schedule) {
  multiply_shallow<kShallow24.depth>(gemm, schedule);
}

extern "C" __global__ void __launch_bounds__(kShallowThreads, kShallow32.resident_blocks)
    sgemm_shallow_32(const __grid_constant__ Gemm gemm, const ShallowSchedule schedule) {
  multiply_shallow<kShallow32.depth>(gemm, schedule);
}

}  // namespace gemmdock::kernels::simt
