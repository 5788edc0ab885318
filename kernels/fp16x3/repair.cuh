// The full-range path: computes, from the original operands, the elements that the range guard refused. On ordinary
// data there are none, and the kernel ends at once.
#pragma once

#include <cstdint>

#include "kernels/common/epilogue.cuh"
#include "kernels/common/raw_tile.cuh"
#include "kernels/fp16x3/arguments.hpp"
#include "kernels/ptx/dependent_launch.cuh"
#include "kernels/ptx/shared_memory.cuh"
#include "kernels/ptx/warp_mma.cuh"

namespace gemmdock::kernels::fp16x3 {

static_assert(kRepairThreads == kCopyThreads && kRepairThreads == kTileColumns, "a thread for each column of a patch");

struct RepairStage {
  RawTile<kPatchRows> a;
  RawTile<kTileColumns> b;
};
static_assert(kRepairStages * sizeof(RepairStage) == kRepairSharedBytes);

// One dot product in FP64, by the whole block.
__device__ __forceinline__ void repair_element(const Panel& panel, int64_t batch, int64_t row, int64_t column) {
  const Gemm& gemm = panel.gemm;
  __shared__ double of_warp[kRepairThreads / 32];
  const float* a = matrix_of(gemm.a, batch) + row * gemm.a.line_stride;
  const float* b = matrix_of(gemm.b, batch) + column * gemm.b.line_stride;
  constexpr int kInFlight = 16;
  double sum = 0;
  for (int64_t first = panel.first_depth + threadIdx.x; first < gemm.k; first += kInFlight * kRepairThreads) {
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
  if (threadIdx.x % 32 == 0) of_warp[threadIdx.x / 32] = sum;
  __syncthreads();
  if (threadIdx.x == 0) {
    Epilogue(gemm, batch).store(row, column, static_cast<float>(of_warp[0] + of_warp[1] + of_warp[2] + of_warp[3]));
  }
  __syncthreads();
}

// A warp's view of a stage: the element at (line, depth) of either operand.
struct StageReader {
  const float* values;
  int line_stride, depth_stride;
  __device__ __forceinline__ float operator()(int line, int depth) const {
    return values[line * line_stride + depth * depth_stride];
  }
};

// Each warp sums 32 x 32 elements, as [16 rows][8 columns] pieces in the layout of warp_mma.cuh. Hopper's FP64 tensor
// cores are as fast as its FP32 units, and products of FP32 values are exact in them.
struct Fp64Sums {
  static constexpr uint32_t kRelativeTime = 1;
  double sums[2][4][4] = {};

  __device__ __forceinline__ void add(const StageReader& a, const StageReader& b, int g, int t) {
#pragma unroll 2
    for (int step = 0; step < kRawDepth / 8; ++step) {
      const int depth = 8 * step + t;
      double a_parts[2][4];
#pragma unroll
      for (int i = 0; i < 8; ++i) a_parts[i / 4][i % 4] = a(i / 4 * 16 + i % 2 * 8 + g, depth + i / 2 % 2 * 4);
#pragma unroll
      for (int j = 0; j < 4; ++j) {
        const double b_parts[2] = {b(8 * j + g, depth), b(8 * j + g, depth + 4)};
        ptx::warp_multiply_fp64(sums[0][j], a_parts[0], b_parts);
        ptx::warp_multiply_fp64(sums[1][j], a_parts[1], b_parts);
      }
    }
  }
};

// The same on the FP32 units, for GPUs whose FP64 is slow. Only the sums of 32 terms are added in FP64.
struct Fp32Sums {
  static constexpr uint32_t kRelativeTime = 2;
  double sums[2][4][4] = {};

  __device__ __forceinline__ void add(const StageReader& a, const StageReader& b, int g, int t) {
    float partial[4][8] = {};
#pragma unroll 4
    for (int depth = 0; depth < kRawDepth; ++depth) {
#pragma unroll
      for (int i = 0; i < 32; ++i) {
        partial[i / 8][i % 8] =
            fmaf(a(i / 8 * 8 + g, depth), b(i % 8 / 2 * 8 + 2 * t + i % 2, depth), partial[i / 8][i % 8]);
      }
    }
#pragma unroll
    for (int i = 0; i < 32; ++i) sums[i / 16][i % 8 / 2][i / 8 % 2 * 2 + i % 2] += partial[i / 8][i % 8];
  }
};

#if __CUDA_ARCH__ == 900
using ExactSums = Fp64Sums;
#else
using ExactSums = Fp32Sums;
#endif

// Multiplies the whole patch, and stores its flagged elements.
__device__ __forceinline__ void repair_patch(const Panel& panel, const FlaggedPatch& patch) {
  const Gemm& gemm = panel.gemm;
  auto* stages = reinterpret_cast<RepairStage*>(ptx::dynamic_shared_floats());
  const int thread = threadIdx.x;
  const int g = thread % 32 / 4;
  const int t = thread % 4;
  const int warp_column = thread / 32 * 32;
  Window a = Window::on(gemm.a, patch.batch, patch.row, gemm.m, kPatchRows, panel.first_depth, gemm.k);
  Window b = Window::on(gemm.b, patch.batch, patch.column, gemm.n, kTileColumns, panel.first_depth, gemm.k);
  const int b_line_stride = RawTile<kTileColumns>::line_stride(b.depth_major);

  ExactSums total;
  const int steps = (a.depth_left + kRawDepth - 1) / kRawDepth;
#pragma unroll 1
  for (int step = 1 - kRepairStages; step < steps; ++step) {
    ptx::wait_for_copies<kRepairStages - 2>();
    __syncthreads();
    if (a.depth_left > 0) {
      RepairStage& ahead = stages[(step + kRepairStages - 1) % kRepairStages];
      ahead.a.copy(a, thread), a.advance();
      ahead.b.copy(b, thread), b.advance();
    }
    ptx::commit_copies();
    if (step < 0) continue;
    const RepairStage& stage = stages[step % kRepairStages];
    total.add({stage.a.values, RawTile<kPatchRows>::line_stride(a.depth_major),
               RawTile<kPatchRows>::depth_stride(a.depth_major)},
              {stage.b.values + warp_column * b_line_stride, b_line_stride,
               RawTile<kTileColumns>::depth_stride(b.depth_major)},
              g, t);
  }

  // Through shared memory, so that a short loop stores whole columns.
  auto* results = reinterpret_cast<float(*)[kPatchRows + 4]>(stages[0].b.values);
  __syncthreads();
#pragma unroll
  for (int i = 0; i < 32; ++i) {
    results[warp_column + i / 4 % 4 * 8 + 2 * t + i % 2][i / 16 * 16 + i / 2 % 2 * 8 + g] =
        static_cast<float>(total.sums[i / 16][i / 4 % 4][i % 4]);
  }
  __syncwarp();
  const Epilogue epilogue(gemm, patch.batch);
  const uint32_t own_rows = patch.rows_of_column[thread];
  const int row = thread % 32;
#pragma unroll 2
  for (int i = 0; i < 32; ++i) {
    if ((__shfl_sync(~0U, own_rows, i) >> row & 1) == 0) continue;
    epilogue.store(patch.row + row, patch.column + warp_column + i, results[warp_column + i][row]);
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

// NOLINTNEXTLINE(misc-definitions-in-headers): each plugin is one unit, and needs this kernel among its own.
extern "C" __global__ __launch_bounds__(kRepairThreads, kRepairBlocksPerMultiprocessor) void split_repair(
    const __grid_constant__ Panel panel, const RepairCounter counter) {
  if (is_called_off(panel.gemm)) return;
  ptx::wait_for_prior_grids();
  const uint32_t patches = *panel.flagged_count;
  for (uint32_t index = blockIdx.x; index < patches; index += gridDim.x) {
    const FlaggedPatch& patch = panel.flagged[index];
    const uint32_t lane = threadIdx.x % 32;
    uint32_t count = 0;
    for (int column = 0; column < kTileColumns; column += 32) count += __popc(patch.rows_of_column[column + lane]);
    count = __reduce_add_sync(~0U, count);
    if (threadIdx.x == 0 && counter.elements != nullptr) {
      atomicAdd(counter.elements, (count + counter.share) / counter.shares);
    }

    if (count > most_single_elements(panel)) {
      repair_patch(panel, patch);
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
