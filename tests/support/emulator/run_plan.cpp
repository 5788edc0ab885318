#include "tests/support/emulator/run_plan.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <limits>
#include <string>

#include "core/problem/problem.hpp"
#include "core/select/candidates.hpp"
#include "kernels/common/gemm.hpp"
#include "kernels/simt/matrix_vector.hpp"
#include "kernels/simt/shallow_shape.hpp"
#include "kernels/simt/small_shape.hpp"
#include "kernels/simt/tile_shape.hpp"
#include "tests/support/emulator/guarded_floats.hpp"

namespace gemmdock::shim {
namespace {

// Every kernel takes a Gemm, and at most one more argument.
template <class... More>
std::function<void()> bind_arguments(void* symbol, const core::Plan& plan, const core::Step& step) {
  if (step.argument_count != 1 + sizeof...(More)) throw KernelFault("a launch has the wrong number of arguments");
  return [kernel = reinterpret_cast<void (*)(kernels::Gemm, More...)>(symbol),
          gemm = argument_of<kernels::Gemm>(plan, step, 0),
          ... more = argument_of<More>(plan, step, 1)] { kernel(gemm, more...); };
}

std::function<void()> kernel_of(const core::Plan& plan, const core::Step& step) {
  void* symbol = dlsym(RTLD_DEFAULT, step.kernel);
  if (symbol == nullptr) throw KernelFault(std::string("no kernel is named ") + step.kernel);
  if (step.argument_count == 1) return bind_arguments<>(symbol, plan, step);
  switch (plan.argument(step, 1).size()) {
    case sizeof(kernels::TileGrid):
      return bind_arguments<kernels::TileGrid>(symbol, plan, step);
    case sizeof(kernels::simt::Teams):
      return bind_arguments<kernels::simt::Teams>(symbol, plan, step);
    case sizeof(kernels::simt::Partials):
      return bind_arguments<kernels::simt::Partials>(symbol, plan, step);
    case sizeof(kernels::simt::VectorTeams):
      return bind_arguments<kernels::simt::VectorTeams>(symbol, plan, step);
    case sizeof(kernels::simt::ShallowSchedule):
      return bind_arguments<kernels::simt::ShallowSchedule>(symbol, plan, step);
    case sizeof(kernels::simt::VectorBands):
      return bind_arguments<kernels::simt::VectorBands>(symbol, plan, step);
    default:
      return bind_arguments<kernels::simt::Schedule>(symbol, plan, step);
  }
}

Launch launch_of(const core::Step& step) {
  if (step.kind != core::Step::Kind::kLaunch || step.block[1] * step.block[2] > 1 || step.cluster[2] > 1 ||
      (step.cluster[0] > 1 && step.cluster[1] > 1)) {
    throw KernelFault("the emulator runs only launches with blocks along x and clusters along x or y");
  }
  return {.grid = {step.grid[0], step.grid[1], step.grid[2]},
          .threads = step.block[0],
          .cluster_blocks = std::max({step.cluster[0], step.cluster[1], 1U}),
          .cluster_along_x = step.cluster[0] > 1,
          .shared_bytes = step.shared_bytes,
          .dependent = step.dependent};
}

// The stand-in for TMA reads the layout itself.
struct PlainTensorMaps final : core::TensorMapEncoder {
  void encode(const gemmdock_tensor_layout& layout, gemmdock_tensor_map& encoded) override {
    static_assert(sizeof(layout) <= sizeof(encoded));
    std::memcpy(&encoded, &layout, sizeof(layout));
  }
};

}  // namespace

std::optional<core::Plan> run_plan(const core::Variant& variant, const gemmdock_call& call,
                                   const gemmdock_device& device, Order order, KernelBinder bind) {
  if (bind == nullptr) bind = kernel_of;
  const core::Canonical canonical = core::canonicalize(call);
  const core::Candidate candidate = core::query(variant, canonical.problem, device);
  if (!candidate.accepts()) return std::nullopt;

  const GuardedFloats workspace(candidate.workspace_bytes / sizeof(float));
  std::fill(workspace.begin(), workspace.end(), std::numeric_limits<float>::quiet_NaN());
  core::Plan plan;
  PlainTensorMaps tensor_maps;
  plan.record(variant, canonical.problem, device, canonical.operands, workspace.begin(), &tensor_maps);
  for (const core::Step& step : plan.steps()) run(launch_of(step), order, bind(plan, step));
  return plan;
}

}  // namespace gemmdock::shim
