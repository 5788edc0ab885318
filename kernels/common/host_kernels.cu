// The host's own kernels.
#include "kernels/common/block_claims.hpp"
#include "kernels/common/epilogue.cuh"
#include "kernels/level3/level3.cuh"

using gemmdock::kernels::Claim;
using gemmdock::kernels::ClaimTable;
using gemmdock::kernels::Epilogue;
using gemmdock::kernels::Gemm;

// For a call with no product (k = 0 or alpha = 0): only the epilogue is left.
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

// Takes the place of a launch that a captured plan does without.
extern "C" __global__ void placeholder() {}

// One thread, before a call's two plans and after them.
extern "C" __global__ void try_lock_or_unlock(ClaimTable* table, const uint32_t index, const bool unlocks) {
  while (atomicCAS(&table->latch, 0, 1) != 0) {
  }
  __threadfence();
  volatile Claim& claim = table->claims[index];
  volatile uint32_t& is_taken = table->is_taken;
  const uint32_t others = claim.running_copies - (unlocks ? 1 : 0);
  claim.running_copies = unlocks ? others : others + 1;
  if (others == 0 && !unlocks) claim.has_block = 1 - is_taken;
  if (others == 0 && claim.has_block != 0) is_taken = unlocks ? 0 : 1;
  __threadfence();
  atomicExch(&table->latch, 0);
}
