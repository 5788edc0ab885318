// The launch policy of the levels that copy by TMA: the ladder's, with a tensor map for each operand.
#pragma once

#include <gemmdock/plugin.hpp>

#include <algorithm>
#include <cstdint>

#include "plugins/common/tensor_layout.hpp"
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
    if (!can_be_mapped(problem, false) || !can_be_mapped(problem, true)) {
      return decline("too large for TMA's coordinates of 32 bits and strides of 40");
    }
    return LadderPolicy::query(problem, device, variant);
  }

  static void record(const Call& call, Recorder& recorder) {
    const kernels::Gemm gemm = gemm_of(call);
    gemmdock_tensor_layout a = layout_of(gemm.a, gemm.m, gemm.k, gemm.batch);
    a.box[0] = gemm.a.depth_stride == 1 ? BoxStage::kPaddedDepth : BoxStage::kPaddedLines;
    a.box[1] = gemm.a.depth_stride == 1 ? BoxStage::kLines : BoxStage::kDepth;
    gemmdock_tensor_layout b = layout_of(gemm.b, gemm.n, gemm.k, gemm.batch);
    b.box[0] = BoxStage::kDepth;
    b.box[1] = BoxStage::kLines;
    b.swizzle_bytes = BoxStage::kSwizzleBytes;
    launch(call, recorder, recomputed_counter(call), recorder.tensor_map(a), recorder.tensor_map(b));
  }
};

}  // namespace gemmdock::plugin
