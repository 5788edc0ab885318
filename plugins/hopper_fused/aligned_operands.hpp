// Copies in the workspace of the operands that TMA cannot read.
#pragma once

#include <gemmdock/plugin.hpp>

#include <array>
#include <cstdint>
#include <optional>

#include "kernels/common/gemm_arguments.hpp"
#include "kernels/tf32x3/fused_arguments.hpp"
#include "plugins/common/cost_model.hpp"
#include "plugins/common/fused_maps.hpp"

namespace gemmdock::plugin {

class AlignedOperands {
 public:
  // Nothing if TMA needs no copy or would not read the copies either, or if their sizes might pass 64 bits.
  static std::optional<AlignedOperands> of(const Problem& problem) {
    if (are_both_mapped(problem) || input_bytes(problem) > 0x1p50) return std::nullopt;
    const AlignedOperands aligned(problem);
    return are_both_mapped(aligned.problem_) ? std::optional(aligned) : std::nullopt;
  }

  // With the copies as its A and B.
  [[nodiscard]] const Problem& problem() const { return problem_; }
  [[nodiscard]] int64_t bytes() const { return 4 * (floats_[0] + floats_[1]); }

  // Points `gemm` at the copies.
  void record(kernels::Gemm& gemm, float* workspace, Recorder& recorder) const {
    std::array<kernels::tf32x3::AlignedCopy, 2> copies{};
    for (const bool is_b : {false, true}) {
      const int64_t floats = floats_.at(is_b ? 1 : 0), pitch = is_b ? problem_.ldb : problem_.lda;
      if (floats == 0) continue;
      if (gemm.is_symmetric != 0 && copies[0].vectors > 0) {
        gemm.b = gemm.a;
        continue;
      }
      const auto [rows, columns] = stored_extent(problem_, is_b);
      kernels::Input& input = is_b ? gemm.b : gemm.a;
      copies.at(is_b ? 1 : 0) = {input,
                                 workspace,
                                 static_cast<uint32_t>(rows),
                                 static_cast<uint32_t>(pitch),
                                 kernels::divisor_of(ceil_div(rows, 4)),
                                 kernels::divisor_of(columns),
                                 static_cast<uint32_t>(floats / pitch * ceil_div(rows, 4))};
      input = input_of(workspace, is_b ? b_is_depth_major(problem_) : a_is_depth_major(problem_), pitch,
                       is_b ? problem_.stride_b : problem_.stride_a);
      workspace += floats;
    }
    using kernels::tf32x3::kAligningThreads;
    recorder.launch({.kernel = "fused_align",
                     .grid = ceil_div(int64_t{copies[0].vectors} + copies[1].vectors, kAligningThreads),
                     .block = kAligningThreads,
                     .dependent = true},
                    gemm, copies[0], copies[1]);
  }

 private:
  explicit AlignedOperands(const Problem& problem) : problem_(problem) {
    const auto align = [&](bool is_b, int64_t& leading, int64_t& batch_stride, uint32_t& alignment) -> int64_t {
      if (can_be_mapped(problem, is_b)) return 0;
      const auto [rows, columns] = stored_extent(problem, is_b);
      const int64_t matrices = distinct_matrices(problem, batch_stride, problem.batch);
      leading = round_up(rows, kLineFloats);
      batch_stride = matrices == 1 ? 0 : leading * columns;
      alignment = kLineFloats * sizeof(float);
      return leading * columns * matrices;
    };
    floats_ = {align(false, problem_.lda, problem_.stride_a, problem_.alignment_a),
               align(true, problem_.ldb, problem_.stride_b, problem_.alignment_b)};
    problem_.features &= ~GEMMDOCK_FEATURE_POINTER_ARRAYS;
  }

  Problem problem_;
  std::array<int64_t, 2> floats_{};
};

}  // namespace gemmdock::plugin
