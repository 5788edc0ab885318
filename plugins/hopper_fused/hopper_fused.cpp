// FP32 on Hopper's tensor cores, split inside the kernel: for medium, deep, skinny and batched shapes.
#include <gemmdock/plugin.hpp>

#include <array>
#include <cstdint>
#include <optional>

#include "kernels/common/gemm_arguments.hpp"
#include "kernels/tf32x3/fused_arguments.hpp"
#include "plugins/common/cost_model.hpp"
#include "plugins/common/fused_maps.hpp"
#include "plugins/common/split_k_reduction.hpp"
#include "plugins/hopper_fused/fused_plan.hpp"
#include "plugins/hopper_fused/rounds.hpp"

namespace gemmdock::plugin {
namespace {

struct HopperFused {
  static Answer query(const Problem& problem, const Device& device, const Variant& variant) {
    if (device.compute_capability != 90) return decline("needs a Hopper GPU (compute capability 9.0)");
    constexpr double kCountLimit = 0x1p30;
    if (tile_count(problem.m, problem.n, problem.batch, 32, 32) > kCountLimit || real(problem.k) > kCountLimit) {
      return decline("too large for this kernel's 32-bit counts");
    }
    const std::optional<FusedPlan> plan = FusedPlanner(problem, device, data_of<FusedKernel>(variant)).best();
    if (!plan) return decline("k is too long to sum accurately within the workspace cap");
    return accept(plan->seconds, plan->workspace_bytes);
  }

  static void record(const Call& call, Recorder& recorder) {
    const auto& kernel = data_of<FusedKernel>(call.variant);
    const Problem& problem = call.problem;
    const FusedPlanner planner(problem, call.device, kernel);
    kernels::Gemm gemm = gemm_of(call);
    FusedPlan plan = planner.best().value();
    if (gemm.is_symmetric != 0) plan = planner.for_symmetric(plan);
    auto* const workspace = reinterpret_cast<float*>(call.workspace);
    if (const AlignedOperands* copies = planner.copies_of(plan)) copies->record(gemm, workspace, recorder);
    kernels::tf32x3::FusedProblem fused{};
    fused.gemm = gemm;
    fused.b_is_wide = plan.b_is_wide ? 1 : 0;
    if (plan.prepared == Prepared::kPackedNarrow) {
      NarrowPacking(problem, plan.b_is_wide).record(fused, workspace, recorder);
    }
    // A band of 12 makes a wave nearly square, so that it finds most of its operands in L2. Memory takes long columns
    // of C faster, which counts for more where sums are short.
    const int band = plan.stages_c ? 64 : 12;
    fused.grid = kernels::tile_grid(plan.wide_tiles, plan.narrow_tiles, 1, 1, band);
    fused.triangle_tiles = static_cast<uint32_t>(plan.triangle_tiles);
    fused.partials = kernels::divisor_of(plan.first.partials);
    fused.streams_c = output_bytes(problem) > static_cast<double>(call.device.l2_bytes) ? 1 : 0;
    fused.recomputed = recomputed_counter(call);
    auto* partials = reinterpret_cast<float*>(call.workspace + static_cast<int64_t>(planner.prepared_bytes(plan)));
    const int64_t column_stride = partial_column_stride(problem);
    if (plan.first.partials > 1) {
      fused.gemm.c = {partials, column_stride, column_stride * problem.n, 1, 0, nullptr, nullptr};
    }
    fused.is_plain = kernels::tf32x3::stores_plainly(fused.gemm) ? 1 : 0;
    fused.c_is_mapped = plan.stages_c ? fused.is_plain : 0;
    const FusedMaps maps = map_operands(fused, kernel.shape, planner.operands_of(plan), recorder);
    for (const FusedLaunch& launch : {plan.first, plan.last}) {
      if (launch.tiles == 0) break;
      fused.cluster_blocks = kernels::divisor_of(launch.cluster_blocks);
      fused.slice_depth = launch.slice_steps * kernels::tf32x3::kFusedDepth;
      if (launch.cluster_blocks > 1) fused.c_is_mapped = 0;
      const Dim3 grid = deal_in_rounds(fused, kernel.shape, launch.units(), planner.workers(), plan.seconds);
      recorder.launch({.kernel = planner.kernel_of(plan).name,
                       .grid = grid,
                       .block = kernel.shape.threads(),
                       .shared_bytes = static_cast<uint32_t>(kernel.shape.shared_bytes()),
                       .cluster = launch.cluster_blocks > 1 ? Dim3{launch.cluster_blocks} : Dim3{0, 0, 0},
                       .dependent = true},
                      fused, maps.wide, maps.narrow,
                      fused.c_is_mapped != 0 ? map_c(gemm, kernel.shape, recorder) : gemmdock_tensor_map{});
      fused.first_tile = static_cast<uint32_t>(launch.tiles);
    }
    if (plan.first.partials == 1) return;
    // A lone block takes all the registers of its multiprocessor.
    const bool crowds = kernel.shape.blocks_per_multiprocessor == 1 && 4 * plan.first.units() > 3 * planner.workers();
    record_reduction(gemm, {partials, column_stride, static_cast<int32_t>(plan.first.partials), 0}, recorder,
                     crowds ? &call.device : nullptr);
  }
};

constexpr FusedKernel k128x128{kernels::tf32x3::kFused128x128,
                               {"fused_128x128", &FusedSteps::tile_128x128},
                               {"fused_128x128_tma", &FusedSteps::tma_128x128},
                               {"fused_128x128_packed", &FusedSteps::packed_128x128}};
constexpr FusedKernel kShallow{kernels::tf32x3::kFusedShallow,
                               {"fused_shallow", &FusedSteps::shallow},
                               {"fused_shallow_tma", &FusedSteps::tma_shallow},
                               {"fused_shallow_packed", &FusedSteps::packed_shallow}};
constexpr FusedKernel k128x64{kernels::tf32x3::kFused128x64,
                              {"fused_128x64", &FusedSteps::tile_128x64},
                              {"fused_128x64_tma", &FusedSteps::tma_128x64}};
constexpr FusedKernel k128x32{kernels::tf32x3::kFused128x32,
                              {"fused_128x32", &FusedSteps::tile_128x32},
                              {"fused_128x32_tma", &FusedSteps::tma_128x32}};
constexpr FusedKernel k64x64{kernels::tf32x3::kFused64x64,
                             {"fused_64x64", &FusedSteps::tile_64x64},
                             {"fused_64x64_tma", &FusedSteps::tma_64x64}};
constexpr FusedKernel k64x32{kernels::tf32x3::kFused64x32,
                             {"fused_64x32", &FusedSteps::tile_64x32},
                             {"fused_64x32_tma", &FusedSteps::tma_64x32}};

constexpr Variant fused_variant(const char* name, const FusedKernel& kernel, const char* parameters) {
  return variant(name, GEMMDOCK_CLASS_FP32,
                 {.parameters = parameters, .data = &kernel, .features = kConditionalFeatures});
}

constexpr std::array kVariants{
    fused_variant("128x128", k128x128, "tile 128x128x32, 4 stages"),
    fused_variant("128x64", k128x64, "tile 128x64x32, 6 stages"),
    fused_variant("128x32", k128x32, "tile 128x32x32, 8 stages"),
    fused_variant("64x64", k64x64, "tile 64x64x32, 4 stages"),
    fused_variant("64x32", k64x32, "tile 64x32x32, 6 stages"),
    fused_variant("shallow_128x128", kShallow, "tile 128x128x32, 3 stages, C through shared memory")};

}  // namespace
}  // namespace gemmdock::plugin

GEMMDOCK_CUDA_PLUGIN(gemmdock::plugin::HopperFused, "hopper_fused", "1.0", gemmdock::plugin::kVariants)
