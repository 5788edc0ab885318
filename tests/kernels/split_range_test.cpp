// The tensor-core plugins on wide ranges and special values: the guard and its tiers.
#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <vector>

#include "tests/kernels/split_on_cpu.hpp"

namespace gemmdock::shim {
namespace {

TEST_P(SplitOnCpu, KeepsTheElementBoundOnEveryFamily) {
  constexpr int64_t kDepth = 48;
  for (const verify::Family& family : verify::families()) {
    const Outcome outcome = multiply(family, kDepth);
    EXPECT_LE(outcome.worst_units, family.kind == verify::FamilyKind::kHard ? kDepth + 32 : 32) << family.name;
    if (family.name == (GetParam().starts_with("hopper_fused") ? "huge_among_tiny" : "opposed_scales")) {
      EXPECT_EQ(outcome.recomputed, 32U * 32) << family.name;
    }
    if (family.name == "normal" || family.name == "relu" || family.name == "outliers" || family.name == "triangular") {
      EXPECT_EQ(outcome.recomputed, 0U) << family.name;
    }
  }
}

TEST_P(Fp16SplitOnCpu, GuardsSlicedTilesToo) {
  const Outcome outcome = multiply(*verify::find_family("opposed_scales"), 384, small_gpu(3));
  EXPECT_LE(outcome.worst_units, 32);
  EXPECT_EQ(outcome.recomputed, 32U * 32);
}

// Only the one element that rests on a lost value is recomputed, and beta reaches it once.
TEST_P(Fp16SplitOnCpu, RecomputesSingleElements) {
  std::vector<float> a = a_of("normal", 20, 2);
  std::vector<float> b(2 * 20, 1);
  a[0] = 0x1p40F, a[20] = 1.5F;  // The first row.
  b[0] = 0, b[1] = 1 + 0x1p-11F;
  const Outcome outcome = multiply(a, b, 2, 1);
  EXPECT_EQ(outcome.c.front(), 1 + 1.5F * (1 + 0x1p-11F));
  EXPECT_LE(outcome.worst_units, 8);
  EXPECT_EQ(outcome.recomputed, 1U);
}

// With beta = 0 the fast stores write the refused elements too, so each must be found again by its place alone.
TEST_P(Fp16SplitOnCpu, RepairsWhatAPlainStoreWrote) {
  constexpr int64_t kColumns = 132, kDepth = 3;
  for (const int64_t rows : {44, 45}) {
    for (const auto& [row, column] : {std::pair{0, 0}, {13, 41}, {22, 127}, {43, 131}}) {
      for (const bool in_a : {true, false}) {
        std::vector<float> a(rows * kDepth, 1.3F);
        std::vector<float> b(kDepth * kColumns, 0.7F);
        a[row] = in_a ? 0x1p40F : 0, b[column * kDepth] = in_a ? 0 : 0x1p40F;
        const Outcome outcome = multiply(a, b, kDepth);
        EXPECT_LE(outcome.worst_units, 8) << row << ", " << column;
        EXPECT_EQ(outcome.recomputed, 1U) << row << ", " << column;
      }
    }
  }
}

// The first row's 2^40 meets zeros in one column, which takes a dot product, and then in so many that the second tier
// takes the whole patch.
TEST_P(Fp16SplitOnCpu, RecomputesElementsScatteredOverAPatch) {
  constexpr int64_t kDepth = 200;
  constexpr int64_t kColumns = 128;
  std::vector<float> a(2 * kDepth, 0x1.5a5a5ap-9F);
  a[0] = 0x1p40F;
  for (const int64_t step : {128, 5}) {
    std::vector<float> b(kDepth * kColumns, 1);
    for (int64_t column = 3; column < kColumns; column += step) b[column * kDepth] = 0;
    const Outcome outcome = multiply(a, b, kDepth, 1);
    EXPECT_LE(outcome.worst_units, 8);
    EXPECT_EQ(outcome.recomputed, step == 128 ? 1 : 2 * kColumns);
  }
}

// Each row holds a maximum that meets zero, and a value some powers of two below it: the guard must take over before
// the split starts to lose it. The maxima run over the top of a binade, where a scaled value could round to Inf.
TEST_P(Fp16SplitOnCpu, HasNoGapBetweenTheSplitAndTheGuard) {
  constexpr int kRows = 128;
  std::vector<float> a(2 * kRows);
  for (int row = 0; row < kRows; ++row) {
    a[row] = std::ldexp(2 - std::ldexp(1.0F, -8 - row % 5), row % 2);
    a[kRows + row] = std::ldexp(0x1.5a5a5ap0F, -row / 2);
  }
  std::vector<float> b(2 * 64, 1);  // So many columns that the sample misses the first.
  b[0] = 0, b[1] = 0x1.7ffefep0F;
  const Outcome outcome = multiply(a, b, 2);
  EXPECT_LE(outcome.worst_units, 12);
  EXPECT_GT(outcome.recomputed, 0U);
  EXPECT_LE(outcome.recomputed, 3U * 32 * 64);  // The first patch of rows loses nothing.
}

// Two rows of 160 lose their values, too few for the sample to see. Their patches go to the second tier, or to FP64
// if they would overflow there, and beta reaches every element once.
TEST_P(Fp16SplitOnCpu, DefersOnlyThePatchesThatNeedIt) {
  constexpr int64_t kRows = 160;
  for (const int64_t k : {3, 380}) {
    for (const float large : {0x1p40F, 0x1p100F}) {
      std::vector<float> a = a_of("normal", kRows, k);
      std::vector<float> b = a_of("normal", k, 20);
      a[40] = a[150] = large;
      for (int64_t column = 0; column < 20; ++column) b[column * k] = 0;
      const Outcome outcome = multiply(a, b, k, 1, small_gpu(3));
      EXPECT_LE(outcome.worst_units, 8);
      EXPECT_EQ(outcome.recomputed, large == 0x1p40F ? 2U * 32 * 20 : 2U * 20) << k;
    }
  }
}

// Only the upper half of the rows lose values, so only a skipped first tier leaves all of C to the second.
TEST_P(Fp16SplitOnCpu, SkipsTheFirstTierWhereManySamplesFail) {
  constexpr int64_t kRows = 160;
  std::vector<float> a = a_of("normal", kRows, 3);
  std::fill_n(a.begin(), kRows / 2, 0x1p40F);
  a[kRows + 100] = 1e30F;  // The second tier must still be right where it overflows.
  const Outcome outcome = multiply(a, {0, 1.3F, 0.7F, 0, -1.1F, 0.9F}, 3, 1, small_gpu(2));
  EXPECT_LE(outcome.worst_units, 8);
  EXPECT_EQ(outcome.recomputed, 2U * kRows);
}

TEST_P(Fp16SplitOnCpu, SettlesNanInfAndZeroLinesInTheFirstTier) {
  for (const char* family : {"all_nan", "infinite", "masked", "non_finite", "one_nan", "triangular_infinity"}) {
    const Outcome outcome = multiply(*verify::find_family(family), 70);
    EXPECT_LE(outcome.worst_units, 32) << family;
    EXPECT_EQ(outcome.recomputed, 0U) << family;
  }
  const Outcome zeros = multiply({0x1p60F, 0x1p-60F}, {0, 0}, 2);
  EXPECT_EQ(zeros.c.front(), 0);
  EXPECT_EQ(zeros.recomputed, 0U);
}

TEST_P(SplitOnCpu, KeepsAnInfThatMeetsATinyValue) {
  EXPECT_EQ(multiply({-HUGE_VALF, 1}, {0x1p-149F, 0x1p60F}, 2).c.front(), -HUGE_VALF);
  EXPECT_EQ(multiply({0x1p-149F, HUGE_VALF}, {HUGE_VALF, 1}, 2).c.front(), HUGE_VALF);
  EXPECT_EQ(multiply({HUGE_VALF, 1e30F}, {1, -1e30F}, 2).c.front(), HUGE_VALF);
}

TEST_P(FusedOnCpu, RecomputesOnlyThePieceThatHoldsASpecialValue) {
  for (const float special : {std::nanf(""), HUGE_VALF, 1e30F}) {
    std::vector<float> a = a_of("normal", 64, 130);
    a[64 * 70 + 5] = special;
    const Outcome outcome = multiply(a, a_of("normal", 130, 32), 130);
    EXPECT_LE(outcome.worst_units, 8);
    // By which operand is the wide one. A slice of k counts for its share.
    const auto fused = argument_of<kernels::tf32x3::FusedProblem>(outcome.plan, outcome.plan.steps().front(), 0);
    EXPECT_EQ(outcome.recomputed,
              (fused.b_is_wide != 0 ? 32U : 16U) * 32 / (fused.cluster_blocks.value * fused.partials.value));
  }
}

}  // namespace
}  // namespace gemmdock::shim
