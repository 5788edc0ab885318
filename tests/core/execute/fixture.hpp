// For tests of the host's GPU path, over the plugin `emulated`.
#pragma once

#include <gmock/gmock.h>

#include <cstring>

#include "core/execute/engine.hpp"
#include "tests/support/exact_product.hpp"
#include "tests/support/fake_cuda/fake_cuda.hpp"
#include "tests/support/paths.hpp"

namespace gemmdock::testing {

constexpr uint64_t kMiB = uint64_t{1} << 20U;

inline core::Settings emulated(std::optional<uint64_t> cap = {}) {
  core::Settings settings;
  settings.plugin_folders = {build_root() / "tests" / "support" / "fake_cuda" / "plugins"};
  settings.search_builtin_folder = false;
  settings.workspace_cap = cap;
  return settings;
}

// The fake GPU can use any memory that it is told is its own.
struct Product : ExactProduct {
  explicit Product(int64_t k = 8, void* stream = nullptr)
      : ExactProduct({.m = 4, .n = 4, .k = k}), initial(c), call(call_on_host()) {
    call.memory = GEMMDOCK_MEMORY_DEVICE;
    call.stream = stream;
  }
  [[nodiscard]] bool is_right() const { return mismatch(c.data()).empty(); }
  [[nodiscard]] bool is_untouched() const {
    return std::memcmp(c.data(), initial.data(), c.size() * sizeof(float)) == 0;
  }
  void restore() { std::copy(initial.begin(), initial.end(), c.begin()); }

  std::vector<float> initial;
  gemmdock_call call;
};

class FakeDriver : public ::testing::Test {
 protected:
  void SetUp() override { fake::reset_device(); }

  void TearDown() override {
    fake::limit_device_bytes(UINT64_MAX);
    fake::set_eager_streams(fake::kAllStreams);
    fake::make_queries_wait(true);
    fake::support_pools(true);
    EXPECT_EQ(fake::misuses(), 0);
    EXPECT_EQ(fake::live_objects(), kept_modules);
  }

  int64_t kept_modules = 0;  // A handle that has been captured leaves its modules for its graphs.
};

}  // namespace gemmdock::testing
