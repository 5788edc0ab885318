// The phases that the tiled and the skinny kernels share: schedule, load, and the two-level sum.
#pragma once

#include <cstdint>

#include "kernels/common/gemm.hpp"
#include "kernels/common/panel_copier.cuh"
#include "kernels/common/thread_tile.cuh"
#include "kernels/common/tile_grid.cuh"
#include "kernels/ptx/async_copy.cuh"
#include "kernels/ptx/dependent_launch.cuh"
#include "kernels/ptx/shared_memory.cuh"
#include "kernels/simt/tile_shape.hpp"

namespace gemmdock::kernels::simt {

// A shape's numbers as constants and types for device code.
template <TileShape Shape, PanelOrder RowOrder = PanelOrder::kLinesAdjacent>
struct Tile {
  static constexpr int kRows = Shape.rows;
  static constexpr int kColumns = Shape.columns;
  static constexpr int kDepth = Shape.depth;
  static constexpr int kStages = Shape.stages;
  static constexpr int kGroups = Shape.groups;
  static constexpr int kGroupDepth = Shape.depth / Shape.groups;
  static constexpr int kThreads = Shape.threads();
  static constexpr int kResidentBlocks = Shape.resident_blocks;
  static constexpr int kStageFloats = Shape.stage_floats(RowOrder);
  static constexpr int kStorePasses = Shape.store_passes(RowOrder);
  static constexpr bool kTwoLevel = Shape.two_level;
  static_assert(kStages >= 2, "one stage is read while another is filled");
  static_assert(kDepth % kGroups == 0 && kRunTerms % kGroupDepth == 0, "a run ends where a stage does");

  using PanelA = Panel<kRows, kDepth, RowOrder>;
  using PanelB = Panel<kColumns, kDepth>;
  using Sums = ThreadTile<kRows, kColumns, Shape.thread_rows, Shape.thread_columns, Shape.paired_lanes>;

  __device__ __forceinline__ static int group() { return kGroups == 1 ? 0 : threadIdx.x / Sums::kThreads; }
  __device__ __forceinline__ static int thread_in_group() { return threadIdx.x % Sums::kThreads; }
};

// A panel with adjacent depth is read along k, so there neighbouring threads take neighbouring rows.
template <class Sums>
__device__ __forceinline__ int interleaved_row(const Sums& tile, int index) {
  return index * Sums::FragmentA::kPositions + tile.row_position;
}

// One block's tile and slice of k. `rows` and `columns` count what lies inside the matrix.
struct Work {
  TileOrigin origin;
  int64_t first_depth;
  int rows, columns, depth;
};

template <class Tile>
__device__ __forceinline__ Work work_of_block(int64_t rows, int64_t columns, int64_t depth, const Schedule& schedule) {
  const TileOrigin origin = tile_of_block<Tile::kRows, Tile::kColumns>(schedule.grid);
  const int64_t first_depth = int64_t{schedule.slice_depth} * (blockIdx.z * gridDim.y + blockIdx.y);
  // The last slices of a cluster may be short, or empty.
  const int64_t slice_depth = max(int64_t{0}, min(int64_t{schedule.slice_depth}, depth - first_depth));
  return {origin, first_depth, extent_inside<Tile::kRows>(origin.row, rows),
          extent_inside<Tile::kColumns>(origin.column, columns), static_cast<int>(slice_depth)};
}

// A ring of stages in shared memory. While one is read, copies into all the others are in flight.
template <class Tile>
class Pipeline {
 public:
  // Waits for the prior grids as late as it can, and then starts the copies for all stages but one.
  __device__ __forceinline__ Pipeline(const Input& a, const Input& b, const Work& work)
      : copier_a_(a, {work.origin.batch, work.origin.row, work.first_depth, work.rows, work.depth}, threadIdx.x),
        copier_b_(b, {work.origin.batch, work.origin.column, work.first_depth, work.columns, work.depth}, threadIdx.x),
        depth_to_copy_(work.depth) {
    ptx::wait_for_prior_grids();
#pragma unroll 1
    for (int stage = 0; stage < Tile::kStages - 1; ++stage) {
      copy_a();
      copy_b();
      free_stage_ += Tile::kStageFloats;
    }
  }

  // Each step of the main loop calls these two, in this order, to refill the free stage.
  __device__ __forceinline__ void copy_a() {
    if (depth_to_copy_ > 0) copier_a_.copy_next(ptx::dynamic_shared_floats() + free_stage_);
  }
  __device__ __forceinline__ void copy_b() {
    if (depth_to_copy_ > 0) copier_b_.copy_next(ptx::dynamic_shared_floats() + free_stage_ + Tile::PanelA::kFloats);
    depth_to_copy_ -= Tile::kDepth;
    ptx::commit_copies();
  }

  // Returns once the current stage has arrived, and no thread still reads the free one.
  __device__ __forceinline__ static void wait() {
    ptx::wait_for_copies<Tile::kStages - 2>();
    __syncthreads();
  }

  __device__ __forceinline__ void advance() {
    free_stage_ = current_stage_;
    current_stage_ =
        current_stage_ == (Tile::kStages - 1) * Tile::kStageFloats ? 0 : current_stage_ + Tile::kStageFloats;
  }

  // This thread's group's share of the current stage.
  [[nodiscard]] __device__ __forceinline__ const float* panel_a() const {
    return ptx::dynamic_shared_floats() + current_stage_ +
           Tile::group() * Tile::kGroupDepth * Tile::PanelA::kDepthStride;
  }
  [[nodiscard]] __device__ __forceinline__ const float* panel_b() const {
    return ptx::dynamic_shared_floats() + current_stage_ + Tile::PanelA::kFloats +
           Tile::group() * Tile::kGroupDepth * Tile::PanelB::kDepthStride;
  }

 private:
  PanelCopier<typename Tile::PanelA, Tile::kThreads> copier_a_;
  PanelCopier<typename Tile::PanelB, Tile::kThreads> copier_b_;
  int depth_to_copy_;
  int current_stage_ = 0, free_stage_ = 0;  // In floats.
};

// Calls `add_stage` for each stage of the slice, which adds to `tile`. The error of a plain sum grows with its length,
// so a two-level tile moves its sums to a second set of registers after each run.
template <class Tile, class AddStage>
__device__ __forceinline__ void sum_stages(typename Tile::Sums& tile, int depth, AddStage add_stage) {
  using Sums = typename Tile::Sums;
  constexpr int kRunDepth = kRunTerms * Tile::kGroups;
  float totals[Sums::kColumns][Sums::kRows] = {};
#pragma unroll 1
  for (int done = 0; done < depth; done += Tile::kDepth) {
    if (Tile::kTwoLevel && done % kRunDepth == 0 && done > 0) {
#pragma unroll
      for (int index = 0; index < Sums::kRows * Sums::kColumns; ++index) {
        totals[index / Sums::kRows][index % Sums::kRows] += tile.sums[index / Sums::kRows][index % Sums::kRows];
        tile.sums[index / Sums::kRows][index % Sums::kRows] = 0;
      }
    }
    add_stage();
  }
  // With one level this adds zero, and still pays: the compiler need not keep the sums in the order of the vector
  // stores that follow, and so can spread them over the register banks.
#pragma unroll
  for (int index = 0; index < Sums::kRows * Sums::kColumns; ++index) {
    tile.sums[index / Sums::kRows][index % Sums::kRows] += totals[index / Sums::kRows][index % Sums::kRows];
  }
}

}  // namespace gemmdock::kernels::simt
