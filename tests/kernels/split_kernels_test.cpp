// The tensor-core plugins on every layout, epilogue and schedule. It also names the variants for all of the suites.
#include <algorithm>
#include <set>
#include <string>

#include "tests/kernels/split_on_cpu.hpp"

namespace gemmdock::shim {
namespace {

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
  EXPECT_GT(schedule_of(plan).split_k_slices, 1U);
  EXPECT_EQ(launches_of(plan, deep ? "split_pack_deep" : "split_pack"), 1U);
}

// Slow memory favours the slices' owners, who store less, and many slices a launch that adds them all at once.
TEST_P(Fp16SplitOnCpu, JoinsSlicesWithinItsLaunchOrInAnother) {
  for (const bool joins_later : {false, true}) {
    gemmdock_device device = small_gpu(joins_later ? 8 : 3);
    device.fp16_tensor_flops /= 100;
    if (!joins_later) device.memory_bytes_per_second /= 100;
    const core::Plan plan = check({.m = 100, .n = 9, .k = 500, .alpha = 2, .row_bias = true}, device);
    EXPECT_GT(schedule_of(plan).split_k_slices, 2U);
    EXPECT_EQ(launches_of(plan, "split_join"), joins_later ? 1U : 0U);
  }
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
  const kernels::fp16x3::Schedule small = schedule_of(check({.m = 33, .n = 16, .k = 5, .beta = 1}, device));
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

TEST_P(Fp16SplitOnCpu, UpdatesAlignedPatchesByVectors) {
  check({.m = 64, .n = 139, .k = 5, .padding = 4, .alpha = 2, .beta = -1, .row_bias = true});
  check({.m = 32, .n = 75, .k = 5, .batch = 2, .beta = 1, .column_bias = true, .activation = GEMMDOCK_ACTIVATION_RELU});
}

// The last patch has 12 rows, or 13, and 11 columns.
TEST_P(Fp16SplitOnCpu, FinishesEdgePatchesInEveryFastStore) {
  for (const int64_t m : {44, 45}) {
    check({.m = m, .n = 139, .k = 130, .padding = 4, .alpha = -1, .beta = 1, .data = Data::kPositive}, small_gpu(1),
          16 * kUnit);
    check({.m = m, .n = 139, .k = 5, .padding = 4, .beta = 2, .row_bias = true});
  }
  for (const auto activation : {GEMMDOCK_ACTIVATION_RELU, GEMMDOCK_ACTIVATION_RELU_NAN_TO_ZERO}) {
    check({.m = 44, .n = 136, .k = 5, .padding = 4, .row_bias = true, .activation = activation});
    check({.m = 44, .n = 8, .k = 5, .activation = activation, .data = Data::kNan});
  }
}

// L2 would flush a subnormal C, so it adds only terms that are too large for that to matter.
TEST_P(Fp16SplitOnCpu, AddsToCOnlyWhatCannotBeFlushed) {
  constexpr int64_t kDepth = 130, kColumns = 256;
  // In the second column, the product is zero and C subnormal, or the other way round. The last tile has neither.
  for (const auto& [rows, sign, tiny] : {std::tuple{32, -1.0F, 0.0F}, {32, -1.0F, 0x1p-65F}, {33, 1.0F, 0.0F}}) {
    std::vector<float> a(rows * kDepth, 0);
    std::vector<float> b(kDepth * kColumns, 0x1p-50F);
    std::vector<float> c(rows * kColumns, tiny == 0 ? sign * 0x1p-130F : 0);
    std::fill_n(a.begin(), rows * kDepth / 2, sign * 0x1p-50F);
    std::fill_n(a.begin(), rows, sign * tiny);
    std::fill_n(b.begin() + kDepth, kDepth / 2, 0.0F);
    for (int64_t column = 0; column < kColumns; ++column) b[column * kDepth] = column == 1 ? tiny : 0;
    gemmdock_call call{};
    call.size = sizeof(call);
    call.m = call.lda = call.ldc = rows, call.n = kColumns, call.k = call.ldb = kDepth;
    call.a = a.data(), call.b = b.data(), call.c = c.data(), call.alpha = call.beta = 1;
    run(call, small_gpu(1));
    EXPECT_EQ(c[rows], sign * 0x1p-130F);
    EXPECT_EQ(c.back(), sign * 0x1p-94F);
  }
}

// Deep enough to go round the rings, in both lengths of run.
TEST_P(SplitOnCpu, KeepsLongSumsAccurate) {
  check({.m = 20, .n = 12, .k = 330});
  check({.m = 20, .n = 12, .k = 330, .data = Data::kPositive}, small_gpu(1), 8 * kUnit);
}

TEST_P(FusedOnCpu, DealsALongProductToSeveralRoundsOfBlocks) {
  gemmdock_device device = small_gpu(1, 0);
  const Case spec{.m = 6, .n = 5, .k = 3, .batch = 11};
  EXPECT_LE(check(spec, device).steps().front().grid[1], 2U);
  device.clock_hz /= 1000;
  EXPECT_GE(check(spec, device).steps().front().grid[1], 3U);
}

// Each size of cluster shares out the sums in its own way.
TEST_P(FusedOnCpu, AddsTheSlicesOfAnyCluster) {
  std::set<uint32_t> sizes;
  for (const uint32_t workers : {2, 3, 4, 5, 6, 8}) {
    const core::Plan plan = check({.m = 30, .n = 29, .k = 2300, .row_bias = true}, small_gpu(workers, 0));
    sizes.insert(plan.steps().front().cluster[0]);
  }
  EXPECT_GE(sizes.size(), 3U);
}

TEST_P(FusedOnCpu, StoresPlainTilesInPairs) {
  const auto is_plain = [&](const Case& spec, uint32_t workers) {
    const core::Plan plan = check(spec, small_gpu(workers, 0));
    return argument_of<kernels::tf32x3::FusedProblem>(plan, plan.steps().front(), 0).is_plain != 0;
  };
  EXPECT_TRUE(is_plain({.m = 118, .n = 27, .k = 5, .padding = 2, .batch = 2, .alpha = -2, .row_bias = true}, 1));
  EXPECT_TRUE(is_plain({.m = 58, .n = 27, .k = 900}, 5));
  EXPECT_FALSE(is_plain({.m = 118, .n = 27, .k = 5, .slack = 1}, 1));
}

TEST_P(FusedOnCpu, StoresPlainTilesInPairsWhereBIsWide) {
  const auto is_plain = [&](const Case& spec, uint32_t workers) {
    const core::Plan plan = check(spec, small_gpu(workers, 0));
    const auto problem = argument_of<kernels::tf32x3::FusedProblem>(plan, plan.steps().front(), 0);
    return problem.is_plain != 0 && problem.b_is_wide != 0;
  };
  EXPECT_TRUE(is_plain({.m = 26, .n = 249, .k = 37, .padding = 2, .batch = 2, .alpha = -2, .row_bias = true}, 1));
  EXPECT_TRUE(is_plain({.m = 18, .n = 123, .k = 900}, 5));
}

// TMA brings both operands, either or neither, in each layout. With no map, an aligned one is copied in vectors.
TEST_P(SplitOnCpu, ReadsEachOperandWithOrWithoutAMap) {
  gemmdock_device device = small_gpu(1);
  if (GetParam().starts_with("hopper_fused")) device.workspace_cap = 0;  // Or it might align them first.
  for (const bool transpose_a : {false, true}) {
    for (const bool transpose_b : {false, true}) {
      const int64_t lines = transpose_a == transpose_b ? 44 : 45;
      check({.m = 140, .n = lines, .k = 40, .transpose_a = transpose_a, .transpose_b = transpose_b}, device);
      check({.m = 139, .n = 44, .k = 40, .transpose_a = transpose_a, .transpose_b = transpose_b}, device);
    }
    check({.m = 44, .n = 132, .k = 40, .transpose_a = transpose_a, .transpose_b = !transpose_a, .pointer_arrays = true},
          device);
    check(
        {.m = 43, .n = 131, .k = 39, .transpose_a = transpose_a, .transpose_b = !transpose_a, .padding = 1, .slack = 1},
        device);
  }
}

TEST_P(SplitOnCpu, TakesMatricesThatInterleave) {
  check({.m = 140, .n = 44, .k = 40, .padding = 4, .batch = 2, .interleaved = true});
  check({.m = 36,
         .n = 44,
         .k = 40,
         .transpose_a = true,
         .transpose_b = true,
         .batch = 3,
         .interleaved = true,
         .beta = 1});
}

TEST_P(ShallowFusedOnCpu, StagesCOnlyWhereTmaCanStoreIt) {
  const auto is_staged = [&](const Case& spec) {
    const core::Plan plan = check(spec, small_gpu(1, 0));
    return argument_of<kernels::tf32x3::FusedProblem>(plan, plan.steps().front(), 0).c_is_mapped != 0;
  };
  EXPECT_TRUE(
      is_staged({.m = 244, .n = 131, .k = 5, .padding = 4, .batch = 2, .batch_gap = 4, .alpha = -2, .row_bias = true}));
  EXPECT_TRUE(is_staged({.m = 116, .n = 27, .k = 8, .batch = 2, .interleaved = true}));
  EXPECT_FALSE(is_staged({.m = 118, .n = 27, .k = 5}));
  EXPECT_FALSE(is_staged({.m = 116, .n = 27, .k = 5, .beta = 1}));
  EXPECT_FALSE(is_staged({.m = 116, .n = 27, .k = 5, .column_bias = true}));
  EXPECT_FALSE(is_staged({.m = 116, .n = 27, .k = 5, .activation = GEMMDOCK_ACTIVATION_RELU}));
  EXPECT_FALSE(is_staged({.m = 116, .n = 27, .k = 5, .batch = 2, .pointer_arrays = true}));
  EXPECT_FALSE(is_staged({.m = 116, .n = 116, .k = 5, .transpose_b = true, .same_operand = true}));
}

// Random values leave the late lines to the product's spare warps, and integers make the pre-pass take them.
TEST_P(HopperSplitOnCpu, PacksLateLinesInEitherKernel) {
  for (const Data data : {Data::kPositive, Data::kIntegers}) {
    for (const bool transposed : {false, true}) {
      const bool a_is_late = transposed == (data == Data::kPositive);
      const Case spec{.m = a_is_late ? 2203 : 3,
                      .n = a_is_late ? 3 : 2203,
                      .k = 140,
                      .transpose_a = data == Data::kPositive,
                      .transpose_b = true,
                      .padding = transposed ? 1 : 0,
                      .data = data};
      const core::Plan plan = check(spec, small_gpu(8), data == Data::kPositive ? 32 * kUnit : 0);
      const auto panel = argument_of<kernels::fp16x3::Panel>(plan, plan.steps().front(), 0);
      EXPECT_GT(a_is_late ? panel.a.late_lines : panel.b.late_lines, 0U);
    }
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

TEST_P(FusedOnCpu, AlignsOperandsThatAreUsedOftenEnough) {
  gemmdock_device device = small_gpu(1);
  device.clock_hz /= 100;
  const auto copies = [&](const Case& spec) { return launches_of(check(spec, device), "fused_align"); };
  EXPECT_EQ(copies({.m = 201, .n = 70, .k = 333, .slack = 1, .beta = 2}), 1U);
  EXPECT_EQ(copies({.m = 131,
                    .n = 67,
                    .k = 161,
                    .transpose_a = true,
                    .transpose_b = true,
                    .batch = 3,
                    .backward_a = true,
                    .shared_b = true}),
            1U);
  EXPECT_EQ(copies({.m = 131,
                    .n = 131,
                    .k = 161,
                    .transpose_b = true,
                    .batch = 2,
                    .same_operand = true,
                    .pointer_arrays = true}),
            1U);
  EXPECT_EQ(copies({.m = 200, .n = 70, .k = 332}), 0U);
  device.workspace_cap = 64 << 10;
  EXPECT_EQ(copies({.m = 201, .n = 70, .k = 333, .slack = 1}), 0U);
}

// After a wave of whole tiles, and after one of halves.
TEST_P(Fp16StepsOnCpu, CutsALastWaveFinerInALaunchOfItsOwn) {
  for (const auto& [workers, batch] : {std::pair{2, 3}, {4, 3}}) {
    const Case spec{.m = 20, .n = 12, .k = 1500, .batch = batch, .beta = 2, .row_bias = true};
    const core::Plan plan = check(spec, small_gpu(workers, 0));
    ASSERT_EQ(plan.steps().size(), 2U);
    EXPECT_EQ(std::max(plan.steps()[0].cluster[0], 1U), workers == 2 ? 1U : 2U);
    EXPECT_EQ(plan.steps()[1].cluster[0], static_cast<uint32_t>(workers));
  }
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
INSTANTIATE_TEST_SUITE_P(All, HopperSplitOnCpu, ::testing::Values("hopper_split/pair"), name_of);
INSTANTIATE_TEST_SUITE_P(All, AmpereSplitOnCpu, ::testing::Values("ampere_split/256x128"), name_of);
INSTANTIATE_TEST_SUITE_P(All, Fp16StepsOnCpu, ::testing::Values("hopper_fused/128x128"), name_of);
INSTANTIATE_TEST_SUITE_P(All, ShallowFusedOnCpu, ::testing::Values("hopper_fused/shallow_128x128"), name_of);
INSTANTIATE_TEST_SUITE_P(All, FusedOnCpu, ::testing::Values("hopper_fused/128x64", "hopper_fused/64x32"), name_of);

}  // namespace
}  // namespace gemmdock::shim
