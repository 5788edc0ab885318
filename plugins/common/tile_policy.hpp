// The launch policy of the tiled and the skinny kernels: one block for each tile of C and split-K slice.
#pragma once

#include <gemmdock/plugin.hpp>

#include <cstdint>
#include <utility>

#include "kernels/common/gemm_arguments.hpp"
#include "kernels/simt/tile_shape.hpp"
#include "plugins/common/cost_model.hpp"
#include "plugins/common/split_k_reduction.hpp"
#include "plugins/common/tile_cost.hpp"

namespace gemmdock::plugin {

struct TileKernel {
  kernels::simt::TileShape shape;
  double TileShares::*share_of_peak;
  const char* name;
  // Skinny kernels alone: the twin for a large operand with adjacent depth.
  const char* depth_major_name = nullptr;
  int64_t most_columns = INT64_MAX;
  // Whether it takes only problems whose k is one run, for which one level of sums is as good as two.
  bool shallow = false;
};

constexpr Variant tile_variant(const char* name, const TileKernel& kernel, const char* parameters) {
  const bool keeps_fp32_bound = kernel.shape.two_level || kernel.shallow;
  return variant(name, GEMMDOCK_CLASS_STRICT | (keeps_fp32_bound ? GEMMDOCK_CLASS_FP32 : 0),
                 {.parameters = parameters,
                  .data = &kernel,
                  .features = kernel.depth_major_name == nullptr ? kConditionalFeatures : kEpilogueFeatures});
}

class TilePolicy {
 public:
  static Answer query(const Problem& problem, const Device& device, const Variant& variant) {
    const auto& kernel = data_of<TileKernel>(variant);
    if (kernel.shallow && problem.k > kernels::simt::kRunTerms) return decline("k is over 128");
    const Tiling tiling = tiling_of(problem, device, kernel);
    if (tiling.columns > kernel.most_columns) return decline("both m and n are too large for this width");
    if (tiling.shared_bytes > device.shared_bytes_per_block) return decline("too little shared memory");
    if (tiling.tiles > kMostBlocks) return decline("C has more tiles than a grid has blocks");
    const auto plan = TileCost(problem, device, tiling).best_plan();
    if (!plan) return decline("k is too large for this kernel's 32-bit count");
    return accept(plan->seconds,
                  plan->partials > 1 ? plan->partials * static_cast<uint64_t>(partial_bytes(problem)) : 0);
  }

  static void record(const Call& call, Recorder& recorder) {
    const auto& kernel = data_of<TileKernel>(call.variant);
    const Problem& problem = call.problem;
    const Tiling tiling = tiling_of(problem, call.device, kernel);
    const TileCost cost(problem, call.device, tiling);
    const SplitKPlan plan = cost.best_plan().value();

    const kernels::Gemm gemm = gemm_of(call);
    kernels::Gemm first_pass = gemm;
    auto* partials = reinterpret_cast<float*>(call.workspace);
    const int64_t column_stride = partial_column_stride(problem);
    if (plan.partials > 1) first_pass.c = {partials, column_stride, column_stride * problem.n, 1, 0, nullptr, nullptr};

    const kernels::PanelOrder order = row_order(problem, kernel);
    const int pass_columns = kernel.shape.columns / kernel.shape.store_passes(order);
    const kernels::simt::Schedule schedule{
        .grid = kernels::tile_grid(tiling.rows, tiling.columns, kernel.shape.rows, kernel.shape.columns),
        .slice_depth = static_cast<int32_t>(plan.slice_depth),
        .block_columns = static_cast<int32_t>(ceil_div(pass_columns, plan.cluster_blocks)),
        .transposed = is_transposed(problem, kernel)};
    recorder.launch({.kernel = order == kernels::PanelOrder::kDepthAdjacent ? kernel.depth_major_name : kernel.name,
                     .grid = {static_cast<int64_t>(tiling.tiles), plan.cluster_blocks, plan.partials},
                     .block = kernel.shape.threads(),
                     .shared_bytes = cost.shared_bytes(plan),
                     .cluster = plan.cluster_blocks > 1 ? Dim3{1, plan.cluster_blocks, 1} : Dim3{0, 0, 0},
                     .dependent = true},
                    first_pass, schedule);
    if (plan.partials > 1)
      record_reduction(gemm, {partials, column_stride, static_cast<int32_t>(plan.partials), 0}, recorder);
  }

 private:
  static bool is_skinny(const TileKernel& kernel) { return kernel.depth_major_name != nullptr; }

  static bool is_transposed(const Problem& problem, const TileKernel& kernel) {
    return is_skinny(kernel) && problem.m < problem.n;
  }

  static kernels::PanelOrder row_order(const Problem& problem, const TileKernel& kernel) {
    const bool depth_major = is_transposed(problem, kernel) ? b_is_depth_major(problem) : a_is_depth_major(problem);
    return is_skinny(kernel) && depth_major ? kernels::PanelOrder::kDepthAdjacent : kernels::PanelOrder::kLinesAdjacent;
  }

  static Tiling tiling_of(const Problem& problem, const Device& device, const TileKernel& kernel) {
    struct Side {
      int64_t lines;
      bool depth_major, aligned;
    };
    Side rows{problem.m, a_is_depth_major(problem),
              has_aligned_columns(problem.alignment_a, problem.lda, problem.stride_a)};
    Side columns{problem.n, b_is_depth_major(problem),
                 has_aligned_columns(problem.alignment_b, problem.ldb, problem.stride_b)};
    const bool transposed = is_transposed(problem, kernel);
    if (transposed) std::swap(rows, columns);

    const kernels::simt::TileShape& shape = kernel.shape;
    const bool row_vectors = rows.aligned && (is_skinny(kernel) || !rows.depth_major);
    const bool column_vectors = columns.aligned && !columns.depth_major;
    return {.shape = shape,
            .share_of_peak = costs_of(device).tile_shares.*kernel.share_of_peak,
            .shared_bytes = shape.shared_bytes(row_order(problem, kernel)),
            .rows = rows.lines,
            .columns = columns.lines,
            .tiles = tile_count(rows.lines, columns.lines, problem.batch, shape.rows, shape.columns),
            .scalar_lines = (row_vectors ? 0 : shape.rows) + (column_vectors ? 0 : shape.columns),
            .scalar_stores = transposed || !has_aligned_columns(problem.alignment_c, problem.ldc, problem.stride_c)};
  }
};

}  // namespace gemmdock::plugin
