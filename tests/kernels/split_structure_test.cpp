// The tensor-core plugins on exact, zero and symmetric operands.
#include <gmock/gmock.h>

#include <cmath>
#include <span>
#include <tuple>
#include <vector>

#include "tests/kernels/split_on_cpu.hpp"

namespace gemmdock::shim {
namespace {

// Each slab has its own mix of low parts and zeros.
TEST_P(Fp16SplitOnCpu, LeavesOutOnlyWhatIsZero) {
  constexpr int64_t kDepth = 8 * 64;
  for (const char* family : {"normal", "positive"}) {
    std::vector<float> a = a_of(family, 3, kDepth);
    std::vector<float> b = a_of(family, kDepth, 2);
    const auto shorten = [](float& value, char kind) {
      if (kind != 'f') value = kind == '0' ? 0 : std::round(64 * value) / 64;
    };
    for (int64_t p = 0; p < kDepth; ++p) {
      for (int64_t i = 0; i < 3; ++i) shorten(a[3 * p + i], "e0feffe0"[p / 64]);
      for (int64_t j = 0; j < 2; ++j) shorten(b[j * kDepth + p], "efeff0ee"[p / 64]);
    }
    EXPECT_LE(multiply(a, b, kDepth).worst_units, 8) << family;
    b[70] = HUGE_VALF;
    EXPECT_TRUE(std::isnan(multiply(a, b, kDepth).c.front())) << family;
  }
  EXPECT_THAT(multiply(std::vector<float>(140), a_of("normal", 70, 2), 70, 1).c, ::testing::Each(1));
}

// The shorter runs, which are slower, would show in the bits.
TEST_P(HopperSplitOnCpu, DoesNotTakeTheZerosPastAnEdgeForLinesOfOneSign) {
  constexpr int64_t kSide = 256, kDepth = 64;
  const std::vector<float> a = a_of("normal", kSide, kDepth);
  std::vector<float> b = a_of("normal", kDepth, kSide);
  const std::vector<float> c = multiply(a, b, kDepth).c;
  std::vector<float> first_row(kDepth);
  for (int64_t p = 0; p < kDepth; ++p) first_row[p] = a[p * kSide];
  b.resize(20 * kDepth);
  const std::vector<float> corner = multiply(first_row, b, kDepth).c;
  for (int64_t column = 0; column < 20; ++column) EXPECT_EQ(corner[column], c[column * kSide]) << column;
}

TEST_P(SplitOnCpu, GivesAProductWithItsOwnTransposeTheSameBitsOnBothSides) {
  for (const auto& [family, side, k, workers] : {std::tuple{"normal", 135, 20, 1},
                                                 {"normal", 40, 380, 4},
                                                 {"decaying_scattered", 70, 70, 2},
                                                 {"spread40", 40, 9, 1}}) {
    const std::vector<float> a = a_of(family, side, k);
    const Outcome outcome = multiply(a, a, k, 1, small_gpu(workers));
    EXPECT_LE(outcome.worst_units, 32) << family;
    int unequal = 0;
    for (int i = 0; i < side * side; ++i) unequal += outcome.c[i] != outcome.c[i % side * side + i / side] ? 1 : 0;
    EXPECT_EQ(unequal, 0) << family;
  }
}

TEST_P(SplitOnCpu, AppliesBetaAndBiasToEachSideOfASymmetricProduct) {
  check({.m = 37, .n = 37, .k = 5, .transpose_a = true, .batch = 2, .same_operand = true, .beta = 2, .row_bias = true});
  const Case large{.m = 270, .n = 270, .k = 3, .transpose_b = true, .same_operand = true, .beta = -1};
  check(large);
  if (!GetParam().starts_with("hopper_fused")) check(large, small_gpu(1, kOneTile));
}

// With an odd and an even number of tiles along the diagonal.
TEST_P(Fp16StepsOnCpu, LaunchOnlyATriangleOfASymmetricProduct) {
  for (const int64_t tiles : {3, 4}) {
    const int64_t side = 128 * tiles - 124;
    const core::Plan plan = check({.m = side, .n = side, .k = 3, .transpose_b = true, .same_operand = true, .beta = 2});
    EXPECT_EQ(argument_of<kernels::tf32x3::FusedProblem>(plan, plan.steps().back(), 0).round_starts[1],
              tiles * (tiles + 1) / 2);
  }
}

TEST_P(AmpereSplitOnCpu, StaysInItsWorkspaceWhenABatchSharesOneSymmetricOperand) {
  constexpr int64_t kBatch = 16;
  const std::vector<float> x{1, 2};
  std::vector<float> c(4 * kBatch);
  gemmdock_call call{};
  call.size = sizeof(call);
  call.transpose_b = GEMMDOCK_TRANSPOSE;
  call.m = call.n = call.lda = call.ldb = call.ldc = 2, call.k = 1;
  call.batch = kBatch, call.stride_c = 4;
  call.a = call.b = x.data(), call.c = c.data();
  call.alpha = 1;
  run(call, small_gpu(1));
  EXPECT_THAT(std::span(c).last(4), ::testing::ElementsAre(1, 2, 2, 4));
}

}  // namespace
}  // namespace gemmdock::shim
