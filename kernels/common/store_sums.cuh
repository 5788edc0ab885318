// Stores a thread's sums straight from its registers.
#pragma once

#include "kernels/common/epilogue.cuh"
#include "kernels/common/gemm.hpp"
#include "kernels/common/tile_grid.cuh"

namespace gemmdock::kernels {

template <class Sums>
__device__ __forceinline__ void store_sums(const Gemm& gemm, const TileOrigin& origin, Sums tile) {
  const Epilogue epilogue(gemm, origin.batch);
  if (epilogue.only_scales() && epilogue.has_aligned_columns() && gemm.m % 4 == 0) {
#pragma unroll
    for (int j = 0; j < Sums::kColumns; ++j) {
#pragma unroll
      for (int i = 0; i < Sums::kRows; i += 4) {
        const int64_t row = origin.row + tile.row(i);
        const int64_t column = origin.column + tile.column(j);
        if (row < gemm.m && column < gemm.n)
          Epilogue::write(epilogue.address(row, column), epilogue.times_alpha(tile.chunk(i, j)));
      }
    }
    return;
  }

  // Registers cannot be indexed, and unrolling would repeat the general store for every column. So the loop always
  // stores the first column of sums, and moves the others up.
#pragma unroll 1
  for (int j = 0; j < Sums::kColumns; ++j) {
#pragma unroll
    for (int i = 0; i < Sums::kRows; i += 4) {
      epilogue.store(origin.row + tile.row(i), origin.column + tile.column(j), tile.chunk(i, 0));
    }
#pragma unroll
    for (int later = 1; later < Sums::kColumns; ++later) {
#pragma unroll
      for (int i = 0; i < Sums::kRows; ++i) tile.sums[later - 1][i] = tile.sums[later][i];
    }
  }
}

}  // namespace gemmdock::kernels
