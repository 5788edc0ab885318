// Lowers a call for a GPU, and runs the host's kernels on the emulator and the products in a plain loop.
#include <limits>

#include "core/execute/plan.hpp"
#include "core/lower/routine_selection.hpp"
#include "tests/support/emulator/guarded_floats.hpp"
#include "tests/support/emulator/warp_words.hpp"
#include "tests/support/gpu_models.hpp"

#include "kernels/level3/level3.cuh"

namespace gemmdock::testing {
namespace {

namespace level3 = kernels::level3;

void run_kernel(std::string_view name, const level3::Copy& step) {
  (name == "copy_real" ? level3::copy_real : level3::copy_complex)(step);
}
void run_kernel(std::string_view name, const level3::Merge& step) {
  (name == "merge_real" ? level3::merge_real : level3::merge_complex)(step);
}
void run_kernel(std::string_view name, const level3::Solve& step) {
  (name == "solve_real" ? level3::solve_real : level3::solve_complex)(step);
}
void run_kernel(std::string_view /*name*/, const level3::Mend& step) { level3::mend_real(step); }

class EmulatedGpu final : public core::lower::Planner {
 public:
  core::lower::ProductChoice choose(const gemmdock_problem& problem, const gemmdock_device& /*device*/) override {
    if (!core::is_real_gemm(problem) || problem.features != 0) throw std::logic_error("a product is not a plain one");
    return {&core::variant_of({}), 0, 1e-5};
  }

  void add(const core::Canonical& product, const gemmdock_device& /*device*/, double /*seconds*/) override {
    const auto& [work, p, o] = product;
    for (int64_t index = 0; is_running && index < p.m * p.n * p.batch; ++index) {
      const int64_t row = index % p.m, column = index / p.m % p.n, batch = index / p.m / p.n;
      const float* a = o.a + batch * p.stride_a + row * (p.transpose_a != 0 ? p.lda : 1);
      const float* b = o.b + batch * p.stride_b + column * (p.transpose_b != 0 ? 1 : p.ldb);
      float sum = 0;
      for (int64_t depth = 0; depth < p.k; ++depth)
        sum += a[depth * (p.transpose_a != 0 ? 1 : p.lda)] * b[depth * (p.transpose_b != 0 ? p.ldb : 1)];
      float& c = o.c[batch * p.stride_c + column * p.ldc + row];
      c = o.alpha * sum + (o.beta != 0 ? o.beta * c : 0);
    }
  }

  void add(const core::lower::HostStep& step, double /*seconds*/) override {
    if (!is_running) return;
    core::Plan plan;
    plan.record(step, kH100);
    const core::Step& launch = plan.steps().front();
    order_ = order_ == shim::Order::kForward ? shim::Order::kBackward : shim::Order::kForward;
    shim::run({.grid = {launch.grid[0], launch.grid[1], launch.grid[2]},
               .threads = launch.block[0],
               .shared_bytes = launch.shared_bytes,
               .dependent = launch.dependent},
              order_, [&] { std::visit([&](const auto& one) { run_kernel(launch.kernel, one); }, step); });
  }

  bool is_running = false;

 private:
  static inline shim::Order order_ = shim::Order::kForward;
};

}  // namespace
}  // namespace gemmdock::testing

// Returns the bytes of workspace.
extern "C" [[gnu::visibility("default")]] int64_t run_emulated(const gemmdock_call* call, uint64_t workspace_cap) {
  using namespace gemmdock;
  gemmdock_device device = testing::kH100;
  device.workspace_cap = workspace_cap;
  const core::Canonical canonical = core::canonicalize(*call);
  testing::EmulatedGpu gpu;
  const uint64_t bytes = core::lower::lower_call(canonical, {device, core::invented_address(6)}, gpu).workspace_bytes();
  const shim::GuardedFloats workspace(bytes / sizeof(float));
  std::fill(workspace.begin(), workspace.end(), std::numeric_limits<float>::quiet_NaN());
  gpu.is_running = true;
  core::lower::lower_call(canonical, {device, workspace.begin()}, gpu);
  return static_cast<int64_t>(bytes);
}
