// Host matrices through the fake driver: the order of the streams, memory, and every failure.
#include <gmock/gmock.h>

#include <thread>

#include "tests/support/fake_cuda/fake_cuda.hpp"
#include "tests/support/host_product.hpp"
#include "tests/support/paths.hpp"

namespace gemmdock::testing {
namespace {

using ::testing::HasSubstr;

class Staging : public ::testing::Test {
 protected:
  void SetUp() override {
    fake::set_eager_streams(fake::kNoStreams);
    fake::support_pools(false);  // The other tests of the GPU path have them.
    fake::peak_device_bytes();
    fake::launches_by_gpu();
  }

  void TearDown() override {
    fake::fail_after(-1);
    EXPECT_EQ(fake::misuses(), 0);
  }

  static Handle handle(const std::string& config) {
    const std::filesystem::path folder = build_root() / "tests" / "support" / "fake_cuda" / "fake_gpu";
    return handle_with("plugin_folders: [\"" + folder.string() + "\"]\ncpu_threads: 1\n" + config);
  }
};

// With the CPU held to its slowest variant, the GPU wins this by the estimates.
constexpr Recipe kWorthStaging{.m = 260, .n = 250, .k = 240, .alpha = 2, .beta = 3};
const std::string kSlowCpu = "select: [{when: {}, use: fake_gpu}, {when: {}, use: cpu_simd/portable}]\n";

TEST_F(Staging, IsExactWhicheverStreamRunsAhead) {
  const Handle small = handle("plugin: fake_gpu\nworkspace_cap: 32KiB");
  for (const auto& [m, n, k] : {std::array{61, 47, 40}, {300, 2, 3}, {3, 2, 700}, {1, 1, 1}}) {
    for (const Recipe& recipe : staged_recipes(m, n, k)) {
      for (const bool pinned : {false, true}) {
        const HostProduct product(recipe, pinned);
        for (const int eager : {fake::kNoStreams, 0, 1, 2}) {
          fake::set_eager_streams(eager);
          product.restore();
          ASSERT_EQ(small.multiply(product.call).device, 0);
          ASSERT_EQ(product.mismatch(), "") << to_string(recipe) << ", eager " << eager;
        }
      }
    }
  }
}

TEST_F(Staging, CopiesPinnedMatricesDirectly) {
  const Handle roomy = handle("plugin: fake_gpu\nworkspace_cap: 2MiB");
  const HostProduct product({.m = 640, .n = 480, .k = 320, .padding = 4}, true);
  const uint64_t operand_bytes = fake::pinned_bytes();
  for (const int eager : {0, 1, 2}) {
    fake::set_eager_streams(eager);
    product.restore();
    roomy.multiply(product.call);
    EXPECT_EQ(product.mismatch(), "");
  }
  EXPECT_EQ(fake::pinned_bytes(), operand_bytes);
}

TEST_F(Staging, MultipliesManySmallMatricesInFewLaunches) {
  const HostProduct product({.m = 5, .n = 4, .k = 3, .batch = 2000, .beta = 1, .padding = 1}, false);
  handle("plugin: fake_gpu\nworkspace_cap: 256KiB").multiply(product.call);
  EXPECT_EQ(product.mismatch(), "");
  EXPECT_THAT(fake::launches_by_gpu()[0], ::testing::AllOf(::testing::Gt(1), ::testing::Lt(20)));
}

TEST_F(Staging, StaysWithinTheCapAndFreesEverything) {
  for (const char* workers : {"", "host_gpus: [0, 0]"}) {
    const HostProduct product({.m = 200, .n = 190, .k = 180, .beta = 2}, false);
    const int64_t objects = fake::live_objects();
    handle(std::string("plugin: fake_gpu\nworkspace_cap: 100KiB\n") + workers).multiply(product.call);
    EXPECT_EQ(product.mismatch(), "");
    EXPECT_LE(fake::peak_device_bytes(), 100 * 1024);
    EXPECT_EQ(fake::live_objects(), objects);
  }
}

TEST_F(Staging, SpreadsBlocksOverTheGpus) {
  const HostProduct product({.m = 200, .n = 190, .k = 50, .beta = 2}, false);
  handle("plugin: fake_gpu\nworkspace_cap: 1MiB\nhost_gpus: [0, 1]").multiply(product.call);
  EXPECT_EQ(product.mismatch(), "");
  const auto [first, second] = fake::launches_by_gpu();
  EXPECT_GT(first, 0);
  EXPECT_EQ(first, second);
}

TEST_F(Staging, ServesManyCallers) {
  const Handle shared = handle("plugin: fake_gpu\nworkspace_cap: 64KiB");
  std::vector<std::jthread> callers(4);
  for (int caller = 0; caller < 4; ++caller) {
    callers[caller] = std::jthread([&shared, caller] {
      const HostProduct product({.m = 90 + caller, .n = 80, .k = 70}, false);
      for (int round = 0; round < 5; ++round) shared.multiply(product.call);
      EXPECT_EQ(product.mismatch(), "");
    });
  }
}

TEST_F(Staging, KeepsOnTheCpuWhatWouldNotPayForItsTransfers) {
  const auto device_for = [&](const std::string& config, int64_t m, int64_t n, int64_t k) {
    std::array<float, 3> unused{};
    gemmdock_call call =
        make_call(column_major(&unused[0], m, k), column_major(&unused[1], k, n), column_major(&unused[2], m, n));
    call.memory = GEMMDOCK_MEMORY_HOST;
    call.flags = GEMMDOCK_CALL_DRY_RUN;
    return handle(config).multiply(call).device;
  };
  const int64_t calls = fake::calls_that_may_fail();
  EXPECT_EQ(device_for("device: auto", 300, 300, 300), -1);
  EXPECT_EQ(device_for("device: cuda", 64, 64, 64), -1);
  EXPECT_EQ(device_for("device: cpu", 4096, 4096, 4096), -1);
  EXPECT_EQ(device_for("plugin: cpu_simd", 4096, 4096, 4096), -1);
  EXPECT_EQ(fake::calls_that_may_fail(), calls) << "none of these may start CUDA";
  EXPECT_EQ(device_for("device: cuda", 30000, 1, 30000), -1);
  EXPECT_EQ(device_for("device: auto", 4096, 4096, 4096), 0);
  EXPECT_EQ(device_for("device: cuda:1", 4096, 4096, 4096), 1);
}

TEST_F(Staging, NamesACapThatIsTooSmall) {
  const HostProduct product({.m = 9, .n = 9, .k = 9}, false);
  EXPECT_THAT([&] { handle("plugin: fake_gpu\nworkspace_cap: 1KiB").multiply(product.call); },
              ::testing::ThrowsMessage<Error>(HasSubstr("workspace cap")));
  EXPECT_TRUE(product.is_untouched());
}

TEST_F(Staging, FinishesOnTheCpuWithBetaAppliedOnceWhereverTheGpuFails) {
  for (const auto& [pinned, beta] : {std::pair{false, 3.0F}, {true, 3.0F}, {true, 0.0F}}) {
    Recipe recipe = kWorthStaging;
    recipe.beta = beta;
    const HostProduct product(recipe, pinned);
    const Handle warm = handle(kSlowCpu + "device: cuda\nworkspace_cap: 1400KiB");
    warm.multiply(product.call);
    const int64_t before = fake::calls_that_may_fail();
    ASSERT_EQ(warm.multiply(product.call).device, 0);
    const int64_t calls = fake::calls_that_may_fail() - before;

    int finished_on_cpu = 0;
    for (int64_t call = calls - 1; call >= 0; call -= call > calls - 12 ? 1 : 7) {
      product.restore();
      fake::fail_for_good_after(call);
      try {
        finished_on_cpu += static_cast<int>(warm.multiply(product.call).finished_on_cpu);
        ASSERT_EQ(product.mismatch(), "") << "call " << call;
      } catch (const Error& error) {
        ASSERT_EQ(error.status(), GEMMDOCK_DEVICE_ERROR) << error.what();
        ASSERT_TRUE(product.is_untouched()) << "call " << call;
      }
      fake::fail_after(-1);
    }
    EXPECT_GT(finished_on_cpu, 10);
    EXPECT_THAT(warm.notes(), HasSubstr("the GPU failed, so the CPU finished"));
  }
}

TEST_F(Staging, ReportsEachFailureOfANamedPluginAndThenWorksAgain) {
  const HostProduct product({.m = 40, .n = 20, .k = 20, .beta = 3}, false);
  int half_written = 0;
  for (int64_t call = 0;; ++call) {
    const int64_t objects = fake::live_objects();
    {
      const Handle cold = handle("plugin: fake_gpu\nworkspace_cap: 24KiB");
      product.restore();
      fake::fail_after(call);
      const gemmdock_status status = gemmdock_sgemm_ex(cold.get(), &product.call);
      const bool has_failed = fake::failed_function() != nullptr;
      fake::fail_after(-1);
      if (!has_failed) break;
      if (status == GEMMDOCK_SUCCESS) {
        ASSERT_EQ(product.mismatch(), "") << "call " << call;
      } else if (status == GEMMDOCK_EXECUTION_FAILED) {
        ++half_written;
      } else {
        ASSERT_TRUE(product.is_untouched()) << "call " << call;
      }
      product.restore();
      cold.multiply(product.call);
      ASSERT_EQ(product.mismatch(), "") << "after call " << call;
    }
    ASSERT_EQ(fake::live_objects(), objects) << "call " << call;
  }
  EXPECT_GT(half_written, 0);
}

TEST_F(Staging, LeavesTheGpuAloneInAForkedChild) {
  const HostProduct product(kWorthStaging, false);
  const Handle parent = handle(kSlowCpu + "device: cuda");
  ASSERT_EQ(parent.multiply(product.call).device, 0);
  product.restore();
  EXPECT_EXIT(_exit(parent.multiply(product.call).device == -1 && product.mismatch().empty() ? 0 : 1),
              ::testing::ExitedWithCode(0), "");
}

}  // namespace
}  // namespace gemmdock::testing
