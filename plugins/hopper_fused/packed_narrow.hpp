// The narrow operand's FP16 parts in the workspace.
#pragma once

#include <gemmdock/plugin.hpp>

#include <cmath>
#include <cstdint>

#include "kernels/common/gemm_arguments.hpp"
#include "kernels/tf32x3/fused_arguments.hpp"
#include "plugins/common/cost_model.hpp"

namespace gemmdock::plugin {

class NarrowPacking {
  using PackedNarrow = kernels::tf32x3::PackedNarrow;

 public:
  NarrowPacking(const Problem& problem, bool b_is_wide)
      : lines_(b_is_wide ? problem.m : problem.n),
        tiles_(ceil_div(lines_, PackedNarrow::kTileLines)),
        steps_(ceil_div(problem.k, kernels::tf32x3::kFusedDepth)),
        matrices_(distinct_matrices(problem, b_is_wide ? problem.stride_a : problem.stride_b, problem.batch)) {}

  // The parts, and then the shifts. As a double, since it can pass 64 bits.
  [[nodiscard]] double bytes() const {
    constexpr double kAlignment = 256;
    const double steps = real(steps_) * real(matrices_);
    return steps * real(lines_) * kRunBytes + std::ceil(steps * real(tiles_) / kAlignment) * kAlignment;
  }

  // Sets `fused.packed`.
  void record(kernels::tf32x3::FusedProblem& fused, float* workspace, Recorder& recorder) const {
    const int64_t pitch = steps_ * kernels::tf32x3::kFusedDepth;
    fused.packed = {input_of(workspace, true, pitch, matrices_ == 1 ? 0 : lines_ * pitch),
                    reinterpret_cast<int8_t*>(workspace + matrices_ * lines_ * pitch), kernels::divisor_of(tiles_),
                    kernels::divisor_of(steps_)};
    recorder.launch({.kernel = "fused_pack",
                     .grid = matrices_ * tiles_ * steps_,
                     .block = PackedNarrow::kThreads,
                     .dependent = true},
                    fused);
  }

 private:
  static constexpr double kRunBytes = kernels::tf32x3::kFusedDepth * sizeof(float);

  int64_t lines_, tiles_, steps_, matrices_;
};

}  // namespace gemmdock::plugin
