// Host matrices through the fake driver: tiling, the order of the streams, memory, and every failure.
#include <dlfcn.h>
#include <gmock/gmock.h>

#include <random>
#include <thread>

#include "core/execute/staging/tiling.hpp"
#include "core/problem/problem.hpp"
#include "tests/fake_driver/fake_driver.hpp"
#include "tests/staging/host_product.hpp"
#include "tests/support/paths.hpp"

namespace gemmdock::testing {
namespace {

using ::testing::HasSubstr;

TEST(Tiling, CoversEachTileOnceWithinTheMemory) {
  std::mt19937_64 random(1);
  const auto up_to = [&](double bits) {
    return std::llround(std::exp2(std::uniform_real_distribution(0.0, bits)(random)));
  };
  for (int trial = 0; trial < 2000; ++trial) {
    const gemmdock_problem problem =
        core::dense_problem(up_to(18), up_to(18), up_to(22), false, false, up_to(trial % 3 * 5));
    const uint64_t bytes = up_to(22) * 4096;
    const int64_t workers = up_to(3);
    core::Tiling tiling = core::choose_tiling(problem, bytes, workers).value();
    const int64_t blocks = tiling.block_count();
    if (trial % 2 == 1) tiling = core::with_tall_tiles(tiling);
    ASSERT_EQ(tiling.block_count(), blocks);
    ASSERT_LE(tiling.device_floats() * sizeof(float), bytes) << core::to_string(problem);
    ASSERT_GE(tiling.block_count(), std::min(workers, tiling.tile_count()));
    if (tiling.tile_count() > 500) continue;
    std::vector<int> visits(tiling.tile_count());
    for (int64_t index = 0; index < tiling.block_count(); ++index) {
      const auto [first, rows, columns] = tiling.block(index);
      for (int64_t tile = 0; tile < rows * columns; ++tile) {
        ++visits.at(tiling.index_of({first.row + tile % rows, first.column + tile / rows, first.group}));
      }
    }
    ASSERT_EQ(std::ranges::count(visits, 1), tiling.tile_count());
  }
}

TEST(Tiling, SendsEachOperandOnceWhenCFits) {
  const core::Tiling tiling = core::choose_tiling(core::dense_problem(16384, 16384, 16384), 9ULL << 28U, 1).value();
  EXPECT_EQ(tiling.floats_sent(), 2.0 * 16384 * 16384);
  EXPECT_EQ(tiling.rows.step, 4096);
  EXPECT_EQ(core::with_tall_tiles(tiling).rows.step, 16384);
}

class Staging : public ::testing::Test {
 protected:
  void SetUp() override {
    void* library = dlopen((folder_ / "fake_gpu.so").c_str(), RTLD_NOW);
    ASSERT_NE(library, nullptr) << dlerror();
    driver = reinterpret_cast<decltype(&fake_driver)>(dlsym(library, "fake_driver"))();
    *driver = {.live_objects = driver->live_objects, .device_bytes = driver->device_bytes};
    if (gemmdock_gpu_count() == 0) GTEST_SKIP() << gemmdock_last_error();
  }

  [[nodiscard]] Handle handle(const std::string& config) const {
    return handle_with("plugin_folders: [\"" + folder_.string() + "\"]\ncpu_threads: 1\n" + config);
  }

  FakeDriver* driver = nullptr;

 private:
  const std::filesystem::path folder_ = build_root() / "tests" / "fake_driver";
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
        for (driver->eager_streams = -1; driver->eager_streams < 3; ++driver->eager_streams) {
          product.restore();
          ASSERT_EQ(small.multiply(product.call).device, 0);
          ASSERT_EQ(product.mismatch(), "") << to_string(recipe) << ", eager " << driver->eager_streams;
        }
      }
    }
  }
}

TEST_F(Staging, CopiesPinnedMatricesDirectly) {
  const Handle roomy = handle("plugin: fake_gpu\nworkspace_cap: 2MiB");
  const HostProduct product({.m = 640, .n = 480, .k = 320, .padding = 4}, true);
  const uint64_t operand_bytes = driver->pinned_bytes;
  for (driver->eager_streams = 0; driver->eager_streams < 3; ++driver->eager_streams) {
    product.restore();
    roomy.multiply(product.call);
    EXPECT_EQ(product.mismatch(), "");
  }
  EXPECT_EQ(driver->pinned_bytes, operand_bytes);
}

TEST_F(Staging, MultipliesManySmallMatricesInFewLaunches) {
  const HostProduct product({.m = 5, .n = 4, .k = 3, .batch = 2000, .beta = 1, .padding = 1}, false);
  handle("plugin: fake_gpu\nworkspace_cap: 256KiB").multiply(product.call);
  EXPECT_EQ(product.mismatch(), "");
  EXPECT_THAT(driver->products[0], ::testing::AllOf(::testing::Gt(1), ::testing::Lt(20)));
}

TEST_F(Staging, StaysWithinTheCapAndFreesEverything) {
  for (const char* workers : {"", "host_gpus: [0, 0]"}) {
    const HostProduct product({.m = 200, .n = 190, .k = 180, .beta = 2}, false);
    const int64_t objects = driver->live_objects;
    handle(std::string("plugin: fake_gpu\nworkspace_cap: 100KiB\n") + workers).multiply(product.call);
    EXPECT_EQ(product.mismatch(), "");
    EXPECT_LE(driver->peak_device_bytes, 100 * 1024);
    EXPECT_EQ(driver->live_objects, objects);
  }
}

TEST_F(Staging, SpreadsBlocksOverTheGpus) {
  const HostProduct product({.m = 200, .n = 190, .k = 50, .beta = 2}, false);
  handle("plugin: fake_gpu\nworkspace_cap: 1MiB\nhost_gpus: [0, 1]").multiply(product.call);
  EXPECT_EQ(product.mismatch(), "");
  EXPECT_GT(driver->products[0], 0);
  EXPECT_EQ(driver->products[0], driver->products[1]);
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
  const int64_t calls = driver->calls;
  EXPECT_EQ(device_for("device: auto", 300, 300, 300), -1);
  EXPECT_EQ(device_for("device: cuda", 64, 64, 64), -1);
  EXPECT_EQ(device_for("device: cpu", 4096, 4096, 4096), -1);
  EXPECT_EQ(device_for("plugin: cpu_simd", 4096, 4096, 4096), -1);
  EXPECT_EQ(driver->calls, calls) << "none of these may start CUDA";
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
    const int64_t before = driver->calls;
    ASSERT_EQ(warm.multiply(product.call).device, 0);
    const int64_t calls = driver->calls - before;

    int finished_on_cpu = 0;
    for (int64_t call = calls - 1; call >= 0; call -= call > calls - 12 ? 1 : 7) {
      product.restore();
      driver->failing_call = driver->calls + call;
      try {
        finished_on_cpu += static_cast<int>(warm.multiply(product.call).finished_on_cpu);
        ASSERT_EQ(product.mismatch(), "") << "call " << call;
      } catch (const Error& error) {
        ASSERT_EQ(error.status(), GEMMDOCK_DEVICE_ERROR) << error.what();
        ASSERT_TRUE(product.is_untouched()) << "call " << call;
      }
      driver->failing_call = -1;
    }
    EXPECT_GT(finished_on_cpu, 10);
    EXPECT_THAT(warm.notes(), HasSubstr("the GPU failed, so the CPU finished"));
  }
}

TEST_F(Staging, ReportsEachFailureOfANamedPluginAndThenWorksAgain) {
  const HostProduct product({.m = 40, .n = 20, .k = 20, .beta = 3}, false);
  driver->failure_is_final = false;
  int half_written = 0;
  for (int64_t call = 0;; ++call) {
    const int64_t objects = driver->live_objects;
    {
      const Handle cold = handle("plugin: fake_gpu\nworkspace_cap: 24KiB");
      product.restore();
      driver->failing_call = driver->calls + call;
      const gemmdock_status status = gemmdock_sgemm_ex(cold.get(), &product.call);
      if (std::exchange(driver->failing_call, -1) >= driver->calls) break;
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
    ASSERT_EQ(driver->live_objects, objects) << "call " << call;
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
