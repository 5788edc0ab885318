// The launch policy of the levels that copy by TMA: the ladder's, with a tensor map for each operand.
#pragma once

#include <gemmdock/plugin.hpp>

#include <algorithm>
#include <cstdint>

#include "plugins/ladder/ladder_policy.hpp"

namespace gemmdock::plugin {

// A tensor map holds one address, and the host cannot read an array of pointers.
inline constexpr uint32_t kTmaFeatures = kEpilogueFeatures & ~uint32_t{GEMMDOCK_FEATURE_POINTER_ARRAYS};

struct TmaPolicy : LadderPolicy {
  using BoxStage = kernels::ladder::BoxStage;

  static Answer query(const Problem& problem, const Device& device, const Variant& variant) {
    if (!b_is_depth_major(problem)) return decline("wgmma takes TF32 only along k, so B cannot be transposed");
    if (!has_aligned_columns(problem.alignment_a, problem.lda, problem.stride_a) ||
        !has_aligned_columns(problem.alignment_b, problem.ldb, problem.stride_b)) {
      return decline("TMA needs each column of A and B to start at a multiple of 16 bytes");
    }
    if (std::min(problem.stride_a, problem.stride_b) < 0) return decline("TMA takes no negative stride");
    if (std::max(problem.m, problem.n) > INT32_MAX ||
        std::max({problem.lda, problem.ldb, problem.stride_a, problem.stride_b}) >= int64_t{1} << 38) {
      return decline("too large for TMA's coordinates of 32 bits and strides of 40");
    }
    return LadderPolicy::query(problem, device, variant);
  }

  static void record(const Call& call, Recorder& recorder) {
    const kernels::Gemm gemm = gemm_of(call);
    gemmdock_tensor_layout a = layout_of(gemm, gemm.a, gemm.m);
    a.box[0] = gemm.a.depth_stride == 1 ? BoxStage::kPaddedDepth : BoxStage::kPaddedLines;
    a.box[1] = gemm.a.depth_stride == 1 ? BoxStage::kLines : BoxStage::kDepth;
    gemmdock_tensor_layout b = layout_of(gemm, gemm.b, gemm.n);
    b.box[0] = BoxStage::kDepth;
    b.box[1] = BoxStage::kLines;
    b.swizzle_bytes = BoxStage::kSwizzleBytes;
    launch(call, recorder, recomputed_counter(call), recorder.tensor_map(a), recorder.tensor_map(b));
  }

 private:
  // The operand as it is stored: rows, columns, matrices. One that the whole batch shares is a single matrix.
  static gemmdock_tensor_layout layout_of(const kernels::Gemm& gemm, const kernels::Input& input, int64_t lines) {
    const bool depth_major = input.depth_stride == 1;
    gemmdock_tensor_layout layout{};
    layout.element = GEMMDOCK_ELEMENT_FP32;
    layout.rank = 3;
    layout.address = input.data;
    layout.extents[0] = depth_major ? gemm.k : lines;
    layout.extents[1] = depth_major ? lines : gemm.k;
    layout.extents[2] = input.batch_stride == 0 ? 1 : gemm.batch;
    layout.stride_bytes[0] = (depth_major ? input.line_stride : input.depth_stride) * sizeof(float);
    layout.stride_bytes[1] = input.batch_stride * sizeof(float);
    layout.box[2] = 1;
    return layout;
  }
};

}  // namespace gemmdock::plugin
