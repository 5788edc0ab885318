// Which steps of hopper_fused run in FP16, and that those lose nothing by it.
#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "tests/kernels/split_on_cpu.hpp"

namespace gemmdock::shim {
namespace {

constexpr int64_t kLines = 32, kStep = 32;

int tf32_steps() {
  constexpr int kMultipliesPerStep = 12;
  return std::exchange(tf32_multiplies, 0) / kMultipliesPerStep;
}

TEST_P(Fp16StepsOnCpu, TakeOrdinaryDataAndLeaveWideRangesToTf32) {
  tf32_steps();
  for (const char* family : {"normal", "relu", "sparse", "banded", "small_among_large", "rounding_constant"}) {
    EXPECT_LE(multiply(*verify::find_family(family), 3 * kStep).worst_units, 12) << family;
    EXPECT_EQ(tf32_steps(), 0) << family;
  }
  for (const char* family : {"spread40", "subnormal_results", "all_nan"}) {
    EXPECT_LE(multiply(*verify::find_family(family), 3 * kStep).worst_units, 32) << family;
    EXPECT_EQ(tf32_steps(), 3) << family;
  }
}

// Each element of C is one product, so a lost value shows.
TEST_P(Fp16StepsOnCpu, LeaveAStepWithAMisfitInEitherOperandToTf32) {
  for (const float misfit : {0x1.5a5a5ap-45F, 0x1p-149F, 0x1p70F, HUGE_VALF, std::nanf("")}) {
    for (const bool in_a : {false, true}) {
      std::vector<float> a = a_of("normal", kLines, 4 * kStep);
      std::vector<float> b(a.size());
      for (int64_t column = 0; column < kLines; ++column) b[column * 4 * kStep + 3 * column] = 1.3F;
      (in_a ? a[42 * kLines + 7] : b[14 * 4 * kStep + 42]) = misfit;
      tf32_steps();
      EXPECT_LE(multiply(a, b, 4 * kStep).worst_units, 8) << misfit;
      EXPECT_EQ(tf32_steps(), 2) << misfit;  // With a pause of one.
    }
  }
}

// The largest value meets zero, and runs over the top of a binade, where a scaled one could round to Inf.
TEST_P(Fp16StepsOnCpu, HaveNoGapAtEitherEndOfTheRange) {
  int in_tf32 = 0;
  tf32_steps();
  for (int below = 26; below < 34; ++below) {
    std::vector<float> a(kLines * 2 * kStep);
    std::vector<float> b(a.size());
    std::fill_n(a.begin(), kLines * kStep, 1.0F);
    a[kLines * kStep] = 8 - std::ldexp(1.0F, 20 - below);
    for (int64_t row = 0; row < kLines; ++row) {
      a[kLines * (kStep + 1) + row] = std::ldexp(1 + 0x1.5a5a5ap-6F * static_cast<float>(row), 2 - below);
      b[row * 2 * kStep + kStep + 1] = 0x1.7ffefep0F;
    }
    EXPECT_LE(multiply(a, b, 2 * kStep).worst_units, 12) << below;
    in_tf32 += tf32_steps();
  }
  EXPECT_GT(in_tf32, 0);
  EXPECT_LT(in_tf32, 8);
}

TEST_P(Fp16StepsOnCpu, HoldAtTheLimitsOfTheirScales) {
  for (const int exponent : {-74, -71, -70, -44, 53, 55, 56, 60}) {
    std::vector<float> a = a_of("positive", kLines, kStep);
    for (float& value : a) value = std::ldexp(1 + value, exponent);
    EXPECT_LE(multiply(a, std::vector(a), kStep).worst_units, 12) << exponent;
  }
}

// The sums under each scale count, and new scales are no reason for TF32 until they come too often.
TEST_P(Fp16StepsOnCpu, FollowAChangeOfScaleButPauseWhereItKeepsChanging) {
  constexpr int64_t kSteps = 14;
  for (const int64_t period : {10, 1}) {
    std::vector<float> a = a_of("normal", kLines, kSteps * kStep);
    std::vector<float> b = a_of("normal", kSteps * kStep, kLines);
    const auto shift = [&](int64_t depth) { return (depth / kStep + period - 1) / period % 2 == 0 ? 0 : 35; };
    for (int64_t i = 0; i < std::ssize(a); ++i) {
      a[i] = std::ldexp(a[i], shift(i / kLines)), b[i] = std::ldexp(b[i], -shift(i % (kSteps * kStep)));
    }
    tf32_steps();
    EXPECT_LE(multiply(a, b, kSteps * kStep, 0, small_gpu(1, 0)).worst_units, 4);
    EXPECT_EQ(tf32_steps(), period == 10 ? 0 : kSteps - 3);  // After the first and two new scales.
  }
}

// With so slow a clock, packing pays at any size.
gemmdock_device slow(gemmdock_device device) {
  device.clock_hz /= 100;
  return device;
}

TEST_P(Fp16StepsOnCpu, TakeANarrowOperandThatIsPackedFromAnyLayout) {
  const auto packs = [&](const Case& spec, uint32_t workers = 1) {
    return launches_of(check(spec, slow(small_gpu(workers))), "fused_pack");
  };
  EXPECT_EQ(packs({.m = 260, .n = 131, .k = 203, .alpha = 2, .beta = -1}), 1U);
  EXPECT_EQ(packs({.m = 260, .n = 37, .k = 204, .transpose_b = true, .batch = 2, .row_bias = true}), 1U);
  EXPECT_EQ(packs({.m = 250, .n = 260, .k = 204, .transpose_a = true, .batch = 2, .shared_b = true}), 1U);
  EXPECT_EQ(packs({.m = 114, .n = 500, .k = 204, .batch = 2, .backward_a = true, .row_bias = true}), 1U);
  EXPECT_EQ(packs({.m = 132, .n = 132, .k = 600, .transpose_b = true, .same_operand = true}), 1U);
  EXPECT_EQ(packs({.m = 36, .n = 20, .k = 2000}, 2), 1U);
}

// A misfit in the wide tile makes TF32 parts of the packed ones, and one in the narrow tile leaves that unpacked.
TEST_P(Fp16StepsOnCpu, LeaveAPackedStepToTf32IfEitherTileDoesNotFit) {
  constexpr int64_t kDepth = 20 * kStep;
  for (const float misfit : {0x1.5a5a5ap-45F, 0x1p70F, HUGE_VALF}) {
    for (const bool in_a : {false, true}) {
      std::vector<float> a = a_of("normal", kLines, kDepth);
      std::vector<float> b(a.size());
      for (int64_t column = 0; column < kLines; ++column) b[column * kDepth + kStep + column] = a[column];
      (in_a ? a[42 * kLines + 7] : b[10 * kDepth + 42]) = misfit;
      tf32_steps();
      const Outcome outcome = multiply(a, b, kDepth, 0, slow(small_gpu(1)));
      EXPECT_EQ(launches_of(outcome.plan, "fused_pack"), 1U);
      EXPECT_LE(outcome.worst_units, 8) << misfit;
      EXPECT_EQ(tf32_steps(), in_a ? 2 : 1) << misfit;
    }
  }
}

}  // namespace
}  // namespace gemmdock::shim
