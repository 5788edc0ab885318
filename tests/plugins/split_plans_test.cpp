// The plans of the tensor-core plugins, with no GPU: the workspace promise, panels, and which plugin is chosen.
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <string>
#include <string_view>

#include "core/execute/plan.hpp"
#include "core/problem/problem.hpp"
#include "core/registry/registry.hpp"
#include "core/select/candidates.hpp"
#include "tests/support/gpu_models.hpp"
#include "tests/support/paths.hpp"

namespace gemmdock::core {
namespace {

using testing::kA100;
using testing::kH100;
using testing::kRtx4090;

class SplitPlans : public ::testing::Test {
 protected:
  const Plugin& plugin(const std::string& name) { return registry_.load(testing::plugin_folder() / (name + ".so")); }

  std::string cheapest(const gemmdock_problem& problem, const gemmdock_device& device) {
    std::pair<double, std::string> best{HUGE_VAL, ""};
    for (const char* name : {"hopper_split", "hopper_fused", "ampere_split", "fp32_tiled"}) {
      for (const Variant& variant : plugin(name).variants) {
        const Candidate candidate = query(variant, problem, device);
        if (candidate.accepts() && (variant.traits.accuracy_classes & GEMMDOCK_CLASS_FP32) != 0) {
          best = std::min(best, {candidate.seconds, name});
        }
      }
    }
    return best.second;
  }

  Registry registry_;
};

gemmdock_problem problem_of(int64_t m, int64_t n, int64_t k, int64_t batch = 1) {
  return dense_problem(m, n, k, false, false, batch);
}

TEST_F(SplitPlans, KeepTheWorkspacePromise) {
  gemmdock_device device = kH100;
  device.workspace_cap = UINT64_MAX;
  constexpr std::array<int64_t, 6> kSizes{1, 33, 257, 4097, 16384, 70000};
  int accepted = 0;
  for (const Variant& variant : plugin("hopper_split").variants) {
    for (size_t i = 0; i < 6 * 6 * 6 * 2; ++i) {
      const gemmdock_problem problem =
          problem_of(kSizes[i % 6], kSizes[i / 6 % 6], kSizes[i / 36 % 6], 1 + i / 216 * 6);
      const Candidate candidate = query(variant, problem, device);
      if (!candidate.accepts()) continue;
      ++accepted;
      const auto operands = static_cast<double>(4 * (problem.m + problem.n) * problem.k * problem.batch);
      EXPECT_LE(candidate.workspace_bytes, 1.1 * operands + 0x1p26)
          << problem.m << ' ' << problem.n << ' ' << problem.k;
    }
  }
  EXPECT_EQ(accepted, 2 * 6 * 6 * 6 * 2);
}

TEST_F(SplitPlans, UsePanelsUnderACapAndThenDecline) {
  const gemmdock_problem problem = problem_of(768, 8192, 50257);
  for (const Variant& variant : plugin("hopper_split").variants) {
    gemmdock_device device = kH100;
    device.workspace_cap = uint64_t{512} << 20;
    const Candidate candidate = query(variant, problem, device);
    ASSERT_TRUE(candidate.accepts());
    EXPECT_LE(candidate.workspace_bytes, device.workspace_cap);
    const Plan plan = dry_plan(variant, problem, device);
    const auto repairs = [](const Step& step) { return step.kernel == std::string_view("hopper_split_repair"); };
    EXPECT_GE(std::ranges::count_if(plan.steps(), repairs), 4);

    device.workspace_cap = 1 << 20;
    EXPECT_NE(query(variant, problem, device).reason.find("workspace"), std::string::npos);
  }
}

// A cluster that does not fit beside the others waits for a second wave, which doubles the time.
TEST_F(SplitPlans, LaunchNoMoreClustersThanRunAtOnce) {
  // What an H200 holds of one block a multiprocessor, by the size of a cluster.
  constexpr std::array<uint32_t, 9> kMostClusters{0, 132, 66, 39, 30, 22, 17, 15, 15};
  const Variant& variant = plugin("hopper_fused").variants.front();
  int clustered = 0;
  for (int64_t tiles = 1; tiles <= 70; ++tiles) {
    const Plan plan = dry_plan(variant, problem_of(128 * tiles, 128, 2000), kH100);
    for (const Step& step : plan.steps()) {
      if (step.cluster[0] <= 1) continue;
      ++clustered;
      EXPECT_LE(step.grid[0] / step.cluster[0], kMostClusters.at(step.cluster[0])) << tiles;
    }
  }
  EXPECT_GT(clustered, 30);
}

TEST_F(SplitPlans, EachMethodWinsWhereItPays) {
  EXPECT_EQ(cheapest(problem_of(5000, 5000, 5000), kH100), "hopper_split");
  EXPECT_EQ(cheapest(problem_of(200, 200, 50000), kH100), "hopper_fused");
  EXPECT_EQ(cheapest(problem_of(5000, 5000, 5000), kA100), "ampere_split");
  // Its tensor cores are only twice as fast as its FP32 units.
  EXPECT_EQ(cheapest(problem_of(5000, 5000, 5000), kRtx4090), "fp32_tiled");
}

}  // namespace
}  // namespace gemmdock::core
