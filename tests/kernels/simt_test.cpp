// Runs the launch policies and the kernel source of the plugins on the FP32 units, on the CPU.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <set>
#include <string>
#include <vector>

#include "tests/support/emulator/cuda_words.hpp"

#include "core/registry/registry.hpp"
#include "kernels/common/tile_grid.cuh"
#include "tests/support/emulator/run_plan.hpp"
#include "tests/support/emulator/trial.hpp"
#include "tests/support/gpu_models.hpp"
#include "tests/support/paths.hpp"

namespace gemmdock::shim {
namespace {

using testing::kA100;
using testing::kH100;

constexpr double kRoundoff = 0x1p-24;

TEST(Divisor, IsExactAtEveryEdgeBelow31Bits) {
  constexpr uint32_t kMost = INT32_MAX;
  for (const uint32_t value : {1U, 2U, 3U, 7U, 641U, 65535U, 65536U, 65537U, (1U << 30) + 1, kMost}) {
    const uint32_t last_multiple = kMost / value * value;
    for (const uint32_t number : {0U, value - 1, value, last_multiple - 1, last_multiple, kMost}) {
      uint32_t remainder = number;
      EXPECT_EQ(kernels::divide(remainder, kernels::divisor_of(value)), number / value) << number << " / " << value;
      EXPECT_EQ(remainder, number % value) << number << " % " << value;
    }
  }
}

class PluginOnCpu : public ::testing::TestWithParam<std::string> {
 protected:
  void SetUp() override { plugin_ = &registry_.load(testing::plugin_folder() / (GetParam() + ".so")); }

  // Runs each variant that accepts the case. The order of the threads changes from run to run.
  void check(const Case& spec, const gemmdock_device& device = kH100, double tolerance = 0, uint32_t classes = ~0U) {
    Trial trial(spec);
    order_ = order_ == Order::kForward ? Order::kBackward : Order::kForward;
    for (const core::Variant& variant : plugin_->variants) {
      if ((variant.traits.accuracy_classes & classes) == 0) continue;
      const auto plan = run_plan(variant, trial.fresh_call(), device, order_);
      if (!plan) continue;
      EXPECT_EQ(trial.fault(tolerance), "")
          << variant.name << " on " << to_string(spec) << ": " << core::to_string(plan->steps().front());
      ran_.insert(variant.name);
      if (plan->steps().front().cluster[1] > 1) used_clusters_.insert(variant.name);
      if (plan->steps().size() > 1) used_workspace_.insert(variant.name);
    }
  }

  void check_transposes(Case spec, const gemmdock_device& device = kH100) {
    for (const int transposes : {0, 1, 3, 2}) {
      spec.transpose_a = transposes / 2 == 1;
      spec.transpose_b = transposes % 2 == 1;
      check(spec, device);
    }
  }

  void expect_every_variant_ran() const { EXPECT_EQ(ran_.size(), plugin_->variants.size()); }

  core::Registry registry_;
  const core::Plugin* plugin_ = nullptr;
  Order order_ = Order::kForward;
  std::set<std::string> ran_, used_clusters_, used_workspace_;
};

TEST_P(PluginOnCpu, IsExactOnEveryEdgeTransposeAndAlignment) {
  check({});
  check_transposes({.m = 37, .n = 1, .k = 70, .padding = 1});
  check_transposes({.m = 1, .n = 6, .k = 33, .padding = 2});
  check_transposes({.m = 7, .n = 5, .k = 3});
  check_transposes({.m = 16, .n = 12, .k = 40, .padding = 4});
  check_transposes({.m = 6, .n = 70, .k = 22, .padding = 2, .slack = 2});  // Aligned columns that end inside a vector.
  check_transposes({.m = 129, .n = 19, .k = 35, .padding = 2, .slack = 1});
  check_transposes({.m = 12, .n = 68, .k = 68, .slack = 3});
  check({.m = 132, .n = 260, .k = 12});
  expect_every_variant_ran();
}

TEST_P(PluginOnCpu, CoversEveryTileOfATallMatrix) {
  check({.m = 2181, .n = GetParam() == "fp32_tiled" ? 130 : 33, .k = 2});
  EXPECT_FALSE(ran_.empty());
}

TEST_P(PluginOnCpu, AppliesScalarsBiasAndActivation) {
  for (const auto& [m, n] : {std::pair{16, 9}, std::pair{1, 37}, std::pair{5, 37}, std::pair{36, 35}}) {
    check({.m = m, .n = n, .k = 9, .alpha = -2, .beta = 3});
    check({.m = m, .n = n, .k = 9, .alpha = -2, .beta = 1});
    check({.m = m, .n = n, .k = 9, .alpha = 2, .beta = 0, .device_scalars = true});
    check({.m = m, .n = n, .k = 9, .alpha = 0, .beta = 2, .device_scalars = true, .data = Data::kNan});
    check({.m = m, .n = n, .k = 9, .alpha = 0, .beta = 0, .device_scalars = true, .data = Data::kNan});
    check({.m = m, .n = n, .k = 9, .batch = 2, .beta = 1, .row_bias = true, .activation = GEMMDOCK_ACTIVATION_RELU});
    check({.m = m, .n = n, .k = 9, .alpha = 0.0625F, .column_bias = true, .activation = GEMMDOCK_ACTIVATION_GELU},
          kH100, 8 * kRoundoff);
  }
  expect_every_variant_ran();
}

TEST_P(PluginOnCpu, AddsSubnormalNumbersToC) {
  const std::vector<float> a(4, -0x1p-65F), b(4, 0x1p-65F);
  for (const core::Variant& variant : plugin_->variants) {
    std::vector<float> c(16, -0x1p-130F);
    gemmdock_call call{};
    call.size = sizeof(call);
    call.m = call.n = call.lda = call.ldc = 4, call.k = call.ldb = 1;
    call.a = a.data(), call.b = b.data(), call.c = c.data(), call.alpha = call.beta = 1;
    if (!run_plan(variant, call, kH100, order_)) continue;
    EXPECT_THAT(c, ::testing::Each(-0x1p-129F)) << variant.name;
    ran_.insert(variant.name);
  }
  EXPECT_FALSE(ran_.empty());
}

TEST_P(PluginOnCpu, FindsEveryMatrixOfABatch) {
  check({.m = 8, .n = 12, .k = 20, .batch = 6, .batch_gap = 1});
  check({.m = 1, .n = 9, .k = 20, .batch = 3, .batch_gap = 1});
  check({.m = 35, .n = 7, .k = 5, .batch = 3, .backward_a = true, .shared_b = true});
  check({.m = 8, .n = 9, .k = 4, .batch = 5, .batch_gap = 2, .backward_a = true, .beta = 1, .pointer_arrays = true});
  expect_every_variant_ran();
}

TEST_P(PluginOnCpu, ReachesOffsetsPast32Bits) {
  check_transposes({.m = 12, .n = 12, .k = 20, .padding = int64_t{1} << 29});
  check({.m = 1, .n = 12, .k = 20, .padding = int64_t{1} << 29});
  check({.m = 4, .n = 4, .k = 4, .batch = 3, .batch_gap = int64_t{1} << 31});
  expect_every_variant_ran();
}

INSTANTIATE_TEST_SUITE_P(All, PluginOnCpu,
                         ::testing::Values("naive", "coalesced", "tiled", "register_blocked", "double_buffered",
                                           "async_copy", "warp_tiled", "fp32_tiled", "shallow", "skinny", "small"),
                         [](const auto& test) { return test.param; });

// A few multiprocessors, so that each slice of k is deep enough to go round the pipeline's ring.
gemmdock_device narrowed(gemmdock_device device, uint64_t workspace_cap) {
  constexpr uint32_t kMultiprocessors = 10;
  device.fp32_flops *= 1.0 * kMultiprocessors / device.multiprocessors;
  device.multiprocessors = kMultiprocessors;
  device.workspace_cap = workspace_cap;
  return device;
}

class ShallowOnCpu : public PluginOnCpu {};

TEST_P(ShallowOnCpu, IsExactAtEveryDepthAndPlaceInASector) {
  int slack = 0;
  for (const int k : {1, 4, 5, 13, 17, 24, 32}) {
    for (const auto& [m, n] : {std::pair{128, 70}, {123, 300}, {250, 9}, {57, 100}, {16, 333}, {25, 64}}) {
      const float beta = ++slack % 3 == 0 ? 2 : 0;
      check({.m = m,
             .n = n,
             .k = k,
             .transpose_a = slack % 2 == 0,
             .transpose_b = k % 2 == 0,
             .padding = slack % 5,
             .slack = slack % 8,
             .beta = beta,
             .row_bias = slack % 9 == 0},
            narrowed(kH100, 0));
    }
  }
  check({.m = 128, .n = 256, .k = 8, .batch = 20}, narrowed(kH100, 0));
  expect_every_variant_ran();
}

INSTANTIATE_TEST_SUITE_P(All, ShallowOnCpu, ::testing::Values("shallow"));

class SkinnyOnCpu : public PluginOnCpu {};

TEST_P(SkinnyOnCpu, IsExactInEveryBandWidthAndTeamSize) {
  const auto& vector = plugin_->variants.back();
  std::set<std::string> kernels;
  std::set<uint32_t> team_threads;
  for (const auto& [lines, depth] :
       {std::pair{7, 30000}, {7, 5900}, {35, 2700}, {75, 1300}, {150, 1500}, {299, 700}, {1190, 130}}) {
    for (const bool depth_major : {false, true}) {
      Trial trial({.m = lines, .n = 1, .k = depth, .transpose_a = depth_major, .padding = 1});
      const core::Step step = run_plan(vector, trial.fresh_call(), narrowed(kH100, 0), order_).value().steps().front();
      EXPECT_EQ(trial.fault(0), "") << core::to_string(step);
      kernels.insert(step.kernel);
      if (depth_major) team_threads.insert(step.block[0]);
    }
  }
  EXPECT_EQ(kernels.size(), 4);
  EXPECT_THAT(team_threads, ::testing::ElementsAre(192, 256, 384, 768));
}

INSTANTIATE_TEST_SUITE_P(All, SkinnyOnCpu, ::testing::Values("skinny"));

class DeepPluginOnCpu : public PluginOnCpu {};

TEST_P(DeepPluginOnCpu, SplitsDepthExactly) {
  for (const gemmdock_device& device : {narrowed(kH100, 0), narrowed(kA100, 1 << 20)}) {
    check({.m = 13, .n = 3, .k = 3099, .padding = 1, .beta = 2}, device);
    check({.m = 4, .n = 20, .k = 2600, .transpose_a = true, .batch = 2, .alpha = 2, .row_bias = true}, device);
    check({.m = 2, .n = 1, .k = 2500, .alpha = 0, .beta = 1, .device_scalars = true, .data = Data::kNan}, device);
  }
  check({.m = 8, .n = 140, .k = 700, .transpose_b = true}, narrowed(kH100, 0));
  check({.m = 5, .n = 2, .k = 9000}, kA100);
  check({.m = 9, .n = 1, .k = 2300, .transpose_a = true, .batch = 2}, narrowed(kH100, 0));
  check({.m = 1, .n = 150, .k = 900, .transpose_b = true, .padding = 1, .beta = 2}, narrowed(kH100, 0));
  if (GetParam() == "small") return;
  EXPECT_THAT(used_clusters_, ::testing::IsSupersetOf(ran_));
  ran_.erase("skinny/vector");  // It needs no workspace.
  EXPECT_THAT(used_workspace_, ::testing::IsSupersetOf(ran_));
}

// One level of sums would be off by about 40 units here.
TEST_P(DeepPluginOnCpu, KeepsLongSumsAccurateWithNoSplit) {
  check({.m = 1, .n = 16, .k = 30000, .data = Data::kPositive}, narrowed(kA100, 0), 12 * kRoundoff,
        GEMMDOCK_CLASS_FP32);
  check({.m = 16, .n = 1, .k = 30000, .data = Data::kPositive}, narrowed(kA100, 0), 12 * kRoundoff,
        GEMMDOCK_CLASS_FP32);
  EXPECT_FALSE(ran_.empty());
}

INSTANTIATE_TEST_SUITE_P(All, DeepPluginOnCpu, ::testing::Values("fp32_tiled", "skinny", "small"),
                         [](const auto& test) { return test.param; });

}  // namespace
}  // namespace gemmdock::shim
