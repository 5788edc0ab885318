// The general kernel on the FP32 units. Over the ladder's last level it adds three things: each thread reads its next
// values from shared memory while it multiplies the present ones, k can be split when C has too few tiles to fill the
// GPU, and sums can have two levels.
#pragma once

#include "kernels/common/gemm.hpp"
#include "kernels/common/store_elements.cuh"
#include "kernels/ptx/dependent_launch.cuh"
#include "kernels/simt/tile_parts.cuh"
#include "kernels/simt/tile_store.cuh"

namespace gemmdock::kernels::simt {

template <class Tile>
__device__ __forceinline__ void multiply_tiled(const Gemm& gemm, const Schedule& schedule) {
  using Sums = typename Tile::Sums;
  constexpr int kSteps = Tile::kGroupDepth;
  static_assert(kSteps % 2 == 0, "two sets of fragments take turns, and each stage starts with the first");

  // Schedule.
  if (is_called_off(gemm)) return;
  const Work work = work_of_block<Tile>(gemm.m, gemm.n, gemm.k, schedule);
  Sums tile(Tile::thread_in_group());
  if (gemm.a.matrices != nullptr) ptx::wait_for_prior_grids();  // Even the pointers may not be written yet.

  // Load.
  Pipeline<Tile> pipeline(gemm.a, gemm.b, work);
  const TileStore<Tile> output(gemm, schedule, work);  // Made while the first copies are in flight.
  if (gemm.k <= kRunTerms) {                           // A long sum would let C leave L2 again.
    constexpr int kWarpColumns = Tile::kColumns / (Tile::kThreads / kWarpLanes);
    prefetch_old_c<Tile::kRows, kWarpColumns>(gemm, work.origin.batch, work.origin.row,
                                              work.origin.column + threadIdx.x / kWarpLanes * kWarpColumns);
  }
  typename Sums::FragmentA a[2];
  typename Sums::FragmentB b[2];
  const auto load_fragments = [&](int step) {
    a[step % 2].load(pipeline.panel_a() + step * Tile::PanelA::kDepthStride, tile.row_position);
    b[step % 2].load(pipeline.panel_b() + step * Tile::PanelB::kDepthStride, tile.column_position);
  };
  pipeline.wait();
  load_fragments(0);

  // Multiply. The barrier comes before a stage's last step, whose work then hides the first reads of the next stage.
  sum_stages<Tile>(tile, work.depth, [&] {
#pragma unroll
    for (int step = 0; step < kSteps; ++step) {
      if (step == 0) pipeline.copy_a();
      if (step == (kSteps > 2 ? kSteps / 4 : 0)) pipeline.copy_b();
      if (step == kSteps - 1) {
        pipeline.wait();
        pipeline.advance();
      }
      load_fragments((step + 1) % kSteps);
      tile.add_outer_product(a[step % 2].values, b[step % 2].values);
    }
  });

  // Add and store.
  output.store(tile, false);
}

}  // namespace gemmdock::kernels::simt
