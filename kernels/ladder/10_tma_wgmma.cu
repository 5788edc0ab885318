// Level 10: the same three products on Hopper's asynchronous units. TMA copies, and wgmma multiplies.
//
// One thread asks TMA for a whole box of each operand, and TMA does the addresses and the edges. One wgmma makes
// 64 x 128 x 8 multiply-adds for a warpgroup of four warps, at the tensor cores' full rate, which mma.sync cannot
// reach. It reads B straight from shared memory, so B is split once for the block instead of once for each warp.
#include "kernels/ladder/hopper_step.cuh"

namespace gemmdock::kernels::ladder {

extern "C" __global__ void __launch_bounds__(kTmaWgmma.threads, 1)
    sgemm_tma_wgmma(const __grid_constant__ Gemm gemm, const TileGrid grid, unsigned long long* recomputed,
                    const __grid_constant__ ptx::TensorMap map_a, const __grid_constant__ ptx::TensorMap map_b) {
  const TileOrigin origin = tile_of_block<kTmaWgmma.rows, kTmaWgmma.columns>(grid);
  const int steps = box_steps(gemm);
  Ring<kBoxStages> present(first_barrier());
  Ring<kBoxStages> ahead = present;
  const auto copy_ahead = [&](int step) {
    if (threadIdx.x == 0 && step < steps) copy_boxes(gemm, origin, map_a, map_b, step, ahead);
    ahead.advance();
  };
  if (threadIdx.x == 0) present.init(1, 1);
  ptx::fence_for_async_units();
  __syncthreads();
  for (int step = 0; step < kBoxStages - 1; ++step) copy_ahead(step);

  WarpgroupTile tile(threadIdx.x);
#pragma unroll 1
  for (int step = 0; step < steps; ++step, present.advance()) {
    BoxStage& stage = box_stages()[present.slot()];
    present.wait_until_filled();
    split_b<kTmaWgmma.threads>(stage, threadIdx.x);
    tile.split_a(stage, gemm.a);
    __syncthreads();  // All of B is split, and no thread still reads the stage before this one.
    copy_ahead(step + kBoxStages - 1);
    tile.start_run(stage);
    tile.finish_run();
  }
  tile.store(gemm, origin, recomputed);
}

}  // namespace gemmdock::kernels::ladder
