// What keeps 3xTF32 as accurate as FP32 beyond the split itself, for levels 9 to 11: how runs are added, and what
// happens to a sum that has left the split's range.
#pragma once

#include <cstdint>

#include "kernels/common/epilogue.cuh"
#include "kernels/common/panel.hpp"
#include "kernels/common/tile_grid.cuh"
#include "kernels/tf32x3/tf32_split.cuh"

namespace gemmdock::kernels::ladder {

// A tensor core truncates as it adds, so it sums only a short run, and the FP32 units add up the runs. What that
// addition rounds off starts the next run (Kahan's summation), so the error does not grow with k.
template <int Count>
__device__ __forceinline__ void end_run(float (&totals)[Count], float (&run)[Count]) {
#pragma unroll
  for (int i = 0; i < Count; ++i) {
    const float total = totals[i] + run[i];
    run[i] -= total - totals[i];
    totals[i] = total;
  }
}

// Inf, NaN and overflow all show as a total that is not finite. That element is made again as in level 2, but in FP64.
__device__ __forceinline__ float exact_sum(const Gemm& gemm, int64_t batch, int64_t row, int64_t column) {
  const float* a = matrix_of(gemm.a, batch) + row * gemm.a.line_stride;
  const float* b = matrix_of(gemm.b, batch) + column * gemm.b.line_stride;
  double sum = 0;
#pragma unroll 8
  for (int64_t depth = 0; depth < gemm.k; ++depth) {
    sum += double{a[depth * gemm.a.depth_stride]} * b[depth * gemm.b.depth_stride];
  }
  return static_cast<float>(sum);
}

// A block's totals on their way to C. In shared memory, one rolled loop can take them in any order.
template <int Rows, int Columns, int Threads>
class StagedTotals {
 public:
  static constexpr int kPitch = padded_pitch(Rows);
  static constexpr uint32_t kBytes = Columns * kPitch * sizeof(float);

  __device__ __forceinline__ explicit StagedTotals(float* shared) : shared_(shared) {}

  __device__ __forceinline__ void put(int row, int column, float total) const {
    shared_[column * kPitch + row] = total * tf32x3::kTf32Unscale;
  }

  // After a barrier. `recomputed` counts the exact sums, unless it is null.
  __device__ __forceinline__ void store(const Gemm& gemm, const TileOrigin& origin, int thread,
                                        unsigned long long* recomputed) const {
    const Epilogue epilogue(gemm, origin.batch);
    uint32_t exact_sums = 0;
#pragma unroll 1
    for (int index = 4 * thread; index < Rows * Columns; index += 4 * Threads) {
      const float* sums = shared_ + index / Rows * kPitch + index % Rows;
      const int64_t first_row = origin.row + index % Rows;
      const int64_t column = origin.column + index / Rows;
      const float4 four = *reinterpret_cast<const float4*>(sums);
      if (gemm.is_symmetric == 0 && isfinite(four.x + four.y + four.z + four.w)) {
        epilogue.store(first_row, column, four);
        continue;
      }
#pragma unroll 1
      for (int64_t row = first_row; row < first_row + 4 && row < gemm.m && column < gemm.n; ++row) {
        // Across the diagonal the cross terms change places, so only a mirror makes X times its transpose symmetric.
        if (gemm.is_symmetric != 0 && row < column) continue;
        float sum = sums[row - first_row];
        if (!isfinite(sum)) sum = exact_sum(gemm, origin.batch, row, column), ++exact_sums;
        epilogue.store(row, column, sum);
        if (gemm.is_symmetric != 0 && row > column) epilogue.store(column, row, sum);
      }
    }
    if (recomputed != nullptr && exact_sums > 0) atomicAdd(recomputed, exact_sums);
  }

 private:
  float* shared_;
};

}  // namespace gemmdock::kernels::ladder
