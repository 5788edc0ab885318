// What the largest tile of hopper_fused keeps on the tensor cores of Inf, NaN and large values.
#include <cmath>
#include <cstdint>
#include <vector>

#include "tests/kernels/split_on_cpu.hpp"

namespace gemmdock::shim {
namespace {

TEST_P(Fp16StepsOnCpu, NeedNoFp64ForInfNanOrLargeValues) {
  for (const char* family : {"infinite", "masked", "non_finite", "all_nan", "triangular_infinity", "huge_zeros",
                             "huge_among_subnormal", "subnormal_inputs", "high_low", "low_high"}) {
    const Outcome outcome = multiply(*verify::find_family(family), 70);
    EXPECT_LE(outcome.worst_units, 8) << family;
    EXPECT_EQ(outcome.recomputed, 0U) << family;
  }
}

// Some warps of each side take the lower scale, so a tile has sums under all three. Every large value meets zeros.
TEST_P(Fp16StepsOnCpu, UndoTheScaleOfEachWarpAndPiece) {
  constexpr int64_t kSide = 128, kDepth = 64;
  std::vector<float> a = a_of("normal", kSide, kDepth);
  std::vector<float> b = a_of("normal", kDepth, kSide);
  for (int64_t line = 0; line < kSide; ++line) {
    a[3 * kSide + line] = line == 20 || line == 100 ? 1e30F : 0, b[line * kDepth + 3] = 0;
    a[9 * kSide + line] = 0, b[line * kDepth + 9] = line == 40 || line == 127 ? -3e38F : 0;
  }
  const Outcome outcome = multiply(a, b, kDepth);
  EXPECT_LE(outcome.worst_units, 8);
  EXPECT_EQ(outcome.recomputed, 0U);
}

// Each element is the product of two values at the bottom of what the lower scale takes, or below it.
TEST_P(Fp16StepsOnCpu, LowerTheScaleOnlyWhereNoBitIsLost) {
  for (const int exponent : {-36, -37, -50, -62}) {
    const float small = std::ldexp(0x1.5a5a5ap0F, exponent);
    const Outcome outcome = multiply({1e30F, 0, small}, {0, 1e30F, -small}, 3);
    EXPECT_LE(outcome.worst_units, 4) << exponent;
    EXPECT_EQ(outcome.recomputed, exponent < -36 ? 1U : 0U) << exponent;
  }
}

TEST_P(Fp16StepsOnCpu, LeaveToFp64WhatOverflowsUnderTheLowerScale) {
  const Outcome outcome = multiply({0x1p100F, 3}, {0x1p25F, 5}, 2);
  EXPECT_EQ(outcome.c.front(), 0x1p125F);
  EXPECT_EQ(outcome.recomputed, 1U);
}

}  // namespace
}  // namespace gemmdock::shim
