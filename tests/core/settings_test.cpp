#include "core/config/settings.hpp"

#include "core/support/text.hpp"
#include "tests/support/failure.hpp"
#include "tests/support/scratch_folder.hpp"

namespace gemmdock::testing {
namespace {

using core::Settings;

Settings settings_from(const std::string& text) { return core::make_settings(core::yaml::parse(text, "/etc/my.yaml")); }

std::string utf16(const std::string& text, bool big_endian) {
  std::string wide = big_endian ? "\xFE\xFF" : "\xFF\xFE";
  for (const char character : text) wide += big_endian ? std::string{'\0', character} : std::string{character, '\0'};
  return wide;
}

TEST(Settings, TheLibraryPassesOverTheProgramsKeysButNamesAMistypedOne) {
  const ScratchFolder folder;
  folder.write("good.yaml", "problems: [64]\ntiming: {mode: warm}\ncpu_threads: 3");
  folder.write("bad.yaml", "cpu_threads: 3\nproblem: [64]");
  EXPECT_EQ(core::load_settings(folder.path() / "good.yaml").cpu_threads, 3);
  EXPECT_THAT(failure_of([&] { core::load_settings(folder.path() / "bad.yaml"); }),
              FailsWith(GEMMDOCK_INVALID_CONFIG, R"(bad.yaml:2: unknown key "problem"; did you mean "problems"?)"));
}

TEST(Settings, FilesAsPeopleSaveThemMeanTheSame) {
  const std::string clean =
      "accuracy: strict\nselect:\n- when: {n: {max: 1000}, k: 4096, transa: N, transb: T}\n  use: skinny\n";
  for (
      const std::string& text : {
          clean,
          "\xEF\xBB\xBF" + clean,
          utf16(clean, false),
          utf16(clean, true),
          "---\n# A comment\n" + clean + "...\n",
          clean + "---\n",
          std::string("# Old Mac\raccuracy: strict\rselect:\r- when: {n: {max: 1000}, k: 4096, transa: N, transb: T}\r "
                      " use: skinny"),
          std::string("accuracy: STRICT\r\nselect:\r\n- when: {n: {max: 1e3}, k: 4_096, transa: n, transb: t}\r\n  "
                      "use: skinny\r\n"),
          std::string(
              R"({"accuracy": "strict", "select": {"when": {"n": {"max": "01000"}, "k": 4096.0, "transa": false, "transb": true}, "use": "skinny"}})"),
          std::string("data: [&a {k: 1, transa: N}, &b {transa: T, transb: T}]\naccuracy: strict\ndevice:\n"
                      "select: [{when: {k: 4096, <<: [*a, *b], n: {max: +1000}}, use: skinny}]"),
      }) {
    SCOPED_TRACE(core::quote(text));
    const Settings settings = settings_from(text);
    EXPECT_EQ(settings.accuracy, core::Accuracy::kStrict);
    ASSERT_EQ(settings.rules.size(), 1);
    const core::Rule& rule = settings.rules.front();
    EXPECT_EQ(std::tuple(rule.n.min, rule.n.max, rule.k.min, rule.k.max), std::tuple(0, 1000, 4096, 4096));
    EXPECT_EQ(std::tuple(rule.transpose_a, rule.transpose_b, rule.use), std::tuple(false, true, "skinny"));
  }
}

TEST(Settings, EveryKeyIsRead) {
  const Settings settings = settings_from(
      "device: cuda:1\nplugin: lib/mine.so/fast\nplugin_folders: [a, /b]\nworkspace_cap: 1.5 GiB\ncpu_threads: "
      "3\ntuning_file: ../t.json\n"
      "jit: {force: yes, log: true, line_info: on, debug_info: false, optimization_level: 0, max_registers: 64}");
  EXPECT_EQ(core::to_string(settings.device), "cuda:1");
  EXPECT_EQ(settings.plugin, "/etc/lib/mine.so/fast");
  EXPECT_THAT(settings.plugin_folders, ::testing::ElementsAre("/etc/a", "/b"));
  EXPECT_EQ(settings.workspace_cap, uint64_t{3} << 29U);
  EXPECT_EQ(settings.cpu_threads, 3);
  EXPECT_EQ(settings.tuning_file, "/t.json");
  EXPECT_EQ(settings.jit, (cuda::JitOptions{true, true, true, false, 0, 64}));
  EXPECT_FALSE(settings_from("").jit.wants_ptx());
}

TEST(Settings, ABadConfigGivesFileLineAndCause) {
  std::string bomb = "a0: &a0 [x, x, x, x, x, x, x, x, x, x]\n";
  std::string chain = "a0: &a0 [x]\n";
  for (int i = 1; i < 100; ++i) {
    if (i < 10)
      bomb +=
          fmt::format("a{0}: &a{0} [*a{1}, *a{1}, *a{1}, *a{1}, *a{1}, *a{1}, *a{1}, *a{1}, *a{1}, *a{1}]\n", i, i - 1);
    chain += fmt::format("a{0}: &a{0} [*a{1}]\n", i, i - 1);
  }
  const std::vector<std::pair<std::string, const char*>> cases{
      {"\nacuracy: fp32",
       R"(/etc/my.yaml:2: unknown key "acuracy"; did you mean "accuracy"? Valid: device, accuracy, )"},
      {"select:\n- when:\n    tranas: T\n  use: x", R"(:3: unknown key "tranas"; did you mean "transa"?)"},
      {"accuracy: fp16", R"(:1: unknown accuracy "fp16")"},
      {"device: cuda:-1", ":1: unknown device"},
      {"device: [cpu]", ":1: device must be text, but is a list"},
      {"device: cpu\ndevice: cpu", R"(:2: duplicate key "device", first on line 1)"},
      {"select: [{when: {}}]", R"(:1: missing key "use")"},
      {"select:\n- use:\n\n\ndevice: cpu", ":2: use must be text, but is empty"},
      {"select: {when: {m: 1.5}, use: x}", R"(m must be a whole number of at least 0, but is "1.5")"},
      {"select: {when: {m: 1e30}, use: x}", "m must be a whole number"},
      {"select: {when: {m: {min: 8, max: 4}}, use: x}", "max must be a whole number of at least 8"},
      {"select: {when: {m: {multiple_of: 0}}, use: x}", "multiple_of must be a whole number of at least 1"},
      {"select: {when: {transa: maybe}, use: x}", "transa must be N or T"},
      {"workspace_cap: 1,5GB", "workspace_cap must be a size such as 512MiB"},
      {"jit: {optimization_level: 5}", "from 0 to 4"},
      {"jit: {<<: 3}", "merges only maps"},
      {"just text", ":1: the file must be a map"},
      {"device: cpu\n  accuracy: [", ":2: invalid YAML"},
      {"device: cpu\n---\ndevice: auto", ":3: a second document"},
      {",", ":1: "},
      {"a: &a [*a]", "refers to the value that contains it"},
      {"jit:\n  log: true\n\tforce: true", "indented with a tab"},
      {"device: cpu\naccuracy:\xC2\xA0strict\nplugin: x", "no-break space"},
      {"a: *nowhere", "invalid YAML"},
      {bomb, "past the limit of 1000000 values"},
      {chain, "limit of 64 levels"},
      {std::string(100, '[') + std::string(100, ']'), "limit of 64 levels"},
      {std::string(1000000, '['), "limit of 64 levels"},
  };
  for (const auto& test : cases) {
    EXPECT_THAT(failure_of([&] { settings_from(test.first); }), FailsWith(GEMMDOCK_INVALID_CONFIG, test.second));
  }
}

TEST(Settings, AFileThatCannotBeReadSaysWhy) {
  const ScratchFolder folder;
  const auto failure = [](const std::filesystem::path& file) { return failure_of([&] { core::load_settings(file); }); };
  EXPECT_THAT(failure(folder.path() / "none.yaml"),
              FailsWith(GEMMDOCK_INVALID_CONFIG, "none.yaml: cannot open: No such file"));
  EXPECT_THAT(failure(folder.path()), FailsWith(GEMMDOCK_INVALID_CONFIG, "Is a directory"));
  EXPECT_THAT(failure(folder.write("big.yaml", std::string((1 << 20) + 1, '#'))),
              FailsWith(GEMMDOCK_INVALID_CONFIG, "limit of 1 MiB"));
}

TEST(Settings, TheEnvironmentOverridesTheConfig) {
  const ScratchFolder folder;
  const std::map<std::string, std::string> variables{
      {"GEMMDOCK_CONFIG",
       folder.write("c.yaml", "device: cuda\naccuracy: tf32\nplugin_folders: /config\ncpu_threads: 5")},
      {"GEMMDOCK_DEVICE", "cpu"},
      {"GEMMDOCK_ACCURACY", ""},
      {"GEMMDOCK_PLUGIN_PATH", ":/first::/second:"},
      {"GEMMDOCK_WORKSPACE_CAP", "0"},
      {"GEMMDOCK_TUNING_FILE", "none"}};
  for (const auto& [name, value] : variables) setenv(name.c_str(), value.c_str(), 1);
  const Settings settings = core::load_settings();
  EXPECT_EQ(core::to_string(settings.device), "cpu");
  EXPECT_EQ(settings.accuracy, core::Accuracy::kTf32);
  EXPECT_THAT(settings.plugin_folders,
              ::testing::ElementsAre("/first", "/second", "/config"));  // Never the working folder.
  EXPECT_EQ(settings.workspace_cap, 0);
  EXPECT_EQ(settings.tuning_file, "");
  setenv("GEMMDOCK_DEVICE", "gpu", 1);
  EXPECT_THAT(failure_of([] { core::load_settings(); }),
              FailsWith(GEMMDOCK_INVALID_CONFIG, R"(GEMMDOCK_DEVICE: unknown device "gpu")"));
  for (const auto& [name, value] : variables) unsetenv(name.c_str());
}

TEST(Text, NumbersAndSizes) {
  EXPECT_EQ(core::parse_integer(" 9223372036854775807 "), INT64_MAX);
  EXPECT_EQ(core::parse_bytes("2g"), uint64_t{2} << 30U);
  EXPECT_EQ(core::parse_bytes("2 GB"), 2'000'000'000);
  EXPECT_EQ(core::parse_number("-.Inf"), -INFINITY);
  for (const char* text : {"", "+", "+-1", "_1", "1__0", "1_", "0x10", "1 2", "9223372036854775808", "nan", "1e999"}) {
    EXPECT_EQ(core::parse_integer(text), std::nullopt) << text;
  }
  for (const char* text : {"", "GiB", "-1", "1 GiBs", "1 bit", "1e30", "inf"})
    EXPECT_EQ(core::parse_bytes(text), std::nullopt) << text;
  EXPECT_EQ(core::quote("a\x1b[2J"), R"("a\x1b[2J")");
  EXPECT_EQ(core::format_bytes(UINT64_MAX), "16 EiB");
}

}  // namespace
}  // namespace gemmdock::testing
