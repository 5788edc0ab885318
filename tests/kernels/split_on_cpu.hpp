// Runs the tensor-core plugins' real launch policies and kernel source on the CPU, with an emulated tensor core.
#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <string>
#include <string_view>
#include <vector>

#include "core/registry/registry.hpp"
#include "kernels/fp16x3/arguments.hpp"
#include "tests/kernels/emulated_kernels.hpp"
#include "tests/support/emulator/run_plan.hpp"
#include "tests/support/emulator/trial.hpp"
#include "tests/support/gpu_models.hpp"
#include "tests/support/paths.hpp"
#include "tools/workbench/problems/families.hpp"

namespace gemmdock::shim {

constexpr double kUnit = 0x1p-24;
constexpr uint64_t kOneTile = 150 << 10;  // The workspace for one tile or pair, and 64 values of k.

inline size_t launches_of(const core::Plan& plan, std::string_view kernel) {
  return std::ranges::count_if(plan.steps(),
                               [&](const core::Step& step) { return std::string_view(step.kernel).ends_with(kernel); });
}

inline kernels::fp16x3::Schedule schedule_of(const core::Plan& plan) {
  return argument_of<kernels::fp16x3::Schedule>(plan, plan.steps()[1], 1);
}

struct Outcome {
  double worst_units = 0;  // Against |A||B|, after the allowance for underflow.
  uint64_t recomputed = 0;
  std::vector<float> c;
  core::Plan plan;
};

// The parameter is "plugin/variant".
class SplitOnCpu : public ::testing::TestWithParam<std::string> {
 protected:
  // Few multiprocessors, so that a block takes several units.
  static gemmdock_device small_gpu(uint32_t workers, uint64_t workspace_cap = uint64_t{1} << 30) {
    gemmdock_device device = GetParam().starts_with("ampere") ? testing::kA100 : testing::kH100;
    const uint32_t multiprocessors = workers * (GetParam().ends_with("pair") ? 2 : 1);
    device.fp16_tensor_flops *= 1.0 * multiprocessors / device.multiprocessors;
    device.multiprocessors = multiprocessors;
    device.workspace_cap = workspace_cap;
    return device;
  }

  core::Plan run(const gemmdock_call& call, const gemmdock_device& device) {
    const std::string file = GetParam().substr(0, GetParam().find('/')) + ".so";
    const auto& variants = registry_.load(testing::plugin_folder() / file).variants;
    const auto variant = std::ranges::find(variants, GetParam(), &core::Variant::name);
    order_ = order_ == Order::kForward ? Order::kBackward : Order::kForward;
    return run_plan(*variant, call, device, order_, bind_split_kernel).value();
  }

  core::Plan check(const Case& spec, const gemmdock_device& device = small_gpu(1), double tolerance = 0) {
    Trial trial(spec);
    core::Plan plan = run(trial.fresh_call(), device);
    EXPECT_EQ(trial.fault(tolerance), "") << to_string(spec);
    return plan;
  }

  // Multiplies column-major matrices, or one that is given twice by its transpose, on a C of ones with beta = 0 or 1,
  // and compares with FP64.
  Outcome multiply(const std::vector<float>& a, const std::vector<float>& b, int64_t k, float beta = 0,
                   const gemmdock_device& device = small_gpu(1)) {
    Outcome outcome;
    gemmdock_call call{};
    call.size = sizeof(call);
    call.m = call.lda = call.ldc = static_cast<int64_t>(a.size()) / k;
    call.n = static_cast<int64_t>(b.size()) / k;
    call.k = call.ldb = k;
    std::vector<float> c(call.m * call.n, 1);
    call.a = a.data(), call.b = b.data(), call.c = c.data();
    const bool is_gram = &a == &b;
    if (is_gram) call.transpose_b = GEMMDOCK_TRANSPOSE, call.ldb = call.n;
    call.alpha = 1, call.beta = beta;
    call.recomputed_elements = &outcome.recomputed;
    outcome.plan = run(call, device);
    for (int64_t i = 0; i < call.m * call.n; ++i) {
      double truth = beta;
      double magnitude = beta;
      for (int64_t p = 0; p < k; ++p) {
        const double term =
            double{a[p * call.m + i % call.m]} * b[is_gram ? p * call.n + i / call.m : i / call.m * k + p];
        truth += term, magnitude += std::abs(term);
      }
      if (c[i] == truth || (std::isnan(c[i]) && std::isnan(truth))) continue;
      const double error = std::abs(c[i] - truth) - static_cast<double>(k + 2) * 0x1p-149;
      if (error <= 0) continue;
      const double units = error / magnitude / kUnit;
      outcome.worst_units = std::max(outcome.worst_units, std::isnan(units) ? HUGE_VAL : units);
    }
    outcome.c = std::move(c);
    return outcome;
  }

  Outcome multiply(const verify::Family& family, int64_t k, const gemmdock_device& device = small_gpu(1)) {
    constexpr int64_t kSide = 32;
    std::vector<float> a(kSide * k);
    std::vector<float> b(kSide * k);
    verify::generate(family, 1,
                     {{a.data(), kSide, k, 1, 1, kSide}, {b.data(), k, kSide, 1, 1, k}, {nullptr, kSide, kSide}});
    return multiply(a, b, k, 0, device);
  }

  static std::vector<float> a_of(std::string_view family, int64_t rows, int64_t k) {
    std::vector<float> a(rows * k);
    verify::generate(*verify::find_family(family), 1, {{a.data(), rows, k, 1, 1, rows}, {}, {}});
    return a;
  }

  core::Registry registry_;
  Order order_ = Order::kForward;
};

class Fp16SplitOnCpu : public SplitOnCpu {};
class AmpereSplitOnCpu : public SplitOnCpu {};
class HopperSplitOnCpu : public SplitOnCpu {};
class FusedOnCpu : public SplitOnCpu {};
class Fp16StepsOnCpu : public SplitOnCpu {};
class ShallowFusedOnCpu : public SplitOnCpu {};

}  // namespace gemmdock::shim
