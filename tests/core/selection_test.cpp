#include <sys/resource.h>

#include <csignal>
#include <thread>

#include "core/problem/problem.hpp"
#include "core/select/selector.hpp"
#include "core/select/tuning_file.hpp"
#include "core/support/files.hpp"
#include "tests/support/failure.hpp"
#include "tests/support/gpu_models.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/scratch_folder.hpp"

namespace gemmdock::testing {
namespace {

using core::Accuracy;
using core::dense_problem;
using ::testing::HasSubstr;

// See mocks/menu.cpp for the variants.
class Selection : public ::testing::Test {
 protected:
  core::Selection select(const gemmdock_problem& problem, Accuracy accuracy = Accuracy::kFp32,
                         const char* name = nullptr) {
    request.accuracy = accuracy;
    request.named = name != nullptr ? registry.resolve(name) : std::vector<const core::Variant*>{};
    const auto rules = core::make_settings(core::yaml::parse(config, "rules.yaml")).rules;
    return core::Selector(registry, rules, tuning).select(problem, device, "H100", request);
  }

  std::string chosen(int64_t m, Accuracy accuracy = Accuracy::kFp32, const char* name = nullptr) {
    const core::Variant* variant = select(dense_problem(m, 8, 8), accuracy, name).chosen.variant;
    return variant != nullptr ? variant->traits.name : "nothing";
  }

  core::Registry registry{{build_root() / "tests" / "host_menu"}};
  gemmdock_device device = kH100;
  std::string config;
  core::TuningTable tuning;
  core::Request request;
};

TEST_F(Selection, TheLowestEstimateWithinTheClassWins) {
  EXPECT_EQ(chosen(8), "split");
  EXPECT_EQ(chosen(8, Accuracy::kStrict), "plain");
  EXPECT_EQ(chosen(8, Accuracy::kTf32), "reduced");
  EXPECT_EQ(chosen(101, Accuracy::kTf32), "plain");
  EXPECT_EQ(chosen(201), "both");
  EXPECT_EQ(chosen(301), "vendor");
  EXPECT_EQ(chosen(401), "nothing");
  device.workspace_cap = 999;
  EXPECT_EQ(chosen(8), "both");
}

TEST_F(Selection, EveryCandidateHasAnEstimateOrAReason) {
  gemmdock_problem problem = dense_problem(401, 8, 8);
  const std::string explanation = select(problem).explanation;
  for (const char* part : {"no variant accepts 401x8x8 NN with accuracy fp32", "menu/plain: keeps strict, not fp32",
                           "menu/split: m is too large", "menu/nonsense: gave an invalid estimate"}) {
    EXPECT_THAT(explanation, HasSubstr(part));
  }
  problem.features = GEMMDOCK_FEATURE_DEVICE_SCALARS;
  EXPECT_THAT(select(problem).explanation, HasSubstr("menu/both: does not take alpha and beta from the device"));
  device.backend = GEMMDOCK_BACKEND_CPU;
  EXPECT_THAT(select(problem).explanation, HasSubstr("no plugin for the cpu backend"));
}

TEST_F(Selection, ANamedVariantRunsInItsOwnClassOrNotAtAll) {
  EXPECT_EQ(chosen(8, Accuracy::kFp32, "menu/plain"), "plain");
  EXPECT_EQ(chosen(8, Accuracy::kStrict, "menu/reduced"), "reduced");
  EXPECT_EQ(chosen(8, Accuracy::kFp32, "menu"), "vendor");
  EXPECT_EQ(chosen(201, Accuracy::kFp32, "menu/split"), "nothing");
  EXPECT_THAT(select(dense_problem(201, 8, 8), Accuracy::kFp32, "menu/split").explanation,
              HasSubstr("declines 201x8x8 NN: menu/split: m is too large"));
}

TEST_F(Selection, TheFirstRuleThatMatchesAndAcceptsWins) {
  config = R"(select:
    - {when: {m: 1}, use: auto}
    - {when: {m: {max: 4}}, use: menu/plain}
    - {when: {m: {multiple_of: 5}, n: {min: 8}, transa: N}, use: menu/vendor}
    - {when: {transb: T}, use: menu/vendor}
    - {when: {m: 6}, use: menu/reduced}
    - {when: {m: {min: 200}}, use: menu/split})";
  EXPECT_EQ(chosen(1), "split");
  EXPECT_EQ(chosen(4), "plain");
  EXPECT_EQ(chosen(5), "vendor");
  EXPECT_EQ(chosen(5, Accuracy::kFp32, "menu/both"), "both");
  EXPECT_EQ(chosen(6), "split");  // A rule never lowers the accuracy.
  EXPECT_EQ(select(dense_problem(4, 8, 8)).explanation, "the rule at rules.yaml:3");
  EXPECT_EQ(select(dense_problem(201, 8, 8)).explanation,
            "lowest estimate; passed over the rule at rules.yaml:7 (menu/split: m is too large)");
  config = "select:\n- use: menu/plian";
  EXPECT_THAT(
      failure_of([&] { chosen(1); }),
      FailsWith(GEMMDOCK_INVALID_CONFIG, R"(rules.yaml:2: unknown variant "menu/plian"; did you mean "menu/plain"?)"));
}

TEST_F(Selection, ATuningRecordComesAfterRulesAndOnlyWhileItHolds) {
  const auto tune = [&](int64_t m, const char* variant, const char* version = "1", const char* gpu = "H100") {
    tuning.records[core::tuning_key(gpu, 0, Accuracy::kFp32, dense_problem(m, 8, 8))] = {variant, version, 1};
  };
  tune(1, "menu/both");
  tune(2, "menu/gone");
  tune(3, "menu/both", "0");
  tune(4, "menu/both", "1", "A100");
  tune(5, "menu/reduced");
  EXPECT_EQ(chosen(1), "both");
  EXPECT_EQ(chosen(1, Accuracy::kStrict), "plain");
  for (const int64_t m : {2, 3, 4, 5}) EXPECT_EQ(chosen(m), "split") << m;
  config = "select: {use: menu/vendor}";
  EXPECT_EQ(chosen(1), "vendor");
}

TEST_F(Selection, ATuningRecordHoldsOnlyUnderItsConditionsUnlessItStatesNone) {
  const gemmdock_problem measured = dense_problem(8, 8, 8);
  core::TuningKey key = core::tuning_key("H100", 0, Accuracy::kFp32, measured);
  tuning.records[key] = {"menu/both", core::build_of(*registry.plugins().front()), 1};
  const auto choices = [&] {
    std::array<gemmdock_problem, 6> problems{};
    problems.fill(measured);
    problems[1].lda = 12, problems[1].alignment_b = 16;
    problems[2].ldb = 9;
    problems[3].alignment_c = 8;
    problems[4].beta_is_zero = 0;
    std::string names;
    for (const gemmdock_problem& problem : problems) {
      device.cpu_threads = &problem == &problems.back() ? 2 : 0;
      names += select(problem).chosen.variant->traits.name + std::string(" ");
    }
    return names;
  };
  EXPECT_EQ(choices(), "both both split split split split ");
  key.conditions.reset();
  tuning.records[key] = {"menu/vendor", "1", 1};
  EXPECT_EQ(choices(), "both both vendor vendor vendor vendor ");
}

TEST_F(Selection, APluginIsOfferedOnlyFullFp32Problems) {
  for (const auto field : {&gemmdock_problem::type, &gemmdock_problem::structure}) {
    gemmdock_problem problem = dense_problem(8, 8, 8);
    problem.*field = 1;
    EXPECT_EQ(select(problem).chosen.variant, nullptr);
    EXPECT_THAT(select(problem, Accuracy::kFp32, "menu/both").explanation, HasSubstr("takes only full FP32 products"));
    EXPECT_NE(core::key_of(problem), core::key_of(dense_problem(8, 8, 8)));
  }
}

TEST_F(Selection, ADropInIsServedOnlyWithAGain) {
  request.only_if_faster = true;
  EXPECT_EQ(chosen(8), "nothing");
  EXPECT_EQ(chosen(8, Accuracy::kTf32), "reduced");
  EXPECT_EQ(chosen(8, Accuracy::kFp32, "menu/both"), "both");
  EXPECT_EQ(chosen(8, Accuracy::kFp32, "menu/vendor"), "nothing");
}

TEST(Images, FollowCudasRulesOfCompatibility) {
  core::Plugin plugin;
  const auto add = [&](uint32_t kind, uint32_t capability, uint32_t exact) {
    plugin.images.push_back({0, kind, capability, exact, nullptr, 0});
  };
  add(GEMMDOCK_IMAGE_PTX, 80, 0);
  add(GEMMDOCK_IMAGE_PTX, 90, 1);
  add(GEMMDOCK_IMAGE_CUBIN, 80, 0);
  add(GEMMDOCK_IMAGE_CUBIN, 90, 1);
  const auto order = [&](uint32_t capability, bool prefer_ptx = false) {
    std::string names;
    for (const gemmdock_image& image : core::usable_images(plugin, capability, prefer_ptx))
      names += core::target_name(image) + ' ';
    return names;
  };
  EXPECT_EQ(order(75), "");
  EXPECT_EQ(order(89), "sm_80 compute_80 ");
  EXPECT_EQ(order(90), "sm_90a compute_90a compute_80 ");
  EXPECT_EQ(order(90, true), "compute_90a compute_80 sm_90a ");
  EXPECT_EQ(order(120), "compute_80 ");
}

core::TuningKey tuned(int64_t m) {
  return core::tuning_key("GPU \"0\"", 0, Accuracy::kStrict, dense_problem(m, 2, 3, true, false, 4));
}

std::string store(const std::filesystem::path& file, const core::TuningKey& key, const core::TuningRecord& record) {
  return core::TuningFile(file).add(key, record);
}

TEST(Tuning, AWriterKeepsWhatOthersAddedAndReplacesInPlace) {
  const ScratchFolder folder;
  const auto file = folder.path() / "tuning.json";
  core::TuningFile writer(file);
  writer.add(tuned(3), {"a/old", "1", 1});
  store(file, tuned(2), {"a/other", "1", 1});
  writer.add(tuned(1), {"a/b", "1", 1});
  writer.flush();
  writer.add(tuned(3), {"a/new", "1", 1});
  writer.flush();
  std::string variants;
  for (const auto& [key, record] : core::read_tuning(file).records) variants += record.variant + ' ';
  EXPECT_EQ(variants, "a/b a/other a/new ");
  EXPECT_THAT(core::read_file(file, UINT32_MAX), ::testing::Not(HasSubstr("a/old")));
}

TEST(Tuning, WritersAtOnceLoseNothing) {
  const ScratchFolder folder;
  const auto file = folder.path() / "new" / "tuning.json";
  std::vector<std::jthread> writers;
  writers.reserve(4);
  for (int64_t writer = 0; writer < 4; ++writer) {
    writers.emplace_back([&, writer] {
      for (int64_t i = 1; i <= 5; ++i) {
        EXPECT_EQ(store(file, tuned(5 * writer + i), {"a/b", "1.0", 2.5e-6}), "");
        EXPECT_EQ(core::read_tuning(file).warning, "");
      }
    });
  }
  writers.clear();
  const core::TuningTable table = core::read_tuning(file);
  ASSERT_EQ(table.records.size(), 20);
  const auto& [variant, version, seconds] = table.records.at(tuned(20));
  EXPECT_EQ(std::tuple(variant, version, seconds), std::tuple("a/b", "1.0", 2.5e-6));
}

TEST(Tuning, ADamagedFileIsReportedIgnoredAndKept) {
  const ScratchFolder folder;
  const auto file = folder.path() / "tuning.json";
  store(file, tuned(1), {"a/b", "1", 1});
  const std::string good = core::read_file(file, UINT32_MAX);
  const auto with = [&](const std::string& from, const char* to) {
    return std::string(good).replace(good.find(from), from.size(), to);
  };
  int copies = 0;
  for (const auto& [text, cause] :
       std::vector<std::pair<std::string, const char*>>{{"", "damaged"},
                                                        {good.substr(0, good.size() / 2), "damaged"},
                                                        {with("\"version\": 1", "\"version\": 2"), "has version 2"},
                                                        {with("\"m\": 1", "\"m\": -1"), "\"m\" is -1"},
                                                        {with("\"a/b\"", "7"), "\"variant\" is missing or invalid"},
                                                        {with("[", "[1, "), "not an object"},
                                                        {"[]", "\"format\""},
                                                        {std::string(100000, '['), "not a list of records"}}) {
    folder.write("tuning.json", text);
    const core::TuningTable table = core::read_tuning(file);
    EXPECT_TRUE(table.records.empty());
    EXPECT_THAT(table.warning, HasSubstr(cause));
    const std::string copy = fmt::format("{}.old{}", file.string(), ++copies);
    EXPECT_THAT(store(file, tuned(1), {"a/b", "1", 1}), HasSubstr("kept a copy as " + copy));
    EXPECT_EQ(core::read_file(copy, UINT32_MAX), text);
    EXPECT_EQ(core::read_file(file, UINT32_MAX), good);
  }
}

TEST(Tuning, AFailedWriteKeepsTheOldFileAndLeavesNoOther) {
  const ScratchFolder folder;
  const auto file = folder.path() / "tuning.json";
  store(file, tuned(1), {"a/b", "1", 1});
  rlimit usual{};
  getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit full_disk{std::filesystem::file_size(file), usual.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &full_disk);
  const Failure failure = failure_of([&] { store(file, tuned(2), {"a/b", "1", 1}); });
  setrlimit(RLIMIT_FSIZE, &usual);
  std::signal(SIGXFSZ, handler);
  EXPECT_THAT(failure, FailsWith(GEMMDOCK_SYSTEM_ERROR, "tuning.json: cannot write"));
  EXPECT_EQ(core::read_tuning(file).records.size(), 1);
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder.path()), {}), 2);  // With the lock.
}

}  // namespace
}  // namespace gemmdock::testing
