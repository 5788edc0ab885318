// The phases of one step on Hopper: copy, split, multiply. Levels 10 and 11 differ only in who does which, and when.
#pragma once

#include <cstdint>

#include "kernels/common/ring.cuh"
#include "kernels/ladder/levels.hpp"
#include "kernels/ladder/split_sums.cuh"
#include "kernels/ptx/hopper_descriptor.cuh"
#include "kernels/ptx/hopper_tensor_copy.cuh"
#include "kernels/ptx/hopper_wgmma.cuh"
#include "kernels/ptx/named_barrier.cuh"
#include "kernels/ptx/shared_memory.cuh"

namespace gemmdock::kernels::ladder {

inline constexpr int kMultiplyingThreads = 256;  // Two warpgroups, each with 64 rows of the tile.

// Shared memory holds the barriers, and then the stages, which start where the pattern of the swizzle does.
__device__ __forceinline__ uint32_t first_barrier() { return ptx::shared_address(ptx::dynamic_shared_floats()); }

__device__ __forceinline__ BoxStage* box_stages() {
  const uint32_t gap = -(first_barrier() + kBoxBarrierBytes) % BoxStage::kAlignment;
  // NOLINTNEXTLINE(bugprone-sizeof-expression): bytes become floats.
  return reinterpret_cast<BoxStage*>(ptx::dynamic_shared_floats() + (kBoxBarrierBytes + gap) / sizeof(float));
}

__device__ __forceinline__ int box_steps(const Gemm& gemm) {
  return (static_cast<int>(gemm.k) - 1) / BoxStage::kDepth + 1;
}

// One thread asks for both boxes of a step. The ring's slot counts as filled when all their bytes have landed.
__device__ __forceinline__ void copy_boxes(const Gemm& gemm, const TileOrigin& origin, const ptx::TensorMap& map_a,
                                           const ptx::TensorMap& map_b, int step, const Ring<kBoxStages>& ring) {
  const auto copy = [&](float* target, const ptx::TensorMap& map, const Input& input, int64_t first_line) {
    const auto line = static_cast<int>(first_line);
    const int depth = step * BoxStage::kDepth;
    const int matrix = input.batch_stride == 0 ? 0 : static_cast<int>(origin.batch);
    const bool depth_major = input.depth_stride == 1;
    ptx::copy_box(ptx::shared_address(target), map, depth_major ? depth : line, depth_major ? line : depth, matrix,
                  ring.filled());
  };
  BoxStage& stage = box_stages()[ring.slot()];
  const uint32_t floats_of_a =
      gemm.a.depth_stride == 1 ? BoxStage::kLines * BoxStage::kPaddedDepth : BoxStage::kPaddedLines * BoxStage::kDepth;
  ptx::arrive_expecting(ring.filled(), floats_of_a * sizeof(float) + sizeof(stage.b));
  copy(stage.a, map_a, gemm.a, origin.row);
  copy(stage.b, map_b, gemm.b, origin.column);
}

// wgmma reads B from shared memory, so B is split there. Each value keeps its place, whatever the swizzle made that.
template <int Threads>
__device__ __forceinline__ void split_b(BoxStage& stage, int thread) {
  constexpr int kVectors = BoxStage::kLines * BoxStage::kDepth / 4;
  auto* const highs = reinterpret_cast<float4*>(stage.b);
  auto* const lows = reinterpret_cast<float4*>(stage.b_low);
#pragma unroll
  for (int first = 0; first < kVectors; first += Threads) {
    const int i = first + thread;
    if (first + Threads > kVectors && i >= kVectors) break;
    const float4 values = highs[i];
    const tf32x3::Tf32Parts parts[4] = {tf32x3::split_tf32(values.x), tf32x3::split_tf32(values.y),
                                        tf32x3::split_tf32(values.z), tf32x3::split_tf32(values.w)};
    highs[i] = {parts[0].high, parts[1].high, parts[2].high, parts[3].high};
    lows[i] = {parts[0].low, parts[1].low, parts[2].low, parts[3].low};
  }
  ptx::fence_for_async_units();
}

// A thread's share of its warpgroup's 64 x 128 sums.
class WarpgroupTile {
 public:
  __device__ __forceinline__ explicit WarpgroupTile(int thread) : thread_(thread) {}

  // wgmma takes A from registers, so A is split there.
  __device__ __forceinline__ void split_a(const BoxStage& stage, const Input& a) {
    const bool depth_major = a.depth_stride == 1;
    const int line_stride = depth_major ? BoxStage::kPaddedDepth : 1;
    const int depth_stride = depth_major ? 1 : BoxStage::kPaddedLines;
    const float* own = stage.a + row() * line_stride + thread_ % 4 * depth_stride;
#pragma unroll
    for (int i = 0; i < 4 * kSlices; ++i) {
      const tf32x3::Tf32Parts parts = tf32x3::split_tf32(own[i % 2 * 8 * line_stride + i / 2 * 4 * depth_stride]);
      high_[i / 4][i % 4] = parts.high;
      low_[i / 4][i % 4] = parts.low;
    }
#pragma unroll
    for (int i = 0; i < kSlices; ++i) ptx::pin(high_[i]), ptx::pin(low_[i]);
  }

  // A step is one run. Its small terms go first, where truncation costs them least.
  __device__ __forceinline__ void start_run(const BoxStage& stage) {
    const ptx::SharedOperand<BoxStage::kAlignment> b(ptx::shared_address(stage.b));
    ptx::start_multiplies(run_, [&] {
#pragma unroll
      for (int i = 0; i < kSlices; ++i) {
        ptx::multiply_tf32(run_, low_[i], b.at(i * kSliceBytes), true);
        ptx::multiply_tf32(run_, high_[i], b.at(sizeof(stage.b) + i * kSliceBytes), true);
      }
#pragma unroll
      for (int i = 0; i < kSlices; ++i) ptx::multiply_tf32(run_, high_[i], b.at(i * kSliceBytes), true);
    });
  }

  __device__ __forceinline__ void finish_run() {
    ptx::finish_multiplies(run_);
    end_run(totals_, run_);
  }

  // For all multiplying threads together. The totals take the place of the stages.
  __device__ __forceinline__ void store(const Gemm& gemm, const TileOrigin& origin,
                                        unsigned long long* recomputed) const {
    const StagedTotals<BoxStage::kLines, BoxStage::kLines, kMultiplyingThreads> staged(box_stages()->b);
    ptx::sync_threads<1, kMultiplyingThreads>();
#pragma unroll
    for (int i = 0; i < 64; ++i) staged.put(row() + i / 2 % 2 * 8, i / 4 * 8 + thread_ % 4 * 2 + i % 2, totals_[i]);
    ptx::sync_threads<1, kMultiplyingThreads>();
    staged.store(gemm, origin, thread_, recomputed);
  }

 private:
  static constexpr int kSlices = BoxStage::kDepth / 8;  // One wgmma takes eight values of k.
  static constexpr int kSliceBytes = 8 * sizeof(float);

  [[nodiscard]] __device__ __forceinline__ int row() const { return thread_ / 32 * 16 + thread_ % 32 / 4; }

  int thread_;
  float high_[kSlices][4], low_[kSlices][4];
  float run_[64] = {}, totals_[64] = {};
};

}  // namespace gemmdock::kernels::ladder
