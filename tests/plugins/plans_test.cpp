// Checks the plans of every CUDA plugin in the build's plugin folder against the limits of four GPUs, with no GPU.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <random>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "core/execute/plan.hpp"
#include "core/lower/routine_selection.hpp"
#include "core/problem/problem.hpp"
#include "core/registry/registry.hpp"
#include "core/select/candidates.hpp"
#include "core/select/selector.hpp"
#include "tests/support/gpu_models.hpp"
#include "tests/support/paths.hpp"
#include "tools/workbench/conformance/cases.hpp"

namespace gemmdock::core {
namespace {

constexpr int64_t kPast32Bits = (int64_t{1} << 32) + 5;

std::vector<gemmdock_problem> plan_problems() {
  std::vector<gemmdock_problem> problems;
  const std::vector<std::array<int64_t, 4>> extremes = {
      {1, 1, 1, 1},           {16384, 16384, 16384, 1}, {2, 16777217, 2, 1},     {16777217, 2, 2, 1},
      {16, 16, 8, 65536},     {129, 65, 33, 70000},     {1, 1, 1, kPast32Bits},  {kPast32Bits, 1, 1, 1},
      {1, kPast32Bits, 1, 1}, {1, 1, kPast32Bits, 1},   {131072, 131072, 64, 1}, {64, 64, 1048576, 1}};
  for (const auto& [m, n, k, batch] : extremes) {
    problems.push_back(dense_problem(m, n, k, false, false, batch));
    problems.push_back(dense_problem(m, n, k, true, true, batch));
  }

  std::mt19937 random(1);
  const auto size = [&](double bits) {
    return std::llround(std::exp2(std::uniform_real_distribution<>(0, bits)(random)));
  };
  for (int index = 0; index < 300; ++index) {
    const int64_t batch = index % 5 == 0 ? size(8) : 1;
    gemmdock_problem problem = dense_problem(size(14), size(14), size(14), index % 2 == 1, index % 4 >= 2, batch);
    if (index % 3 == 0) problem.alignment_a = problem.alignment_b = problem.alignment_c = 4;
    if (index % 7 == 0) problem.features = GEMMDOCK_FEATURE_DEVICE_SCALARS;
    if (index % 7 < 2) problem.beta_is_zero = 0;
    problems.push_back(problem);
  }
  return problems;
}

std::set<std::string> kernels_of(const Plugin& plugin, const gemmdock_device& device) {
  constexpr std::string_view kEntry = ".entry ";
  const gemmdock_image image = usable_images(plugin, device.compute_capability, true).at(0);
  const std::string_view text(static_cast<const char*>(image.data), image.bytes);
  std::set<std::string> names;
  for (size_t at = text.find(kEntry); at != std::string_view::npos; at = text.find(kEntry, at)) {
    at += kEntry.size();
    names.emplace(text.substr(at, text.find('(', at) - at));
  }
  return names;
}

// No variant can be faster than the hardware, so a lower estimate would win the selection unfairly.
double floor_seconds(const gemmdock_problem& problem, const gemmdock_device& device) {
  const double outputs = 1.0 * problem.m * problem.n * problem.batch;
  const double inputs = (1.0 * problem.m + problem.n) * problem.k * problem.batch;
  return std::max(2 * outputs * problem.k / device.fp16_tensor_flops,
                  (inputs + outputs) * sizeof(float) / device.memory_bytes_per_second);
}

class Plans : public ::testing::TestWithParam<gemmdock_device> {
 protected:
  void SetUp() override {
    for (const Rejection& file : registry_.rejected()) ADD_FAILURE() << file.path << ": " << file.reason;
    for (const Plugin* plugin : registry_.plugins()) {
      for (const Variant& variant : plugin->variants) {
        if (plugin->descriptor.backend == GEMMDOCK_BACKEND_CUDA && !variant.is_baseline())
          variants_.push_back(&variant);
      }
    }
    ASSERT_FALSE(variants_.empty());
  }

  // Returns whether the variant accepts. The recorder throws on any limit that a step passes.
  bool check(const Variant& variant, const gemmdock_problem& problem, const gemmdock_device& device) {
    const Candidate candidate = query(variant, problem, device);
    if (!candidate.accepts()) return false;
    SCOPED_TRACE(variant.name + " on " + to_string(problem));
    EXPECT_GE(candidate.seconds, floor_seconds(problem, device));
    Plan plan;
    EXPECT_NO_THROW(plan = dry_plan(variant, problem, device));
    EXPECT_FALSE(plan.steps().empty());
    for (const Step& step : plan.steps()) {
      if (step.kind == Step::Kind::kLaunch && kernels_.insert(variant.name + step.kernel).second) {
        EXPECT_TRUE(kernels_of(*variant.plugin, device).contains(step.kernel)) << step.kernel;
      }
    }
    return true;
  }

  Registry registry_{{testing::plugin_folder()}};
  std::vector<const Variant*> variants_;
  std::set<std::string> kernels_;
};

TEST_P(Plans, StayWithinTheLimitsAndServeEveryProblemInBothClasses) {
  gemmdock_device device = GetParam();
  for (const uint64_t workspace_cap : {uint64_t{8} << 30, uint64_t{1} << 20, uint64_t{0}}) {
    device.workspace_cap = workspace_cap;
    for (const gemmdock_problem& problem : plan_problems()) {
      uint32_t classes = 0;
      for (const Variant* variant : variants_) {
        if (check(*variant, problem, device)) classes |= variant->traits.accuracy_classes;
      }
      EXPECT_TRUE(classes & GEMMDOCK_CLASS_STRICT) << to_string(problem);
      EXPECT_TRUE(classes & GEMMDOCK_CLASS_FP32) << to_string(problem);
      if (HasFailure()) return;
    }
  }
}

TEST_P(Plans, OfTheLadderPassTheLimitsOfAGridsOtherAxes) {
  for (const char* level : {"naive", "coalesced", "tiled", "register_blocked", "double_buffered", "async_copy",
                            "warp_tiled", "tf32_mma", "tf32x3_mma"}) {
    const Variant& variant = *registry_.resolve(level).at(0);
    EXPECT_TRUE(check(variant, dense_problem(2, 16777217, 2), GetParam())) << level;
    EXPECT_TRUE(check(variant, dense_problem(16, 16, 8, false, false, 65536), GetParam())) << level;
  }
}

// They have no plan for odd shapes or hard data, and their estimates do not tell their speed.
TEST_P(Plans, OfTheLaddersUpperLevelsAreNeverChosenByEstimate) {
  const std::set<std::string> upper{"warp_tiled", "tf32_mma", "tf32x3_mma", "tma_wgmma", "warp_specialized"};
  const Selector selector(registry_, {});
  gemmdock_device device = GetParam();
  for (const uint64_t workspace_cap : {uint64_t{8} << 30, uint64_t{0}}) {
    device.workspace_cap = workspace_cap;
    for (const Accuracy accuracy : {Accuracy::kStrict, Accuracy::kFp32, Accuracy::kTf32}) {
      Request request;
      request.accuracy = accuracy;
      for (const gemmdock_problem& problem : plan_problems()) {
        const Variant* chosen = selector.select(problem, device, "any", request).chosen.variant;
        ASSERT_NE(chosen, nullptr);
        ASSERT_FALSE(upper.contains(chosen->plugin->name)) << chosen->name << " on " << to_string(problem);
      }
    }
  }
}

TEST_P(Plans, OfTheStrictClassGoToThePluginMadeForTheShape) {
  const std::vector<std::pair<gemmdock_problem, std::string>> cases = {
      {dense_problem(4096, 4096, 4096), "fp32_tiled"},
      {dense_problem(1001, 999, 1003, true), "fp32_tiled"},
      {dense_problem(6001, 7003, 5), "shallow"},
      {dense_problem(8192, 1, 8192, true), "skinny"},
      {dense_problem(8, 8192, 8192), "skinny"},
      {dense_problem(3, 3, 3, false, false, 100000), "small"},
      {dense_problem(16, 16, 16, false, false, 30000), "small"}};
  for (const auto& [problem, plugin] : cases) {
    Candidate best;
    for (const Variant* variant : variants_) {
      const Candidate candidate = query(*variant, problem, GetParam());
      if (!serves(*variant, Accuracy::kStrict) || !candidate.accepts()) continue;
      if (best.variant == nullptr || candidate.seconds < best.seconds) best = candidate;
    }
    ASSERT_NE(best.variant, nullptr);
    EXPECT_EQ(best.variant->plugin->name, plugin) << best.variant->name << " on " << to_string(problem);
  }
}

INSTANTIATE_TEST_SUITE_P(Gpus, Plans,
                         ::testing::Values(testing::kA100, testing::kRtx4090, testing::kH100, testing::kRtx5090),
                         [](const auto& test) { return "sm_" + std::to_string(test.param.compute_capability); });

// These are the groups that the GPU tests run under compute-sanitizer.
TEST(QuickSuite, LaunchesEveryKernelInResultsAndAlignment) {
  Registry registry({testing::plugin_folder()});
  for (const gemmdock_device& device : {testing::kH100, testing::kH200}) {
    for (const Plugin* plugin : registry.plugins()) {
      if (plugin->images.empty()) continue;
      std::set<std::string> missed = kernels_of(*plugin, device);
      for (const conformance::Case& test : conformance::make_cases({.on_gpu = true, .quick = true})) {
        if (test.group != "results" && test.group != "alignment") continue;
        const gemmdock_problem problem = canonicalize_shape(verify::call_of(test.workload)).problem;
        for (const Variant& variant : plugin->variants) {
          if (!conformance::applies(test, variant) || !query(variant, problem, device).accepts()) continue;
          const Plan plan = dry_plan(variant, problem, device);
          for (const Step& step : plan.steps()) {
            if (step.kind == Step::Kind::kLaunch) missed.erase(step.kernel);
          }
        }
      }
      EXPECT_EQ(missed, std::set<std::string>()) << plugin->name;
    }
  }
}

// The estimates lie close together on these, but on an H100 a near rival takes a fifth longer or more.
TEST(Estimates, ChooseTheClearWinnersAmongOddShapes) {
  Registry registry({testing::plugin_folder()});
  const Selector selector(registry, {});
  const std::vector<std::pair<gemmdock_problem, std::string>> cases{
      {dense_problem(24, 44, 35, false, false, 1165), "small"},
      {dense_problem(61, 30, 95, true, false, 1238), "hopper_fused"},
      {dense_problem(2878, 3259, 1423), "hopper_split"}};
  for (const auto& [problem, plugin] : cases) {
    const Selection selection = selector.select(problem, testing::kH100, "any", {});
    ASSERT_NE(selection.chosen.variant, nullptr);
    EXPECT_EQ(selection.chosen.variant->plugin->name, plugin) << to_string(problem);
  }
  // On an H200 these two are within 5% of each other, and the next take a quarter longer.
  const Selection odd = selector.select(dense_problem(57, 14, 5, true, false, 778), testing::kH100, "any", {});
  ASSERT_NE(odd.chosen.variant, nullptr);
  EXPECT_TRUE(odd.chosen.variant->name == "small/warp32" || odd.chosen.variant->name == "fp32_tiled/shallow_64x64")
      << odd.chosen.variant->name;
}

// Memory or a fixed cost bounds these, so the estimates lie close together, but on an H200 each takes cuBLAS a
// quarter longer or more.
TEST(Estimates, LeaveNoClearGainToCublas) {
  Registry registry({testing::plugin_folder()});
  const Selector selector(registry, {});
  Request request;
  request.only_if_faster = true;
  for (const gemmdock_device& device : {testing::kH100, testing::kH200}) {
    for (const gemmdock_problem& problem :
         {dense_problem(16, 16, 16, false, false, 32768), dense_problem(64, 64, 64, false, false, 4096),
          dense_problem(8192, 8192, 32), dense_problem(8192, 1, 8192, true), dense_problem(8192, 8, 8192),
          dense_problem(16, 16384, 4096), dense_problem(64, 64, 1048576, true),
          dense_problem(128, 5, 5, false, false, 40000), dense_problem(10, 2097152, 10), dense_problem(3, 1000000, 3),
          dense_problem(128, 128, 8192), dense_problem(35, 700, 2048), dense_problem(197, 197, 64, true, false, 384)}) {
      const Selection selection = selector.select(problem, device, "any", request);
      EXPECT_NE(selection.chosen.variant, nullptr) << selection.explanation;
    }
  }
}

// So it fits the nodes of any other capture of its shape, as cudaGraphExecUpdate needs.
TEST(Estimates, GiveACapturedCallWithNoWorkspaceOneLaunch) {
  Registry registry({testing::plugin_folder()});
  const Selector selector(registry, {});
  gemmdock_device device = testing::kH100;
  device.capturing = 1, device.workspace_cap = 0;
  for (int64_t n = 256; n <= 4096; n += 128) {
    for (const uint32_t alignment : {4, 8, 256}) {
      gemmdock_problem problem = dense_problem(n, n, n, true);
      problem.alignment_a = problem.alignment_b = alignment;
      const Selection selection = selector.select(problem, device, "any", {});
      ASSERT_NE(selection.chosen.variant, nullptr);
      EXPECT_EQ(dry_plan(*selection.chosen.variant, problem, device).steps().size(), 1U) << n << ", " << alignment;
    }
  }
}

// On an H200 our best variant takes 4% to 17% longer than cuBLAS on these.
TEST(Estimates, LeaveLossesToCublas) {
  Registry registry({testing::plugin_folder()});
  const Selector selector(registry, {});
  Request request;
  request.only_if_faster = true;
  for (const gemmdock_problem& problem :
       {dense_problem(213442, 17, 23, false, true), dense_problem(1, 1272, 30824, true, true),
        dense_problem(197, 197, 65, true, false, 100)}) {
    EXPECT_EQ(selector.select(problem, testing::kH200, "any", request).chosen.variant, nullptr) << to_string(problem);
  }
}

// The drop-in forwards by this bound without lowering, so one that is too high would forgo gains.
TEST(Estimates, NoLoweringTakesLessThanTheLeastTotals) {
  Registry registry({testing::plugin_folder()});
  const Selector selector(registry, {});
  for (gemmdock_routine routine = GEMMDOCK_GEMM; routine <= GEMMDOCK_TRSM; ++routine) {
    for (const int64_t order : {1, 64, 65, 129, 1000, 4096}) {
      gemmdock_call call{};
      call.routine = routine, call.uplo = GEMMDOCK_LOWER, call.alpha = 1;
      call.type = routine == GEMMDOCK_GEMM || routine == GEMMDOCK_HERK ? GEMMDOCK_COMPLEX64 : GEMMDOCK_FLOAT32;
      call.m = call.n = call.k = call.lda = call.ldb = call.ldc = order;
      const gemmdock_problem problem = canonicalize_shape(call).problem;
      int64_t steps = 0;
      for (const StepSummary& step : select_routine(selector, problem, testing::kH100, "any", {}).steps)
        steps += step.count;
      EXPECT_LE(lower::least_totals(problem, testing::kH100).steps, steps) << to_string(problem);
    }
  }
}

}  // namespace
}  // namespace gemmdock::core
