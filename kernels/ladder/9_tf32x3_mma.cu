// Level 9: 3xTF32 wins the accuracy back. Each value is split into two TF32 parts, high + low.
//
// Three products, low x high, high x low and high x high, then give FP32's accuracy; low x low is too small to count.
// That is three times the work of level 8, but on an H100 it still beats the FP32 units. The method, and the
// adding of runs outside the tensor cores, are Ootomo and Yokota's (2022).
#include "kernels/ladder/copy_ring.cuh"
#include "kernels/ladder/mma_tile.cuh"
#include "kernels/ladder/split_sums.cuh"

namespace gemmdock::kernels::ladder {

extern "C" __global__ void __launch_bounds__(kTf32x3Mma.threads, 2)
    sgemm_tf32x3_mma(const __grid_constant__ Gemm gemm, const TileGrid grid, unsigned long long* recomputed) {
  constexpr Level kLevel = kTf32x3Mma;
  using Steps = CopyRing<kTf32x3Mma, 64, 32, kMmaDepth, 2>;
  using Tile = MmaTile<64, 32, Steps::PanelA, Steps::PanelB>;  // Half of level 8's, since there are now two of them.
  const TileOrigin origin = tile_of_block<kLevel.rows, kLevel.columns>(grid);
  const auto high = [](float value) { return tf32x3::split_tf32(value).high; };
  const auto low = [](float value) { return tf32x3::split_tf32(value).low; };
  Tile totals;
  Tile run;

  Steps::for_each_slice(gemm, origin, run, [&](const auto& a, const auto& b, int slice) {
    run.add_product(a.map(low), b.map(high));
    run.add_product(a.map(high), b.map(low));
    run.add_product(a.map(high), b.map(high));
    if (slice < Steps::kSlices - 1) return;  // A stage is one run.
#pragma unroll
    for (int j = 0; j < Tile::kColumns; ++j) end_run(totals.sums[j], run.sums[j]);
  });

  using Staged = StagedTotals<kLevel.rows, kLevel.columns, kLevel.threads>;
  static_assert(Staged::kBytes <= kLevel.dynamic_shared_bytes, "the totals take the place of the panels");
  const Staged staged(ptx::dynamic_shared_floats());
  __syncthreads();
#pragma unroll
  for (int j = 0; j < Tile::kColumns; ++j) {
#pragma unroll
    for (int i = 0; i < Tile::kRows; ++i) {
      staged.put(Steps::warp_row() + Tile::row(i), Steps::warp_column() + Tile::column(j), totals.sums[j][i]);
    }
  }
  __syncthreads();
  staged.store(gemm, origin, threadIdx.x, recomputed);
}

}  // namespace gemmdock::kernels::ladder
