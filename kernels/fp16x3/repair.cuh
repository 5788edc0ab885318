// Computes, from the original operands, the elements that the range guard refused. On ordinary data there are none.
#pragma once

#include <cstdint>

#include "kernels/common/epilogue.cuh"
#include "kernels/common/raw_tile.cuh"
#include "kernels/fp16x3/arguments.hpp"
#include "kernels/fp16x3/patch_sums.cuh"
#include "kernels/ptx/named_barrier.cuh"
#include "kernels/ptx/shared_memory.cuh"

namespace gemmdock::kernels::fp16x3 {

static_assert(kRepairThreads == kCopyThreads && kRepairThreads == kTileColumns, "a thread for each column of a patch");

struct RepairStage {
  RawTile<kPatchRows> a;
  RawTile<kTileColumns> b;
};
static_assert(kRepairStages * sizeof(RepairStage) == kRepairSharedBytes);

// The warpgroup that a thread repairs with. Its barrier is free again before the second tier starts.
struct RepairGroup {
  uint32_t number = __shfl_sync(~0U, threadIdx.x / kRepairThreads, 0);  // The shuffle makes it uniform.
  int thread = static_cast<int>(threadIdx.x % kRepairThreads);

  [[nodiscard]] __device__ __forceinline__ uint32_t barrier() const { return 3 + number; }
  __device__ __forceinline__ void sync() const { ptx::sync_warpgroup(barrier()); }
  [[nodiscard]] __device__ __forceinline__ RepairStage* stages() const {
    return reinterpret_cast<RepairStage*>(ptx::dynamic_shared_floats()) + number * kRepairStages;
  }
};

__device__ __forceinline__ void store_repaired(const Gemm& gemm, const Epilogue& epilogue, int64_t row, int64_t column,
                                               float sum) {
  if (gemm.is_symmetric == 0 || row >= column) epilogue.store(row, column, sum);
  if (gemm.is_symmetric != 0 && row > column) epilogue.store(column, row, sum);  // NOLINT(*-suspicious-call-argument)
}

// One dot product in FP64.
__device__ __forceinline__ void repair_element(const Panel& panel, int64_t batch, int64_t row, int64_t column) {
  const Gemm& gemm = panel.gemm;
  const RepairGroup group;
  const float* a = matrix_of(gemm.a, batch) + row * gemm.a.line_stride;
  const float* b = matrix_of(gemm.b, batch) + column * gemm.b.line_stride;
  constexpr int kInFlight = 16;
  double sum = 0;
  for (int64_t first = panel.first_depth + group.thread; first < gemm.k; first += kInFlight * kRepairThreads) {
    float2 pairs[kInFlight];
#pragma unroll
    for (int i = 0; i < kInFlight; ++i) {
      const int64_t p = first + i * kRepairThreads;
      pairs[i] = p < gemm.k ? float2{__ldg(a + p * gemm.a.depth_stride), __ldg(b + p * gemm.b.depth_stride)} : float2{};
    }
#pragma unroll
    for (const float2 pair : pairs) sum = fma(double{pair.x}, double{pair.y}, sum);
  }
  for (int distance = 16; distance > 0; distance /= 2) sum += __shfl_xor_sync(~0U, sum, distance);
  auto* const of_warp = reinterpret_cast<double*>(group.stages()->a.values);
  if (group.thread % 32 == 0) of_warp[group.thread / 32] = sum;
  group.sync();
  if (group.thread == 0) {
    store_repaired(gemm, Epilogue(gemm, batch), row, column,
                   static_cast<float>(of_warp[0] + of_warp[1] + of_warp[2] + of_warp[3]));
  }
  group.sync();
}

template <class Sums>
__device__ __forceinline__ Sums multiply_patch(const Panel& panel, int64_t batch, int64_t row, int64_t column) {
  const Gemm& gemm = panel.gemm;
  const RepairGroup group;
  RepairStage* const stages = group.stages();
  Window a = Window::on(gemm.a, batch, row, gemm.m, kPatchRows, panel.first_depth, gemm.k);
  Window b = Window::on(gemm.b, batch, column, gemm.n, kTileColumns, panel.first_depth, gemm.k);
  const int b_line_stride = RawTile<kTileColumns>::line_stride(b.depth_major);

  Sums total;
  const int steps = (a.depth_left + kRawDepth - 1) / kRawDepth;
#pragma unroll 1
  for (int step = 1 - kRepairStages; step < steps; ++step) {
    ptx::wait_for_copies<kRepairStages - 2>();
    group.sync();
    if (a.depth_left > 0) {
      RepairStage& ahead = stages[(step + kRepairStages - 1) % kRepairStages];
      ahead.a.copy(a, group.thread), a.advance();
      ahead.b.copy(b, group.thread), b.advance();
    }
    ptx::commit_copies();
    if (step < 0) continue;
    const RepairStage& stage = stages[step % kRepairStages];
    total.add({stage.a.values, RawTile<kPatchRows>::line_stride(a.depth_major),
               RawTile<kPatchRows>::depth_stride(a.depth_major)},
              {stage.b.values + group.thread / 32 * 32 * b_line_stride, b_line_stride,
               RawTile<kTileColumns>::depth_stride(b.depth_major)},
              group.thread % 32 / 4, group.thread % 4);
  }
  return total;
}

// Thread j names the wanted rows of column j. The sums pass through shared memory, so that a short loop stores whole
// columns.
template <class Sums>
__device__ __forceinline__ void store_repaired_patch(const Sums& total, const Gemm& gemm, int64_t batch, int64_t row,
                                                     int64_t column, uint32_t own_rows) {
  const RepairGroup group;
  const int lane = group.thread % 32;
  const int warp_column = group.thread - lane;
  auto* results = reinterpret_cast<float(*)[kPatchRows + 4]>(group.stages()->b.values) + warp_column;
  group.sync();
#pragma unroll
  for (int i = 0; i < 32; ++i) {
    results[i / 4 % 4 * 8 + lane % 4 * 2 + i % 2][i / 16 * 16 + i / 2 % 2 * 8 + lane / 4] =
        static_cast<float>(total.sums[i / 16][i / 4 % 4][i % 4]);
  }
  __syncwarp();
  const Epilogue epilogue(gemm, batch);
#pragma unroll 2
  for (int i = 0; i < 32; ++i) {
    if ((__shfl_sync(~0U, own_rows, i) >> lane & 1) == 0) continue;
    store_repaired(gemm, epilogue, row + lane, column + warp_column + i, results[i][lane]);
  }
}

// How many dot products take no longer than a whole patch. Where a line's values lie apart, each costs a sector; and a
// short dot product still waits for memory once, as a patch does for each stage.
__device__ __forceinline__ uint32_t most_single_elements(const Panel& panel) {
  const int scattered = (panel.gemm.a.depth_stride != 1 ? 1 : 0) + (panel.gemm.b.depth_stride != 1 ? 1 : 0);
  const uint32_t by_traffic = scattered == 0 ? 48 : scattered == 1 ? 8 : 2;
  const uint32_t by_latency = 1 + panel.depth_slabs * (kSlabDepth / kRawDepth);
  return ExactSums::kRelativeTime * min(by_traffic, by_latency);
}

// One thread calls this. Mirrored elements are not counted.
__device__ __forceinline__ void count_recomputed(const Repair& repair, uint32_t elements) {
  if (repair.recomputed != nullptr) atomicAdd(repair.recomputed, (elements + repair.share) / repair.shares);
}

// The FP64 tier, for warpgroup `worker` of so many.
__device__ __forceinline__ void repair_flagged_patches(const Panel& panel, const Repair& repair, uint32_t patches,
                                                       uint32_t worker, uint32_t workers) {
  const uint32_t thread = threadIdx.x % kRepairThreads;
  for (uint32_t index = worker; index < patches; index += workers) {
    const FlaggedPatch& patch = panel.flagged[index];
    const uint32_t lane = threadIdx.x % 32;
    uint32_t count = 0;
    for (int column = 0; column < kTileColumns; column += 32) count += __popc(patch.rows_of_column[column + lane]);
    count = __reduce_add_sync(~0U, count);
    if (thread == 0) count_recomputed(repair, count);

    if (count > most_single_elements(panel)) {
      const auto total = multiply_patch<ExactSums>(panel, patch.batch, patch.row, patch.column);
      store_repaired_patch(total, panel.gemm, patch.batch, patch.row, patch.column, patch.rows_of_column[thread]);
      continue;
    }
#pragma unroll 1
    for (int first = 0; first < kTileColumns; first += 32) {
      const uint32_t own_rows = patch.rows_of_column[first + lane];
      for (uint32_t columns = __ballot_sync(~0U, own_rows != 0); columns != 0; columns &= columns - 1) {
        const int column = __ffs(static_cast<int>(columns)) - 1;
        for (uint32_t rows = __shfl_sync(~0U, own_rows, column); rows != 0; rows &= rows - 1) {
          const int row = __ffs(static_cast<int>(rows)) - 1;
          repair_element(panel, patch.batch, patch.row + row, patch.column + first + column);
        }
      }
    }
  }
}

}  // namespace gemmdock::kernels::fp16x3
