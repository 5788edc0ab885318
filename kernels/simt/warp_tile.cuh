// Batches of tiny matrices, at memory speed. One warp takes a tile, often all of C, and needs no barrier across the
// block, and the many warps on a multiprocessor hide each other's loads. Sums have one level, so k must be at most one
// run.
#pragma once

#include <cstdint>

#include "kernels/common/epilogue.cuh"
#include "kernels/common/panel_copier.cuh"
#include "kernels/common/store_elements.cuh"
#include "kernels/common/thread_tile.cuh"
#include "kernels/common/tile_grid.cuh"
#include "kernels/ptx/dependent_launch.cuh"
#include "kernels/ptx/global_add.cuh"
#include "kernels/simt/lane_sum.cuh"
#include "kernels/simt/small_shape.hpp"

namespace gemmdock::kernels::simt {

// Stores through shared memory, with neighbouring lanes on neighbouring elements however few rows the tile has.
template <int Size, class Sums>
__device__ __forceinline__ void store_warp_tile(const Gemm& gemm, const TileOrigin& origin, int rows, int columns,
                                                const Sums& tile, float* staged) {
  constexpr int kPitch = Panel<Size, Size>::kDepthStride;
  const Epilogue epilogue(gemm, origin.batch);
  if ((epilogue.only_scales() || epilogue.only_adds()) && epilogue.has_aligned_columns() && rows % 4 == 0) {
    const uint64_t policy = ptx::eviction_policy(false);
#pragma unroll
    for (int j = 0; j < Sums::kColumns; ++j) {
#pragma unroll
      for (int i = 0; i < Sums::kRows; i += 4) {
        if (tile.row(i) >= rows || tile.column(j) >= columns) continue;
        float* const place = epilogue.address(origin.row + tile.row(i), origin.column + tile.column(j));
        const float4 four = epilogue.times_alpha(tile.chunk(i, j));
        if (!epilogue.reads_c()) {
          Epilogue::write(place, four);
        } else if (fminf(fminf(fabsf(four.x), fabsf(four.y)), fminf(fabsf(four.z), fabsf(four.w))) >= kLeastAddend) {
          ptx::add_with_policy(place, four, policy);
        } else {
          Epilogue::write(place, epilogue.blend(four, *reinterpret_cast<const float4*>(place)));
        }
      }
    }
    return;
  }

#pragma unroll
  for (int j = 0; j < Sums::kColumns; ++j) {
#pragma unroll
    for (int i = 0; i < Sums::kRows; i += 4) {
      *reinterpret_cast<float4*>(staged + tile.column(j) * kPitch + tile.row(i)) =
          epilogue.times_alpha(tile.chunk(i, j));
    }
  }
  __syncwarp();
  const int lane = threadIdx.x % kWarpLanes;
  const int row = lane % rows;
  const int step = kWarpLanes / rows;
  int column = lane / rows;
  if (column >= step) return;
  if (epilogue.only_scales()) {
    float* place = epilogue.address(origin.row + row, origin.column + column);
#pragma unroll 4
    for (; column < columns; column += step, place += step * gemm.c.column_stride)
      *place = staged[column * kPitch + row];
    return;
  }
  // Reads of C go out together, or each would wait for memory alone.
  constexpr int kAtOnce = Size >= 16 ? 8 : 2;
#pragma unroll 1
  for (; column < columns; column += kAtOnce * step) {
    float values[kAtOnce];
#pragma unroll
    for (int i = 0; i < kAtOnce; ++i) {
      const int own = column + i * step < columns ? column + i * step : column;
      values[i] =
          epilogue.blend(staged[own * kPitch + row], epilogue.old<float>(origin.row + row, origin.column + own));
    }
#pragma unroll
    for (int i = 0; i < kAtOnce; ++i) {
      if (column + i * step >= columns) break;
      if (epilogue.has_bias_or_activation()) {
        staged[(column + i * step) * kPitch + row] = values[i];
      } else {
        *epilogue.address(origin.row + row, origin.column + column + i * step) = values[i];
      }
    }
  }
  if (!epilogue.has_bias_or_activation()) return;
#pragma unroll 1
  for (column = lane / rows; column < columns; column += step) {
    *epilogue.address(origin.row + row, origin.column + column) =
        epilogue.bias_and_activate(origin.row + row, origin.column + column, staged[column * kPitch + row]);
  }
}

template <int Size>
__device__ __forceinline__ void multiply_warp_tiles(const Gemm& gemm, const TileGrid& grid) {
  using WarpPanel = Panel<Size, kWarpTileDepth>;
  using Sums = ThreadTile<Size, Size, Size / 4, Size / 8>;
  static_assert(Sums::kThreads == kWarpLanes, "one warp covers the tile");
  static_assert(Size <= 2 * kWarpTileDepth, "the two panels have room for the tile");
  __shared__ __align__(16) float panels[kWarpTilesPerBlock][2 * WarpPanel::kFloats];

  // Schedule.
  const int warp = threadIdx.x / kWarpLanes;
  const int lane = threadIdx.x % kWarpLanes;
  float* const panel_a = panels[warp];
  float* const panel_b = panel_a + WarpPanel::kFloats;
  const TileOrigin origin = tile_at<Size, Size>(blockIdx.x * kWarpTilesPerBlock + warp, grid);
  const int rows = extent_inside<Size>(origin.row, gemm.m);
  const int columns = extent_inside<Size>(origin.column, gemm.n);
  const auto depth = static_cast<int>(gemm.k);
  ptx::wait_for_prior_grids();
  if (origin.batch >= gemm.batch) return;

  // Load and multiply.
  PanelCopier<WarpPanel, kWarpLanes> copier_a(gemm.a, {origin.batch, origin.row, 0, rows, depth}, lane);
  PanelCopier<WarpPanel, kWarpLanes> copier_b(gemm.b, {origin.batch, origin.column, 0, columns, depth}, lane);
  const auto copy_next = [&] {
    copier_a.copy_next(panel_a);
    copier_b.copy_next(panel_b);
    ptx::commit_copies();
  };
  copy_next();
  // Beside the sums, this would take the registers of a sixth block.
  if (gemm.c.beta != 1 || rows % 4 != 0) prefetch_old_c<Size, Size>(gemm, origin.batch, origin.row, origin.column);
  Sums tile(lane);
#pragma unroll 1
  for (int left = depth; left > 0; left -= WarpPanel::kDepth) {
    ptx::wait_for_copies<0>();
    __syncwarp();
#pragma unroll
    for (int first = 0; first < WarpPanel::kDepth; first += kWarpTileStep) {
      const int offset = first * WarpPanel::kDepthStride;
      if (first < left)
        tile.template add_panels<WarpPanel, WarpPanel, kWarpTileStep>(panel_a + offset, panel_b + offset);
    }
    __syncwarp();
    if (left > WarpPanel::kDepth) copy_next();
  }
  store_warp_tile<Size>(gemm, origin, rows, columns, tile, panel_a);
}

}  // namespace gemmdock::kernels::simt
