// The tensor maps through which the fused product reads its operands, and may write C.
#pragma once

#include <gemmdock/plugin.hpp>

#include "kernels/common/gemm_arguments.hpp"
#include "kernels/tf32x3/fused_arguments.hpp"
#include "plugins/common/tensor_layout.hpp"

namespace gemmdock::plugin {

struct FusedMaps {
  gemmdock_tensor_map wide, narrow;
};

// TMA is slow where many blocks read the same few runs, and those are shorter than its box.
constexpr bool is_mapped(const Problem& problem, bool is_b) {
  using kernels::tf32x3::kFusedDepth;
  const bool has_short_runs = stored_extent(problem, is_b).rows < kFusedDepth && problem.k <= 4 * kFusedDepth;
  return can_be_mapped(problem, is_b) && !has_short_runs;
}

constexpr bool are_both_mapped(const Problem& problem) { return is_mapped(problem, false) && is_mapped(problem, true); }

// Notes in `fused` which operands have one.
inline FusedMaps map_operands(kernels::tf32x3::FusedProblem& fused, const kernels::tf32x3::FusedShape& shape,
                              const Problem& problem, Recorder& recorder) {
  using kernels::tf32x3::kFusedDepth;
  const auto map = [&](bool is_b, int tile_lines, uint32_t& has_map) {
    const bool is_packed = fused.packed.shifts != nullptr && is_b != (fused.b_is_wide != 0);
    has_map = is_packed || is_mapped(problem, is_b) ? 1 : 0;
    if (has_map == 0) return gemmdock_tensor_map{};
    const kernels::Input& input = is_packed ? fused.packed.lines : (is_b ? fused.gemm.b : fused.gemm.a);
    gemmdock_tensor_layout layout = layout_of(input, is_b ? problem.n : problem.m,
                                              is_packed ? round_up(problem.k, kFusedDepth) : problem.k, problem.batch);
    layout.box[0] = kFusedDepth;
    layout.box[1] = input.depth_stride == 1 ? tile_lines : kFusedDepth;
    layout.swizzle_bytes = kFusedDepth * sizeof(float);
    return recorder.tensor_map(layout);
  };
  return {map(fused.b_is_wide != 0, shape.wide_lines, fused.wide_is_mapped),
          map(fused.b_is_wide == 0, shape.narrow_lines, fused.narrow_is_mapped)};
}

// For a shape that stages_c.
inline gemmdock_tensor_map map_c(const kernels::Gemm& gemm, const kernels::tf32x3::FusedShape& shape,
                                 Recorder& recorder) {
  constexpr uint32_t kBoxRows = 32;
  const kernels::Input c{gemm.c.data, 1, gemm.c.column_stride, gemm.batch == 1 ? 0 : gemm.c.batch_stride, nullptr};
  gemmdock_tensor_layout layout = layout_of(c, gemm.m, gemm.n, gemm.batch);
  layout.box[0] = kBoxRows;
  layout.box[1] = shape.narrow_lines;
  layout.swizzle_bytes = kBoxRows * sizeof(float);
  return recorder.tensor_map(layout);
}

}  // namespace gemmdock::plugin
