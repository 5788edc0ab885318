// Level 11: warp specialisation. Each warp keeps to one job: one copies, three split B, and eight multiply.
//
// In level 10 all warps moved in step, so the tensor cores stood idle while they split and added. Now no barrier holds
// the whole block: each stage passes from job to job through barriers of its own. B is split ahead of time, and one
// multiplying warpgroup can add its run and split its next A while the other's products run.
#include "kernels/ladder/hopper_step.cuh"

namespace gemmdock::kernels::ladder {

extern "C" __global__ void __launch_bounds__(kWarpSpecialized.threads, 1)
    sgemm_warp_specialized(const __grid_constant__ Gemm gemm, const TileGrid grid, unsigned long long* recomputed,
                           const __grid_constant__ ptx::TensorMap map_a, const __grid_constant__ ptx::TensorMap map_b) {
  constexpr int kSplittingThreads = 96;
  const TileOrigin origin = tile_of_block<kWarpSpecialized.rows, kWarpSpecialized.columns>(grid);
  const int steps = box_steps(gemm);
  Ring<kBoxStages> copied(first_barrier());
  Ring<kBoxStages> split(first_barrier() + Ring<kBoxStages>::kBytes);
  if (threadIdx.x == 0) copied.init(1, kMultiplyingThreads), split.init(kSplittingThreads, 1);
  ptx::fence_for_async_units();
  __syncthreads();

  if (threadIdx.x >= kMultiplyingThreads) {
    ptx::release_registers<56>();  // These jobs need few, and the sums need more than an equal share.
    const int thread = threadIdx.x - kMultiplyingThreads;
    if (thread < kSplittingThreads) {
      for (int step = 0; step < steps; ++step, copied.advance(), split.advance()) {
        copied.wait_until_filled();
        split_b<kSplittingThreads>(box_stages()[copied.slot()], thread);
        ptx::arrive(split.filled());
      }
    } else if (thread == kSplittingThreads) {
      for (int step = 0; step < steps; ++step, copied.advance()) {
        copied.wait_until_emptied();
        copy_boxes(gemm, origin, map_a, map_b, step, copied);
      }
    }
  } else {
    ptx::claim_registers<224>();
    WarpgroupTile tile(threadIdx.x);
#pragma unroll 1
    for (int step = 0; step < steps; ++step, copied.advance(), split.advance()) {
      const BoxStage& stage = box_stages()[copied.slot()];
      copied.wait_until_filled();
      tile.split_a(stage, gemm.a);
      split.wait_until_filled();
      tile.start_run(stage);
      tile.finish_run();
      ptx::arrive(copied.emptied());
    }
    tile.store(gemm, origin, recomputed);
  }
}

}  // namespace gemmdock::kernels::ladder
