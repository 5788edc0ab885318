// Runs the tensor-core plugins' real launch policies and kernel source on the CPU, with an emulated tensor core.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "core/registry/registry.hpp"
#include "kernels/fp16x3/arguments.hpp"
#include "tests/kernels/emulated_kernels.hpp"
#include "tests/support/emulator/run_plan.hpp"
#include "tests/support/emulator/trial.hpp"
#include "tests/support/gpu_models.hpp"
#include "tests/support/paths.hpp"
#include "tools/workbench/problems/families.hpp"

namespace gemmdock::shim {
namespace {

constexpr double kUnit = 0x1p-24;
constexpr uint64_t kOneTile = 150 << 10;  // The workspace for one tile or pair, and 64 values of k.

size_t launches_of(const core::Plan& plan, std::string_view kernel) {
  return std::ranges::count_if(plan.steps(),
                               [&](const core::Step& step) { return std::string_view(step.kernel).ends_with(kernel); });
}

kernels::fp16x3::Schedule schedule_of(const core::Plan& plan) {
  return argument_of<kernels::fp16x3::Schedule>(plan, plan.steps()[1], 1);
}

struct Outcome {
  double worst_units = 0;  // Against |A||B|, after the allowance for underflow.
  uint64_t recomputed = 0;
  std::vector<float> c;
};

// The parameter is "plugin/variant".
class SplitOnCpu : public ::testing::TestWithParam<std::string> {
 protected:
  // Few multiprocessors, so that a block takes several units.
  static gemmdock_device small_gpu(uint32_t workers, uint64_t workspace_cap = uint64_t{1} << 30) {
    gemmdock_device device = GetParam().starts_with("hopper") ? testing::kH100 : testing::kA100;
    const uint32_t multiprocessors = workers * (GetParam().ends_with("pair") ? 2 : 1);
    device.fp16_tensor_flops *= 1.0 * multiprocessors / device.multiprocessors;
    device.multiprocessors = multiprocessors;
    device.workspace_cap = workspace_cap;
    return device;
  }

  core::Plan run(const gemmdock_call& call, const gemmdock_device& device) {
    const std::string file = GetParam().substr(0, GetParam().find('/')) + ".so";
    const auto& variants = registry_.load(testing::plugin_folder() / file).variants;
    const auto variant = std::ranges::find(variants, GetParam(), &core::Variant::name);
    order_ = order_ == Order::kForward ? Order::kBackward : Order::kForward;
    return run_plan(*variant, call, device, order_, bind_split_kernel).value();
  }

  core::Plan check(const Case& spec, const gemmdock_device& device = small_gpu(1), double tolerance = 0) {
    Trial trial(spec);
    core::Plan plan = run(trial.fresh_call(), device);
    EXPECT_EQ(trial.fault(tolerance), "") << to_string(spec);
    return plan;
  }

  // Multiplies column-major matrices, or one that is given twice by its transpose, on a C of ones with beta = 0 or 1,
  // and compares with FP64.
  Outcome multiply(const std::vector<float>& a, const std::vector<float>& b, int64_t k, float beta = 0,
                   const gemmdock_device& device = small_gpu(1)) {
    Outcome outcome;
    gemmdock_call call{};
    call.size = sizeof(call);
    call.m = call.lda = call.ldc = static_cast<int64_t>(a.size()) / k;
    call.n = static_cast<int64_t>(b.size()) / k;
    call.k = call.ldb = k;
    std::vector<float> c(call.m * call.n, 1);
    call.a = a.data(), call.b = b.data(), call.c = c.data();
    const bool is_gram = &a == &b;
    if (is_gram) call.transpose_b = GEMMDOCK_TRANSPOSE, call.ldb = call.n;
    call.alpha = 1, call.beta = beta;
    call.recomputed_elements = &outcome.recomputed;
    run(call, device);
    for (int64_t i = 0; i < call.m * call.n; ++i) {
      double truth = beta;
      double magnitude = beta;
      for (int64_t p = 0; p < k; ++p) {
        const double term =
            double{a[p * call.m + i % call.m]} * b[is_gram ? p * call.n + i / call.m : i / call.m * k + p];
        truth += term, magnitude += std::abs(term);
      }
      if (c[i] == truth || (std::isnan(c[i]) && std::isnan(truth))) continue;
      const double error = std::abs(c[i] - truth) - static_cast<double>(k + 2) * 0x1p-149;
      if (error <= 0) continue;
      const double units = error / magnitude / kUnit;
      outcome.worst_units = std::max(outcome.worst_units, std::isnan(units) ? HUGE_VAL : units);
    }
    outcome.c = std::move(c);
    return outcome;
  }

  Outcome multiply(const verify::Family& family, int64_t k, const gemmdock_device& device = small_gpu(1)) {
    constexpr int64_t kSide = 32;
    std::vector<float> a(kSide * k);
    std::vector<float> b(kSide * k);
    verify::generate(family, 1,
                     {{a.data(), kSide, k, 1, 1, kSide}, {b.data(), k, kSide, 1, 1, k}, {nullptr, kSide, kSide}});
    return multiply(a, b, k, 0, device);
  }

  static std::vector<float> a_of(std::string_view family, int64_t rows, int64_t k) {
    std::vector<float> a(rows * k);
    verify::generate(*verify::find_family(family), 1, {{a.data(), rows, k, 1, 1, rows}, {}, {}});
    return a;
  }

  core::Registry registry_;
  Order order_ = Order::kForward;
};

class Fp16SplitOnCpu : public SplitOnCpu {};
class AmpereSplitOnCpu : public SplitOnCpu {};
class FusedOnCpu : public SplitOnCpu {};

TEST_P(SplitOnCpu, IsExactOnEveryEdgeTransposeAndAlignment) {
  for (const bool transposed : {false, true}) {
    check({.m = 36, .n = 20, .k = 72, .transpose_a = transposed, .transpose_b = transposed, .padding = 4});
    check({.m = 37, .n = 19, .k = 35, .transpose_a = transposed, .transpose_b = !transposed, .padding = 2, .slack = 1});
  }
  check({.m = 141, .n = 9, .k = 70, .padding = 2, .slack = 3});
  check({.m = 9, .n = 141, .k = 70, .padding = 1, .slack = 2});
  check({});
  check({.m = 260, .n = 132, .k = 8});
  check({.m = 2310, .n = 3, .k = 3}, small_gpu(2));  // Two bands of tiles.
}

TEST_P(SplitOnCpu, AppliesScalarsBiasAndActivation) {
  check({.m = 32, .n = 128, .k = 9, .alpha = -2});
  check({.m = 33, .n = 35, .k = 9, .alpha = -2, .beta = 3, .device_scalars = true});
  check({.m = 33, .n = 35, .k = 9, .alpha = 0, .beta = 2, .device_scalars = true, .data = Data::kNan});
  check({.m = 33, .n = 35, .k = 9, .batch = 2, .beta = 1, .row_bias = true, .activation = GEMMDOCK_ACTIVATION_RELU});
  check({.m = 33, .n = 35, .k = 9, .alpha = 0.0625F, .column_bias = true, .activation = GEMMDOCK_ACTIVATION_GELU},
        small_gpu(1), 8 * kUnit);
}

TEST_P(SplitOnCpu, FindsEveryMatrixOfABatchAndOffsetsPast32Bits) {
  check({.m = 35, .n = 7, .k = 5, .batch = 3, .backward_a = true, .shared_b = true});
  check({.m = 8, .n = 9, .k = 4, .batch = 2, .batch_gap = 2, .backward_a = true, .beta = 1, .pointer_arrays = true});
  check({.m = 12, .n = 12, .k = 20, .padding = int64_t{1} << 29});
}

TEST_P(Fp16SplitOnCpu, JoinsSlicesAndPacksDeepLines) {
  // On Hopper a deeper line is packed by a cluster, whose static shared memory the emulator does not keep apart.
  const bool deep = GetParam().starts_with("ampere");
  const core::Plan plan = check({.m = 40, .n = 9, .k = deep ? 1100 : 500, .alpha = 2, .beta = -1}, small_gpu(4));
  EXPECT_EQ(launches_of(plan, "split_join"), 1U);
  EXPECT_EQ(launches_of(plan, deep ? "split_pack_deep" : "split_pack"), 1U);
}

// Warps with one share and two, and with two and three: in registers, parked, and read again.
TEST_P(AmpereSplitOnCpu, PacksDeepLinesInEitherLayout) {
  for (const bool transposed : {false, true}) {
    check({.m = 20, .n = 9, .k = 1100, .transpose_a = transposed, .transpose_b = !transposed});
    check({.m = 20, .n = 9, .k = 2150, .transpose_a = transposed, .transpose_b = transposed});
  }
}

// Two tiles on three workers, after a wave of whole tiles and with none: the third worker takes the end of both.
TEST_P(Fp16SplitOnCpu, LetsSpareWorkersTakeTheEndsOfTiles) {
  gemmdock_device device = small_gpu(3);
  device.fp16_tensor_flops /= 100;
  for (const int64_t batch : {2, 5}) {
    const core::Plan plan = check({.m = 20, .n = 9, .k = 380, .batch = batch, .beta = 2}, device);
    EXPECT_EQ(schedule_of(plan).split_k_tiles, 2U);
    EXPECT_EQ(schedule_of(plan).split_k_slices, 2U);
  }
}

// Three tiles on five workers: each spare one takes the end of one tile, and then half of the third's.
TEST_P(Fp16SplitOnCpu, CutsStreamKsLastSlicesAgain) {
  gemmdock_device device = small_gpu(5);
  device.fp16_tensor_flops /= 100;
  const kernels::fp16x3::Schedule schedule = schedule_of(
      check({.m = 20, .n = GetParam().ends_with("pair") ? 130 : 9, .k = 310, .batch = 3, .beta = 2}, device));
  EXPECT_EQ(schedule.stream_k_tiles, 1U);
  EXPECT_EQ(schedule.stream_k_slices, 2U);
}

// Whole patches, edges that end on a group of columns or within one, and unaligned columns.
TEST_P(Fp16SplitOnCpu, StoresPlainPatchesByVectorsOrFloats) {
  gemmdock_device streaming = small_gpu(1);
  streaming.l2_bytes = 0;
  check({.m = 37, .n = 127, .k = 5, .padding = 2, .slack = 1, .row_bias = true}, streaming);
  for (const int64_t n : {128, 48, 40}) {
    check({.m = 68, .n = n, .k = 5, .padding = 4, .batch = 2, .alpha = -2, .row_bias = true});
  }
  check({.m = 32, .n = 32, .k = 5, .column_bias = true});
  check({.m = 32, .n = 32, .k = 5, .row_bias = true, .activation = GEMMDOCK_ACTIVATION_RELU});
  check({.m = 32, .n = 32, .k = 5, .alpha = 0, .device_scalars = true, .row_bias = true, .data = Data::kNan});
}

TEST_P(Fp16SplitOnCpu, PingPongsAndStreamsOnlyWhereThatPays) {
  gemmdock_device device = small_gpu(1);
  device.l2_bytes = 64 << 10;
  const kernels::fp16x3::Schedule large = schedule_of(check({.m = 160, .n = 48, .k = 70, .batch = 3}, device));
  EXPECT_EQ(large.ping_pong, GetParam().starts_with("hopper") ? 1U : 0U);
  EXPECT_EQ(large.streams_c, 1U);
  const kernels::fp16x3::Schedule small = schedule_of(check({.m = 33, .n = 16, .k = 5, .batch = 3, .beta = 1}, device));
  EXPECT_EQ(small.ping_pong, 0U);
  EXPECT_EQ(small.streams_c, 0U);
}

TEST_P(Fp16SplitOnCpu, WorksInPanelsUnderACap) {
  const core::Plan plan = check({.m = 270, .n = 260, .k = 6, .beta = 2, .row_bias = true}, small_gpu(1, kOneTile));
  EXPECT_GE(launches_of(plan, "split_repair"), 4U);
  EXPECT_EQ(launches_of(check({.m = 5, .n = 6, .k = 6, .batch = 2}, small_gpu(1, kOneTile)), "split_repair"), 2U);
}

TEST_P(Fp16SplitOnCpu, CutsDepthUnderACapAndAppliesBetaAndBiasOnce) {
  const Case spec{.m = 9,
                  .n = 7,
                  .k = 150,
                  .alpha = 2,
                  .beta = 3,
                  .device_scalars = true,
                  .row_bias = true,
                  .activation = GEMMDOCK_ACTIVATION_RELU};
  EXPECT_EQ(launches_of(check(spec, small_gpu(1, kOneTile)), "split_repair"), 3U);
  const Outcome outcome = multiply(*verify::find_family("opposed_scales"), 128, small_gpu(1, kOneTile));
  EXPECT_LE(outcome.worst_units, 32);
  EXPECT_EQ(outcome.recomputed, 32U * 32);
}

TEST_P(SplitOnCpu, KeepsTheElementBoundOnEveryFamily) {
  constexpr int64_t kDepth = 48;
  for (const verify::Family& family : verify::families()) {
    const Outcome outcome = multiply(family, kDepth);
    EXPECT_LE(outcome.worst_units, family.kind == verify::FamilyKind::kHard ? kDepth + 32 : 32) << family.name;
    if (family.name == (GetParam().starts_with("hopper_fused") ? "infinite" : "opposed_scales")) {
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

TEST_P(Fp16SplitOnCpu, UpdatesAlignedPatchesByVectors) {
  check({.m = 64, .n = 139, .k = 5, .padding = 4, .alpha = 2, .beta = -1, .row_bias = true});
  check({.m = 32, .n = 75, .k = 5, .batch = 2, .beta = 1, .column_bias = true, .activation = GEMMDOCK_ACTIVATION_RELU});
}

// Deep enough to go round the rings, in both lengths of run.
TEST_P(SplitOnCpu, KeepsLongSumsAccurate) {
  check({.m = 20, .n = 12, .k = 330});
  check({.m = 20, .n = 12, .k = 330, .data = Data::kPositive}, small_gpu(1), 8 * kUnit);
}

TEST_P(FusedOnCpu, RecomputesOnlyThePieceThatHoldsASpecialValue) {
  for (const float special : {std::nanf(""), HUGE_VALF, 1e30F}) {
    std::vector<float> a = a_of("normal", 64, 130);
    a[64 * 70 + 5] = special;
    const Outcome outcome = multiply(a, a_of("normal", 130, 32), 130);
    EXPECT_LE(outcome.worst_units, 8);
    EXPECT_THAT(outcome.recomputed, ::testing::AnyOf(16 * 32, 32 * 32));  // By which operand is the wide one.
  }
}

TEST_P(FusedOnCpu, AddsSlicesInAClusterOrASecondLaunch) {
  const core::Plan in_cluster = check({.m = 40, .n = 30, .k = 900, .alpha = 2, .beta = -1}, small_gpu(5, 0));
  EXPECT_GT(in_cluster.steps().front().cluster[0], 1U);
  const core::Plan in_parts = check({.m = 6, .n = 9, .k = 9000, .beta = 3, .row_bias = true}, small_gpu(64));
  EXPECT_EQ(launches_of(in_parts, "sgemm_split_k_reduction"), 1U);

  const Outcome outcome = multiply(*verify::find_family("high_low"), 600, small_gpu(4, 0));
  EXPECT_LE(outcome.worst_units, 1);
  EXPECT_EQ(outcome.recomputed, 32U * 32);
}

std::string name_of(const ::testing::TestParamInfo<std::string>& test) {
  std::string name = test.param;
  std::ranges::replace(name, '/', '_');
  return name;
}

INSTANTIATE_TEST_SUITE_P(All, SplitOnCpu,
                         ::testing::Values("ampere_split/256x128", "hopper_split/pair", "hopper_split/single",
                                           "hopper_fused/128x128", "hopper_fused/128x32", "hopper_fused/64x64"),
                         name_of);
INSTANTIATE_TEST_SUITE_P(All, Fp16SplitOnCpu, ::testing::Values("ampere_split/256x128", "hopper_split/pair"), name_of);
INSTANTIATE_TEST_SUITE_P(All, AmpereSplitOnCpu, ::testing::Values("ampere_split/256x128"), name_of);
INSTANTIATE_TEST_SUITE_P(All, FusedOnCpu, ::testing::Values("hopper_fused/128x64", "hopper_fused/64x32"), name_of);

}  // namespace
}  // namespace gemmdock::shim
