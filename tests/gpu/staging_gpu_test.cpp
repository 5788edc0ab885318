// Host matrices through a real GPU and the real kernels.
#include <gmock/gmock.h>

#include "core/cuda/context.hpp"
#include "tests/support/gpu_skip.hpp"
#include "tests/support/host_product.hpp"

namespace gemmdock::testing {
namespace {

class StagingOnGpu : public ::testing::TestWithParam<const char*> {
 protected:
  void SetUp() override {
    if (gemmdock_gpu_count() == 0) GEMMDOCK_SKIP_GPU_TEST(gemmdock_last_error());
  }
};

TEST_P(StagingOnGpu, IsExactOnEveryLayoutUnderASmallCap) {
  const Handle handle = handle_with(std::string("plugin: small\nworkspace_cap: 2MiB\n") + GetParam());
  for (const Recipe& recipe : staged_recipes(431, 397, 210)) {
    for (const bool pinned : {false, true}) {
      const HostProduct product(recipe, pinned);
      EXPECT_EQ(handle.multiply(product.call).device, 0);
      EXPECT_EQ(product.mismatch(), "") << to_string(recipe);
    }
  }
}

// A(i, l) = i % 7 + 1 and B(l, j) = (l % 3 + 1)(j % 5 + 1), so that C has a closed form.
TEST_P(StagingOnGpu, TakesALargeProductByItself) {
  constexpr int64_t kM = 5000, kN = 4100, kK = 4500;
  std::vector<float> a(kM * kK), b(kK * kN), c(kM * kN, 1);
  float *a_data = a.data(), *b_data = b.data();
  for (int64_t index = 0; index < kM * kK; ++index) a_data[index] = static_cast<float>(index % kM % 7 + 1);
  for (int64_t index = 0; index < kK * kN; ++index)
    b_data[index] = static_cast<float>((index % 3 + 1) * (index / kK % 5 + 1));

  const Handle handle = handle_with(std::string("cpu_threads: 4\nworkspace_cap: 256MiB\n") + GetParam());
  const gemmdock_report report =
      handle.multiply(column_major(a_data, kM, kK), column_major(b_data, kK, kN), column_major(c.data(), kM, kN), 1, 3);
  EXPECT_EQ(report.device, 0) << handle.notes();
  int64_t wrong = 0;
  for (int64_t index = 0; index < kM * kN; ++index) {
    wrong += c[index] != static_cast<float>(2 * kK * (index % kM % 7 + 1) * (index / kM % 5 + 1) + 3) ? 1 : 0;
  }
  EXPECT_EQ(wrong, 0);

  // The panels' memory is kept for the next call, but yields.
  const cuda::ContextScope context;
  EXPECT_NO_THROW(cuda::DeviceMemory(cuda::free_memory_bytes() + (size_t{64} << 20U)));
}

INSTANTIATE_TEST_SUITE_P(All, StagingOnGpu, ::testing::Values("device: auto", "host_gpus: [0, 0]"),
                         [](const auto& parameter) { return parameter.index == 0 ? "one_worker" : "two_workers"; });

}  // namespace
}  // namespace gemmdock::testing
