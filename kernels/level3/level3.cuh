// The kernels that stand between the products of a lowered routine. All but the solver are bound by memory.
#pragma once

#include "kernels/level3/solve.cuh"

namespace gemmdock::kernels::level3 {

// Where a step reads across the columns that it writes, a warp takes 8 x 4 elements, so that both use whole sectors.
// Tiles are taken from the last, so that the next kernel finds those that it starts with in L2.
template <class Number, int kRows, class Step>
__device__ void work_on_tile(const Step& step) {
  constexpr int kColumns = kTileElements / kRows;
  static_assert(kThreads * Share::kCount == kTileElements);
  const Extent& extent = step.extent;
  const uint32_t thread = threadIdx.x, tile = gridDim.x - 1 - blockIdx.x;
  const bool is_across = kRows == kSquareTileRows && reads_across(step);
  const auto row_tiles = static_cast<uint32_t>((extent.rows + kRows - 1) / kRows);
  const auto column_tiles = static_cast<uint32_t>((extent.columns + kColumns - 1) / kColumns);
  const uint32_t strip = tile / row_tiles;
  const int64_t row = int64_t{tile % row_tiles} * kRows + (is_across ? thread % 8 + thread / 64 * 8 : thread % kRows);
  const int64_t left = int64_t{strip % column_tiles} * kColumns + (is_across ? thread / 8 % 8 : thread / kRows);
  ptx::wait_for_prior_grids();
  if (row < extent.rows) work_on<Number>(step, {strip / column_tiles, row, left, kThreads / kRows});
}

template <class Number, class Step>
__device__ void for_each_element(const Step& step) {
  tile_rows_of(step) == kTallTileRows ? work_on_tile<Number, kTallTileRows>(step)
                                      : work_on_tile<Number, kSquareTileRows>(step);
}

extern "C" __global__ void __launch_bounds__(kThreads) copy_real(const __grid_constant__ Copy copy) {
  for_each_element<float>(copy);
}

extern "C" __global__ void __launch_bounds__(kThreads) copy_complex(const __grid_constant__ Copy copy) {
  for_each_element<Complex>(copy);
}

extern "C" __global__ void __launch_bounds__(kThreads) merge_real(const __grid_constant__ Merge merge) {
  for_each_element<float>(merge);
}

extern "C" __global__ void __launch_bounds__(kThreads) merge_complex(const __grid_constant__ Merge merge) {
  for_each_element<Complex>(merge);
}

extern "C" __global__ void __launch_bounds__(kThreads, 2) solve_real(const __grid_constant__ Solve solve) {
  BlockSolver<float>(solve).run();
}

extern "C" __global__ void __launch_bounds__(kThreads, 2) solve_complex(const __grid_constant__ Solve solve) {
  BlockSolver<Complex>(solve).run();
}

// On finite data a block reads one row, and ends.
extern "C" __global__ void __launch_bounds__(kThreads) mend_real(const __grid_constant__ Mend mend) {
  const int64_t first_row = int64_t{blockIdx.y} * kThreads, end_row = min(first_row + kThreads, mend.extent.rows);
  const int64_t first_column = int64_t{blockIdx.x} * kMendColumns;
  const int64_t end_column = min(first_column + kMendColumns, mend.extent.columns);
  ptx::wait_for_prior_grids();
  const int64_t probed = first_column + threadIdx.x, row = first_row + threadIdx.x;
  if (__syncthreads_or(probed < end_column && needs_mending(mend, first_row, end_row, probed) ? 1 : 0) != 0 &&
      row < end_row)
    mend_row(mend, row, first_column, end_column);
}

}  // namespace gemmdock::kernels::level3
