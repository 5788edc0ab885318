#pragma once

#include <gtest/gtest.h>

#include <cstdlib>
#include <string_view>

namespace gemmdock::testing {

inline bool is_gpu_required() {
  const char* value = std::getenv("GEMMDOCK_REQUIRE_GPU");
  return value != nullptr && *value != '\0' && value != std::string_view("0");
}

}  // namespace gemmdock::testing

// Skips a GPU test, or fails it under GEMMDOCK_REQUIRE_GPU=1.
#define GEMMDOCK_SKIP_GPU_TEST(reason)                                                  \
  do {                                                                                  \
    if (::gemmdock::testing::is_gpu_required()) FAIL() << "may not skip: " << (reason); \
    GTEST_SKIP() << (reason);                                                           \
  } while (false)
