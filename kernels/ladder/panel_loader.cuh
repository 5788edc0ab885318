// Moves the panels of one operand from global to shared memory by way of registers, for levels 3 to 5.
#pragma once

#include <cstdint>
#include <type_traits>

#include "kernels/common/gemm.hpp"
#include "kernels/common/matrix.cuh"
#include "kernels/common/panel.hpp"
#include "kernels/common/tile_grid.cuh"

namespace gemmdock::kernels::ladder {

// Each thread moves floats that are adjacent in global memory, and its neighbour the next ones, whichever way the
// operand is stored. What lies outside the matrix reads as zero, so the multiply loops need no bounds.
template <class Panel, int Threads>
class PanelLoader {
 public:
  __device__ __forceinline__ PanelLoader(const Input& input, int64_t batch, int64_t first_line, int64_t lines)
      : input_(input) {
    const int first = threadIdx.x * kValues;
    const int line = depth_major() ? first / Panel::kDepth : first % Panel::kLines;
    depth_ = depth_major() ? first % Panel::kDepth : first / Panel::kLines;
    lines_left_ = extent_inside<Panel::kLines>(first_line, lines) - line;
    source_ = matrix_of(input, batch) + (first_line + line) * input.line_stride + depth_ * input.depth_stride;
    target_offset_ = line * Panel::kLineStride + depth_ * Panel::kDepthStride;
  }

  // Starts the reads of the next panel, where `k_left` values of k remain. The thread goes on until it needs them.
  __device__ __forceinline__ void fetch(int64_t k_left) {
    const int depth_left = extent_inside<Panel::kDepth>(0, k_left) - depth_;
    const int inside = depth_left <= 0 || lines_left_ <= 0 ? 0 : depth_major() ? depth_left : lines_left_;
    if (inside >= kValues && is_aligned<kValues>(source_)) {
      *reinterpret_cast<Vector*>(values_) = __ldg(reinterpret_cast<const Vector*>(source_));
    } else {
#pragma unroll
      for (int index = 0; index < kValues; ++index) values_[index] = index < inside ? __ldg(source_ + index) : 0.0F;
    }
    source_ += Panel::kDepth * input_.depth_stride;
  }

  __device__ __forceinline__ void put(float* panel) const {
    if (depth_major() != Panel::kLinesAdjacent) {
      *reinterpret_cast<Vector*>(panel + target_offset_) = *reinterpret_cast<const Vector*>(values_);
    } else {
      constexpr int kStride = Panel::kLinesAdjacent ? Panel::kDepthStride : Panel::kLineStride;
#pragma unroll
      for (int index = 0; index < kValues; ++index) panel[target_offset_ + index * kStride] = values_[index];
    }
  }

 private:
  static constexpr int kValues = Panel::kLines * Panel::kDepth / Threads;
  static_assert(kValues == 1 || kValues == 4, "a thread moves one float or one vector");
  using Vector = std::conditional_t<kValues == 4, float4, float>;

  [[nodiscard]] __device__ __forceinline__ bool depth_major() const { return input_.depth_stride == 1; }

  const Input& input_;
  const float* source_;
  int depth_, lines_left_, target_offset_;
  alignas(Vector) float values_[kValues];
};

}  // namespace gemmdock::kernels::ladder
