// The host's own kernel, for a call with no product (k = 0 or alpha = 0): only the epilogue is left.
#include "kernels/common/epilogue.cuh"

using gemmdock::kernels::Epilogue;
using gemmdock::kernels::Gemm;

// Each axis strides over its grid, so any size fits the grid's limits.
extern "C" __global__ void scale(const Gemm gemm) {
  for (int64_t batch = blockIdx.z; batch < gemm.batch; batch += gridDim.z) {
    const Epilogue epilogue(gemm, batch);
    for (int64_t column = int64_t{blockIdx.y} * blockDim.y + threadIdx.y; column < gemm.n;
         column += int64_t{gridDim.y} * blockDim.y) {
      for (int64_t row = int64_t{blockIdx.x} * blockDim.x + threadIdx.x; row < gemm.m;
           row += int64_t{gridDim.x} * blockDim.x) {
        epilogue.store_product(row, column, 0.0F);
      }
    }
  }
}
