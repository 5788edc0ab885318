// FP32 from three TF32 products on Hopper's tensor cores, with no pre-pass: for medium, deep, skinny and batched shapes.
#include <gemmdock/plugin.hpp>

#include <algorithm>
#include <array>
#include <cstdint>

#include "kernels/split/fused_arguments.hpp"
#include "plugins/common/add_parts_launch.hpp"
#include "plugins/common/cost_model.hpp"
#include "plugins/common/gemm_arguments.hpp"
#include "plugins/common/tile_cost.hpp"
#include "plugins/common/split_plan.hpp"

namespace gemmdock::plugin {
namespace {

using kernels::split::FusedShape;
using kernels::split::kFusedDepth;

struct FusedKernel {
  const char* name;
  FusedShape shape;
  double step_cycles;  // Of a busy multiprocessor, for one tile and 32 values of k.
};

struct FusedPlan {
  bool b_is_wide;
  int64_t wide_tiles, narrow_tiles, slices, slice_steps;
  double seconds;
};

class FusedPlanner {
 public:
  FusedPlanner(const Problem& problem, const Device& device, const FusedKernel& kernel)
      : problem_(problem), device_(device), kernel_(kernel) {}

  [[nodiscard]] int64_t workers() const {
    return int64_t{device_.multiprocessors} * kernel_.shape.blocks_per_multiprocessor;
  }

  [[nodiscard]] FusedPlan best() const {
    FusedPlan best = plan(false, 1);
    for (const bool b_is_wide : {false, true}) {
      const FusedPlan whole = plan(b_is_wide, 1);
      if (whole.seconds < best.seconds) best = whole;
      const int64_t tiles = whole.wide_tiles * whole.narrow_tiles * problem_.batch;
      // Enough slices to fill so many quarters of a wave.
      for (const int64_t quarters : {1, 2, 4, 8, 12, 16, 24}) {
        const int64_t slices = std::min(workers() * quarters / 4 / tiles, steps());
        if (slices < 2 || real(slices) * part_bytes(problem_) > real(most_workspace())) continue;
        const FusedPlan sliced = plan(b_is_wide, slices);
        if (sliced.seconds < best.seconds) best = sliced;
      }
    }
    if (split::knob("SL", 0)) return plan(split::knob("SW", best.b_is_wide), std::min(steps(), split::knob("SL", 0)));
    return best;
  }

 private:
  [[nodiscard]] int64_t steps() const { return ceil_div(problem_.k, kFusedDepth); }
  [[nodiscard]] int64_t most_workspace() const {
    return static_cast<int64_t>(std::min(device_.workspace_cap, uint64_t{64} << 20));
  }

  [[nodiscard]] FusedPlan plan(bool b_is_wide, int64_t slices) const {
    const FusedShape& shape = kernel_.shape;
    FusedPlan plan{b_is_wide,
                   ceil_div(b_is_wide ? problem_.n : problem_.m, shape.wide_lines),
                   ceil_div(b_is_wide ? problem_.m : problem_.n, shape.narrow_lines),
                   0,
                   ceil_div(steps(), slices),
                   0};
    plan.slices = ceil_div(steps(), plan.slice_steps);
    const int64_t units = plan.wide_tiles * plan.narrow_tiles * problem_.batch * plan.slices;
    const double store_cycles = shape.wide_lines * shape.narrow_lines * (b_is_wide ? 0.25 : 0.1);
    const double cycles = real(ceil_div(units, device_.multiprocessors)) * (real(plan.slice_steps) * kernel_.step_cycles + store_cycles);
    plan.seconds = 3e-6 + overlapped(cycles / device_.clock_hz, memory_seconds(problem_, device_));
    if (plan.slices > 1) plan.seconds += 2e-6 + real(plan.slices) * part_bytes(problem_) / device_.memory_bytes_per_second;
    return plan;
  }

  const Problem& problem_;
  const Device& device_;
  const FusedKernel& kernel_;
};

struct HopperFused {
  static Answer query(const Problem& problem, const Device& device, const Variant& variant) {
    if (device.compute_capability != 90) return decline("needs a Hopper GPU (compute capability 9.0)");
    if (tile_count(problem.m, problem.n, problem.batch, 32, 32) > kMostBlocks || problem.k > INT32_MAX) {
      return decline("too large for this kernel's 32-bit counts");
    }
    const FusedPlan plan = FusedPlanner(problem, device, data_of<FusedKernel>(variant)).best();
    return accept(plan.seconds, plan.slices > 1 ? plan.slices * static_cast<uint64_t>(part_bytes(problem)) : 0);
  }

  static void record(const Call& call, Recorder& recorder) {
    const auto& kernel = data_of<FusedKernel>(call.variant);
    const Problem& problem = call.problem;
    const FusedPlanner planner(problem, call.device, kernel);
    const FusedPlan plan = planner.best();
    const int64_t units = plan.wide_tiles * plan.narrow_tiles * problem.batch * plan.slices;

    const kernels::Gemm gemm = gemm_of(call);
    kernels::split::FusedProblem fused{gemm,
                                       plan.b_is_wide ? 1U : 0U,
                                       static_cast<uint32_t>(plan.wide_tiles),
                                       static_cast<uint32_t>(plan.narrow_tiles),
                                       static_cast<uint32_t>(plan.slices),
                                       static_cast<uint32_t>(units),
                                       plan.slice_steps * kFusedDepth,
                                       recomputed_counter(call)};
    auto* parts = reinterpret_cast<float*>(call.workspace);
    const int64_t column_stride = part_column_stride(problem);
    if (plan.slices > 1) fused.gemm.c = {parts, column_stride, column_stride * problem.n, 1, 0, nullptr, nullptr};
    recorder.launch({.kernel = kernel.name,
                     .grid = std::min(units, planner.workers()),
                     .block = kernel.shape.threads(),
                     .shared_bytes = static_cast<uint32_t>(kernel.shape.shared_bytes()),
                     .dependent = true},
                    fused);
    if (plan.slices > 1) record_adding(gemm, {parts, column_stride, static_cast<int32_t>(plan.slices), 0}, recorder);
  }
};

constexpr FusedKernel k128x128{"fused_128x128", kernels::split::kFused128x128, 1950};
constexpr FusedKernel k128x64{"fused_128x64", kernels::split::kFused128x64, 1100};
constexpr FusedKernel k128x32{"fused_128x32", kernels::split::kFused128x32, 650};
constexpr FusedKernel k64x64{"fused_64x64", kernels::split::kFused64x64, 700};
constexpr FusedKernel k64x32{"fused_64x32", kernels::split::kFused64x32, 450};

constexpr Variant fused_variant(const char* name, const FusedKernel& kernel, const char* parameters) {
  return variant(name, GEMMDOCK_CLASS_FP32, {.parameters = parameters, .data = &kernel, .features = kEpilogueFeatures});
}

constexpr std::array kVariants{fused_variant("128x128", k128x128, "tile 128x128x32, 4 stages"),
                               fused_variant("128x64", k128x64, "tile 128x64x32, 6 stages"),
                               fused_variant("128x32", k128x32, "tile 128x32x32, 8 stages"),
                               fused_variant("64x64", k64x64, "tile 64x64x32, 4 stages"),
                               fused_variant("64x32", k64x32, "tile 64x32x32, 6 stages")};

}  // namespace
}  // namespace gemmdock::plugin

GEMMDOCK_CUDA_PLUGIN(gemmdock::plugin::HopperFused, "hopper_fused", "1.0", gemmdock::plugin::kVariants)
