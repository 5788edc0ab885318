// The kernels of ampere_split: FP32 from three FP16 products. They run in the order pack, product, repair.
#include "kernels/fp16x3/ampere_product.cuh"
#include "kernels/fp16x3/ampere_repair.cuh"
#include "kernels/fp16x3/join.cuh"
#include "kernels/fp16x3/pack.cuh"

namespace gemmdock::kernels::fp16x3 {

extern "C" __global__ __launch_bounds__(kAmpereThreads,
                                        1) void split_product(const __grid_constant__ Panel panel,
                                                              const __grid_constant__ Schedule schedule) {
  ampere_product(panel, schedule);
}

extern "C" __global__ __launch_bounds__(kRepairThreads, kRepairsPerMultiprocessor) void ampere_split_repair(
    const __grid_constant__ Panel panel, const __grid_constant__ Repair repair) {
  ampere_repair(panel, repair);
}

}  // namespace gemmdock::kernels::fp16x3
