// The kernels of hopper_split: FP32 from three FP16 products. They run in the order pack, product, repair.
#include "kernels/fp16x3/hopper_product.cuh"
#include "kernels/fp16x3/hopper_repair.cuh"
#include "kernels/fp16x3/join.cuh"
#include "kernels/fp16x3/pack.cuh"

namespace gemmdock::kernels::fp16x3 {

extern "C" __global__ __launch_bounds__(kHopperThreads,
                                        1) void split_single(const __grid_constant__ Panel panel,
                                                             const __grid_constant__ Schedule schedule) {
  hopper_product<1>(panel, schedule);
}

extern "C" __global__ __launch_bounds__(kHopperThreads, 1) void split_pair(const __grid_constant__ Panel panel,
                                                                           const __grid_constant__ Schedule schedule) {
  hopper_product<2>(panel, schedule);
}

extern "C" __global__ __launch_bounds__(kSecondTierThreads,
                                        1) void hopper_split_repair(const __grid_constant__ Panel panel,
                                                                    const __grid_constant__ Repair repair,
                                                                    const __grid_constant__ ptx::TensorMap a,
                                                                    const __grid_constant__ ptx::TensorMap b) {
  hopper_repair(panel, repair, {&a, &b});
}

}  // namespace gemmdock::kernels::fp16x3
