// The kernels of hopper_split: FP32 from three FP16 products. They run in the order pack, product, repair.
#include "kernels/split/hopper_product.cuh"
#include "kernels/split/join.cuh"
#include "kernels/split/pack.cuh"
#include "kernels/split/repair.cuh"

namespace gemmdock::kernels::split {

extern "C" __global__ __launch_bounds__(kHopperThreads,
                                        1) void split_single(const __grid_constant__ Panel panel,
                                                             const __grid_constant__ Schedule schedule) {
  hopper_product<1>(panel, schedule);
}

extern "C" __global__ __launch_bounds__(kHopperThreads, 1) void split_pair(const __grid_constant__ Panel panel,
                                                                           const __grid_constant__ Schedule schedule) {
  hopper_product<2>(panel, schedule);
}

}  // namespace gemmdock::kernels::split
