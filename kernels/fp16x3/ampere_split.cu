// The kernels of ampere_split: FP32 from three FP16 products. They run in the order pack, product, repair.
#include "kernels/split/ampere_product.cuh"
#include "kernels/split/join.cuh"
#include "kernels/split/pack.cuh"
#include "kernels/split/repair.cuh"

namespace gemmdock::kernels::split {

extern "C" __global__ __launch_bounds__(kAmpereThreads,
                                        1) void split_product(const __grid_constant__ Panel panel,
                                                              const __grid_constant__ Schedule schedule) {
  ampere_product(panel, schedule);
}

}  // namespace gemmdock::kernels::split
