// Products in which m or n is small. All the time goes into reading the large operand, so a tile spans the whole small
// dimension and that operand is read once. It keeps its own order in shared memory, and so arrives in the widest copies
// that its alignment allows. The large dimension always runs along the tile's rows.
#pragma once

#include "kernels/common/gemm.hpp"
#include "kernels/ptx/dependent_launch.cuh"
#include "kernels/simt/tile_parts.cuh"
#include "kernels/simt/tile_store.cuh"

namespace gemmdock::kernels::simt {

// Adds one stage whose large panel has adjacent depth: one read gives four values of k for one row.
template <class Tile>
__device__ __forceinline__ void add_along_depth(typename Tile::Sums& tile, const float* large, const float* small) {
  using Sums = typename Tile::Sums;
  static_assert(Tile::kGroupDepth % 4 == 0, "each group reads whole vectors");
#pragma unroll 1
  for (int depth = 0; depth < Tile::kGroupDepth; depth += 4) {
    float a[4][Sums::kRows];
#pragma unroll
    for (int i = 0; i < Sums::kRows; ++i) {
      const float4 vector =
          *reinterpret_cast<const float4*>(large + interleaved_row(tile, i) * Tile::PanelA::kLineStride + depth);
      a[0][i] = vector.x;
      a[1][i] = vector.y;
      a[2][i] = vector.z;
      a[3][i] = vector.w;
    }
#pragma unroll
    for (int step = 0; step < 4; ++step) {
      typename Sums::FragmentB b;
      b.load(small + (depth + step) * Tile::PanelB::kDepthStride, tile.column_position);
      tile.add_outer_product(a[step], b.values);
    }
  }
}

template <class Tile>
__device__ __forceinline__ void multiply_skinny(const Gemm& gemm, const Schedule& schedule) {
  using PanelA = typename Tile::PanelA;
  using PanelB = typename Tile::PanelB;

  // Schedule.
  const bool transposed = schedule.transposed != 0;
  const Work work = work_of_block<Tile>(transposed ? gemm.n : gemm.m, transposed ? gemm.m : gemm.n, gemm.k, schedule);
  typename Tile::Sums tile(Tile::thread_in_group());
  if (gemm.a.matrices != nullptr) ptx::wait_for_prior_grids();  // Even the pointers may not be written yet.

  // Load and multiply.
  Pipeline<Tile> pipeline(transposed ? gemm.b : gemm.a, transposed ? gemm.a : gemm.b, work);
  const TileStore<Tile> output(gemm, schedule, work);  // Made while the first copies are in flight.
  sum_stages<Tile>(tile, work.depth, [&] {
    pipeline.wait();
    pipeline.copy_a();
    pipeline.copy_b();
    if constexpr (PanelA::kLinesAdjacent) {
      tile.template add_panels<PanelA, PanelB, Tile::kGroupDepth>(pipeline.panel_a(), pipeline.panel_b());
    } else {
      add_along_depth<Tile>(tile, pipeline.panel_a(), pipeline.panel_b());
    }
    pipeline.advance();
  });

  // Add and store.
  output.store(tile, transposed);
}

}  // namespace gemmdock::kernels::simt
