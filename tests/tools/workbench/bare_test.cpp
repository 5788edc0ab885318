#include <gtest/gtest.h>

#include <cstring>
#include <fstream>

#include "core/execute/plan.hpp"
#include "core/problem/problem.hpp"
#include "tests/support/gpu_models.hpp"
#include "tools/workbench/kernel_file/loader.hpp"
#include "tools/workbench/problems/workload.hpp"

namespace gemmdock {
namespace {

template <class Value>
Value argument_at(const core::Plan& plan, size_t step, size_t index) {
  const auto bytes = plan.argument(plan.steps()[step], index);
  Value value{};
  EXPECT_EQ(bytes.size(), sizeof(value));
  std::memcpy(&value, bytes.data(), std::min(bytes.size(), sizeof(value)));
  return value;
}

TEST(BareKernel, GetsTheArgumentsOfARowMajorCallInItsOwnOrder) {
  const std::filesystem::path file = ::testing::TempDir() + "gemmdock_kernel_file_" + std::to_string(getpid()) + ".ptx";
  std::ofstream(file)
      << "// gemmdock: block=8,8 arguments=K,N,M,beta,alpha,C,ldc,B,ldb,A,lda\n.target sm_80\n"
         ".entry go(.param .u32 a, .param .u32 b, .param .u32 c, .param .f32 d, .param .f32 e,\n"
         ".param .u64 .ptr .align 1 f, .param .u32 g, .param .u64 h, .param .u32 i, .param .u64 j, .param .u32 k) {}";
  core::Registry registry;
  const kernel_file::Loaded loaded = kernel_file::load(registry, {file, ""}, {}, testing::kH100, 30);
  std::filesystem::remove(file);

  std::array<float, 300> memory{};
  gemmdock_call call = verify::call_of(verify::parse_workload("2x3x4x2,layout=row,alpha=5,beta=6,lda=7,ldb=8,ldc=9"));
  call.a = &memory[0];
  call.b = &memory[100];
  call.c = &memory[200];
  const core::Canonical canonical = core::canonicalize(call);
  core::Plan plan;
  plan.record(*loaded.contenders.at(0).variant, canonical.problem, testing::kH100, canonical.operands, nullptr);

  ASSERT_EQ(plan.steps().size(), 2);
  for (size_t item = 0; item < 2; ++item) {
    const auto size = [&](size_t index) { return argument_at<int32_t>(plan, item, index); };
    const auto matrix = [&](size_t index) { return argument_at<const float*>(plan, item, index); };
    EXPECT_EQ((std::array{size(0), size(1), size(2), size(6), size(8), size(10)}), (std::array{4, 3, 2, 9, 8, 7}));
    EXPECT_EQ(argument_at<float>(plan, item, 3), 6);
    EXPECT_EQ(argument_at<float>(plan, item, 4), 5);
    EXPECT_EQ(matrix(5), call.c + item * 2 * 9);
    EXPECT_EQ(matrix(7), call.b + item * 4 * 8);
    EXPECT_EQ(matrix(9), call.a + item * 2 * 7);
  }
}

}  // namespace
}  // namespace gemmdock
