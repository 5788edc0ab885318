// The ladder's levels on tensor cores. The cases suit TMA: B is not transposed, and columns are aligned.
#include <gmock/gmock.h>

#include <cmath>
#include <string>
#include <vector>

#include "core/problem/problem.hpp"
#include "core/select/candidates.hpp"
#include "tests/kernels/split_on_cpu.hpp"

namespace gemmdock::shim {
namespace {

class TensorLevelOnCpu : public SplitOnCpu {};
class MmaLevelOnCpu : public SplitOnCpu {};
class SplitLevelOnCpu : public SplitOnCpu {};
class TmaLevelOnCpu : public SplitOnCpu {};

TEST_P(TensorLevelOnCpu, IsExactAtTheEdgesAndRoundTheRing) {
  check({.m = 133, .n = 9, .k = 5, .padding = 3, .slack = 3});
  check({.m = 7, .n = 130, .k = 9, .transpose_a = true, .padding = 3, .slack = 3, .alpha = -2, .beta = 3});
  check({.m = 128, .n = 128, .k = 168});
  check({.m = 128, .n = 40, .k = 164, .transpose_a = true});
}

TEST_P(TensorLevelOnCpu, FindsEachMatrixAndFinishesIt) {
  check({.m = 8, .n = 5, .k = 4, .batch = 2, .batch_gap = int64_t{1} << 31, .beta = 1, .row_bias = true});
  check({.m = 4, .n = 4, .k = 4, .batch = 2, .shared_b = true, .activation = GEMMDOCK_ACTIVATION_RELU});
  check({.m = 4, .n = 4, .k = 4, .alpha = 0, .beta = 2, .device_scalars = true, .data = Data::kNan});
}

TEST_P(MmaLevelOnCpu, TakesWhatTmaCannot) {
  check({.m = 37, .n = 35, .k = 19, .transpose_b = true, .padding = 1, .slack = 1});
  check({.m = 5, .n = 3, .k = 3, .batch = 2, .backward_a = true, .pointer_arrays = true});
}

// Cut off rather than rounded, this value would lose almost a whole step of TF32.
TEST_P(TensorLevelOnCpu, RoundsOrSplitsAsItsClassSays) {
  const float value = 1 + 0x1p-10F - 0x1p-20F;
  const Outcome outcome = multiply(std::vector(16, value), std::vector(4, 0.25F), 4);
  EXPECT_EQ(outcome.c.front(), GetParam().starts_with("tf32_mma") ? 1 + 0x1p-10F : value);
}

TEST_P(SplitLevelOnCpu, KeepsTheElementBoundAtTheEndsOfTheRange) {
  for (const char* family : {"normal", "spread40", "huge_among_tiny", "high_low", "subnormal_inputs",
                             "subnormal_results", "near_overflow", "non_finite", "masked"}) {
    EXPECT_LE(multiply(*verify::find_family(family), 24).worst_units, 16) << family;
  }
}

TEST_P(SplitLevelOnCpu, RecomputesOnlyWhatLeftTheRange) {
  std::vector<float> a(4 * 4, 1);
  a[1] = 0x1p120F, a[2] = -HUGE_VALF;
  const Outcome outcome = multiply(a, std::vector<float>(4 * 3, 1), 4, 1);
  EXPECT_THAT(std::vector(outcome.c.begin(), outcome.c.begin() + 4), ::testing::ElementsAre(5, a[1], a[2], 5));
  EXPECT_EQ(outcome.recomputed, 2U * 3);
}

// Each later run is under half a unit of the total, so plain addition would drop them all.
TEST_P(SplitLevelOnCpu, CarriesWhatEachRunRoundsOff) {
  constexpr int64_t kDepth = 5 * 32;
  std::vector<float> b(kDepth);
  b[0] = 1, b[32] = b[64] = b[96] = b[128] = 0x1p-25F;
  EXPECT_EQ(multiply(std::vector<float>(4 * kDepth, 1), b, kDepth).c.front(), 1 + 0x1p-23F);
}

TEST_P(SplitLevelOnCpu, MakesAGramMatrixSymmetricToTheBit) {
  constexpr int64_t kSide = 132;
  Trial trial({.m = kSide, .n = kSide, .k = 16, .transpose_a = true, .same_operand = true, .data = Data::kPositive});
  const gemmdock_call call = trial.fresh_call();
  run(call, small_gpu(1));
  EXPECT_EQ(trial.fault(8 * kUnit), "");
  for (int64_t i = 0; i < kSide * kSide; ++i) ASSERT_EQ(call.c[i], call.c[i % kSide * kSide + i / kSide]) << i;
}

TEST_P(TmaLevelOnCpu, DeclinesWhatTmaCannotAddress) {
  const std::string name = GetParam().substr(0, GetParam().find('/'));
  const core::Variant& variant = registry_.load(testing::plugin_folder() / (name + ".so")).variants.front();
  const auto reason = [&](const auto& change) {
    gemmdock_problem problem = core::dense_problem(64, 64, 64, false, false, 2);
    change(problem);
    return core::query(variant, problem, testing::kH100).reason;
  };
  using ::testing::HasSubstr;
  EXPECT_EQ(reason([](auto& problem) { problem.ldc = 65, problem.alignment_c = 4; }), "");
  EXPECT_THAT(reason([](auto& problem) { problem.transpose_b = 1; }), HasSubstr("cannot be transposed"));
  EXPECT_THAT(reason([](auto& problem) { problem.lda = 66; }), HasSubstr("16 bytes"));
  EXPECT_THAT(reason([](auto& problem) { problem.alignment_b = 8; }), HasSubstr("16 bytes"));
  EXPECT_THAT(reason([](auto& problem) { problem.stride_b += 2; }), HasSubstr("16 bytes"));
  EXPECT_THAT(reason([](auto& problem) { problem.stride_a *= -1; }), HasSubstr("negative"));
  EXPECT_THAT(reason([](auto& problem) { problem.stride_a = int64_t{1} << 38; }), HasSubstr("too large"));
  EXPECT_THAT(reason([](auto& problem) { problem.features = GEMMDOCK_FEATURE_POINTER_ARRAYS; }), HasSubstr("pointers"));
}

const std::vector<std::string> kLevels{"tf32_mma/default", "tf32x3_mma/default", "tma_wgmma/default",
                                       "warp_specialized/default"};
INSTANTIATE_TEST_SUITE_P(Ladder, TensorLevelOnCpu, ::testing::ValuesIn(kLevels));
INSTANTIATE_TEST_SUITE_P(Ladder, MmaLevelOnCpu, ::testing::ValuesIn(kLevels.begin(), kLevels.begin() + 2));
INSTANTIATE_TEST_SUITE_P(Ladder, SplitLevelOnCpu, ::testing::ValuesIn(kLevels.begin() + 1, kLevels.end()));
INSTANTIATE_TEST_SUITE_P(Ladder, TmaLevelOnCpu, ::testing::ValuesIn(kLevels.begin() + 2, kLevels.end()));

}  // namespace
}  // namespace gemmdock::shim
