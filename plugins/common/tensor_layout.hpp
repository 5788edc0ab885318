// An operand as TMA sees it: rows, columns and matrices, as they are stored.
#pragma once

#include <gemmdock/plugin.hpp>

#include <algorithm>
#include <cstdint>

#include "kernels/common/gemm.hpp"
#include "plugins/common/cost_model.hpp"

namespace gemmdock::plugin {

// Its coordinates have 32 bits, of which a tile past the edge needs some, and its strides 40.
inline constexpr int64_t kMostTensorExtent = INT32_MAX - 1024, kMostTensorStride = (int64_t{1} << 38) - 1;

// A tensor map holds one address, and the host cannot read an array of pointers.
constexpr bool can_be_mapped(const Problem& problem, uint32_t alignment, int64_t leading, int64_t batch_stride) {
  return (problem.features & GEMMDOCK_FEATURE_POINTER_ARRAYS) == 0 &&
         has_aligned_columns(alignment, leading, batch_stride) && batch_stride >= 0 &&
         std::max(leading, batch_stride) <= kMostTensorStride &&
         std::max({problem.m, problem.n, problem.k, problem.batch}) <= kMostTensorExtent;
}

constexpr bool can_be_mapped(const Problem& problem, bool is_b) {
  return is_b ? can_be_mapped(problem, problem.alignment_b, problem.ldb, problem.stride_b)
              : can_be_mapped(problem, problem.alignment_a, problem.lda, problem.stride_a);
}

// The first two sides of the box are left to the caller. An operand that the whole batch shares is a single matrix.
inline gemmdock_tensor_layout layout_of(const kernels::Input& input, int64_t lines, int64_t depth, int64_t batch) {
  const bool depth_major = input.depth_stride == 1;
  gemmdock_tensor_layout layout{};
  layout.element = GEMMDOCK_ELEMENT_FP32;
  layout.rank = 3;
  layout.address = input.data;
  layout.extents[0] = depth_major ? depth : lines;
  layout.extents[1] = depth_major ? lines : depth;
  layout.extents[2] = input.batch_stride == 0 ? 1 : batch;
  layout.stride_bytes[0] = (depth_major ? input.line_stride : input.depth_stride) * sizeof(float);
  layout.stride_bytes[1] = input.batch_stride * sizeof(float);
  layout.box[2] = 1;
  return layout;
}

}  // namespace gemmdock::plugin
