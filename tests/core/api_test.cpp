// The public API on the CPU backend.
#include <dlfcn.h>
#include <gmock/gmock.h>

#include <array>
#include <cmath>
#include <functional>
#include <gemmdock/gemmdock.hpp>
#include <set>
#include <thread>

#include "tests/support/exact_product.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/scratch_folder.hpp"

namespace gemmdock::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

Handle cpu_handle(const char* plugin = "openblas") {
  gemmdock_options options{};
  options.device = "cpu";
  options.plugin = plugin;
  return Handle(options);
}

TEST(Api, EveryFormOfTheCallIsExact) {
  const Handle handle = cpu_handle();
  for (const int64_t k : {0, 1, 35}) {
    for (const Recipe& recipe : recipes_for(19, 7, k)) {
      ExactProduct product(recipe);
      const gemmdock_report report = handle.multiply(product.call_on_host());
      EXPECT_EQ(product.mismatch(product.c.data()), "") << to_string(recipe);
      EXPECT_STREQ(report.variant, k > 0 && recipe.alpha != 0 ? "openblas/sgemm" : "");
      EXPECT_EQ(report.device, -1);
    }
  }
}

TEST(Api, ArraysOfPointersReplaceTheStrides) {
  ExactProduct product({.m = 5, .n = 4, .k = 3, .batch = 2, .layout = GEMMDOCK_ROW_MAJOR, .beta = 2, .bias = true});
  gemmdock_call call = product.call_on_host();
  const std::array a{call.a, call.a + call.stride_a};
  const std::array b{call.b, call.b + call.stride_b};
  const std::array c{call.c, call.c + call.stride_c};
  call.a = call.b = call.c = nullptr;
  call.stride_a = call.stride_b = call.stride_c = 0;
  call.a_array = a.data();
  call.b_array = b.data();
  call.c_array = c.data();
  cpu_handle().multiply(call);
  EXPECT_EQ(product.mismatch(product.c.data()), "");
}

TEST(Api, EmptyDimensionsReadNoOperand) {
  std::vector<float> c(9, 5);
  EXPECT_EQ(
      gemmdock_sgemm(nullptr, GEMMDOCK_COLUMN_MAJOR, 0, 0, 3, 3, 0, 1, nullptr, 3, nullptr, 1, 2, c.data(), 3, nullptr),
      GEMMDOCK_SUCCESS);
  EXPECT_THAT(c, ::testing::Each(10));
  EXPECT_EQ(
      gemmdock_sgemm(nullptr, GEMMDOCK_ROW_MAJOR, 0, 0, 0, 3, 3, 1, nullptr, 3, nullptr, 3, 2, nullptr, 3, nullptr),
      GEMMDOCK_SUCCESS);
}

TEST(Api, ABatchOfNoneIsEmptyOnlyWithAStride) {
  ExactProduct product({});
  gemmdock_call call = product.call_on_host();
  call.batch = 0;
  Handle().multiply(call);
  EXPECT_TRUE(std::isnan(product.c.front()));
  call.stride_c = 0;
  Handle().multiply(call);
  EXPECT_EQ(product.mismatch(product.c.data()), "");
}

TEST(Api, ABadArgumentIsNamedAndLeavesCAlone) {
  using Call = gemmdock_call;
  const std::vector<std::pair<std::function<void(Call&)>, const char*>> cases{
      {[](Call& call) { call.size = 8; }, "call->size is 8"},
      {[](Call& call) { call.layout = 101; }, "layout is 101"},
      {[](Call& call) { call.transpose_a = 'T'; }, "transpose_a is 84"},
      {[](Call& call) { call.transpose_b = -1; }, "transpose_b is -1"},
      {[](Call& call) { call.m = -1; }, "m is -1"},
      {[](Call& call) { call.n = -2; }, "n is -2"},
      {[](Call& call) { call.k = INT64_MIN; }, "k is -9223372036854775808"},
      {[](Call& call) { call.batch = -1; }, "batch is -1"},
      {[](Call& call) { call.lda = 3; }, "lda is 3, but must be at least 4"},
      {[](Call& call) { call.transpose_b = GEMMDOCK_TRANSPOSE; }, "ldb is 2, but must be at least 3"},
      {[](Call& call) { call.layout = GEMMDOCK_ROW_MAJOR; }, "ldb is 2, but must be at least 3"},
      {[](Call& call) { call.m = call.ldc = 0; }, "ldc is 0, but must be at least 1"},
      {[](Call& call) { call.lda = INT64_MAX; }, "a is too large to address"},
      {[](Call& call) { call.n = INT64_MAX; }, "c is too large to address"},
      {[](Call& call) { call.stride_b = INT64_MIN; }, "b is too large to address"},
      {[](Call& call) { call.batch = INT64_MAX; }, "too large to address"},
      {[](Call& call) { call.stride_c = 0; }, "stride_c is 0, which makes matrices of the batch overlap"},
      {[](Call& call) { call.stride_c = -11; }, "stride_c is -11"},
      {[](Call& call) { call.a = nullptr; }, "a is null"},
      {[](Call& call) { call.b = nullptr; }, "b is null"},
      {[](Call& call) { call.c = nullptr; }, "c is null"},
      {[](Call& call) { call.b = reinterpret_cast<const float*>(reinterpret_cast<const char*>(call.b) + 2); },
       "b is not aligned"},
      {[](Call& call) { call.a = call.c; }, "c is the same matrix as a"},
      {[](Call& call) { call.device_alpha = call.a; }, "device_beta is null"},
      {[](Call& call) { call.device_alpha = call.device_beta = call.a; }, "need the matrices in GPU memory"},
      {[](Call& call) { call.a_array = &call.a; }, "c_array is null"},
      {[](Call& call) { call.memory = GEMMDOCK_MEMORY_DEVICE; }, "but the device is cpu"},
      {[](Call& call) { call.accuracy = 3; }, "accuracy is 3"},
      {[](Call& call) { call.activation = 4; }, "activation is 4"},
      {[](Call& call) { call.flags = 64; }, "flags is 0x40"},
      {[](Call& call) { call.plugin = "opneblas"; },
       R"(unknown plugin "opneblas"; did you mean "openblas"? Valid: auto, )"},
      {[](Call& call) { call.plugin = "openblas/fast"; }, "Valid: openblas/sgemm"},
  };
  const Handle handle = cpu_handle();
  ExactProduct product({.m = 4, .n = 3, .k = 2, .batch = 2, .beta = 2});
  product.c.pop_back();
  const std::vector<float> before = product.c;
  for (const auto& [spoil, message] : cases) {
    Call call = product.call_on_host();
    spoil(call);
    EXPECT_EQ(gemmdock_sgemm_ex(handle.get(), &call), GEMMDOCK_INVALID_ARGUMENT) << message;
    EXPECT_THAT(gemmdock_last_error(), HasSubstr(message));
    EXPECT_EQ(product.c, before) << message;
  }
  EXPECT_EQ(gemmdock_sgemm_ex(handle.get(), nullptr), GEMMDOCK_INVALID_ARGUMENT);
  EXPECT_EQ(gemmdock_create(nullptr, nullptr), GEMMDOCK_INVALID_ARGUMENT);
}

TEST(Api, BatchesMayInterleaveExactlyWhenNoElementIsShared) {
  const Handle handle = cpu_handle();
  ExactProduct product({.m = 2, .n = 3, .k = 1, .batch = 3});
  gemmdock_call call = product.call_on_host();
  call.flags = GEMMDOCK_CALL_DRY_RUN;
  for (call.ldc = 2; call.ldc < 9; ++call.ldc) {
    for (call.stride_c = 0; call.stride_c < 20; ++call.stride_c) {
      std::set<int64_t> elements;
      for (int i = 0; i < 18; ++i) elements.insert(i % 2 + i / 2 % 3 * call.ldc + i / 6 * call.stride_c);
      EXPECT_EQ(gemmdock_sgemm_ex(handle.get(), &call) == GEMMDOCK_SUCCESS, elements.size() == 18)
          << call.ldc << ' ' << call.stride_c;
    }
  }
  EXPECT_TRUE(std::isnan(product.c.front()));
}

TEST(Api, ANewerCallerIsServedUnlessItAsksForSomethingNew) {
  ExactProduct product({});
  struct {
    gemmdock_call call;
    uint64_t later_field;
  } newer{product.call_on_host(), 0};
  newer.call.size = sizeof(newer);
  EXPECT_EQ(gemmdock_sgemm_ex(nullptr, &newer.call), GEMMDOCK_SUCCESS);
  newer.later_field = 1;
  EXPECT_EQ(gemmdock_sgemm_ex(nullptr, &newer.call), GEMMDOCK_NOT_SUPPORTED);
}

TEST(Api, AFailureHalfWayIsReportedAndBetaIsNotAppliedAgain) {
  const std::string path = build_root() / "tests" / "host_mocks" / "cpu_failure.so";
  const std::vector<float> ones(4, 1);
  std::vector<float> c(4, 3);
  try {
    cpu_handle(path.c_str())
        .multiply(row_major(ones.data(), 2, 2), row_major(ones.data(), 2, 2), row_major(c.data(), 2, 2), 1, 2);
    ADD_FAILURE();
  } catch (const Error& error) {
    EXPECT_EQ(error.status(), GEMMDOCK_EXECUTION_FAILED);
    EXPECT_THAT(error.what(), AllOf(HasSubstr("cpu_failure/half_way"), HasSubstr("gave up on purpose")));
  }
  EXPECT_THAT(c, ElementsAre(7, 7, 3, 3));
}

TEST(Api, OptionsOverrideTheEnvironmentWhichOverridesTheConfig) {
  const ScratchFolder folder;
  const std::string config = folder.write("config.yaml", "device: cpu\nplugin: from_config\n");
  gemmdock_options options{};
  options.size = sizeof(options);
  options.config = config.c_str();
  gemmdock_handle handle = nullptr;
  EXPECT_EQ(gemmdock_create(&options, &handle), GEMMDOCK_INVALID_CONFIG);
  EXPECT_THAT(gemmdock_last_error(), HasSubstr(R"(config.yaml:2: unknown plugin "from_config")"));
  setenv("GEMMDOCK_PLUGIN", "from_environment", 1);
  EXPECT_EQ(gemmdock_create(&options, &handle), GEMMDOCK_INVALID_CONFIG);
  EXPECT_THAT(gemmdock_last_error(), HasSubstr(R"(GEMMDOCK_PLUGIN: unknown plugin "from_environment")"));
  options.plugin = "openblas";
  EXPECT_NO_THROW(Handle{options});
  unsetenv("GEMMDOCK_PLUGIN");
}

TEST(Api, APluginDroppedIntoAFolderIsListedAndStrayFilesAreNoted) {
  const ScratchFolder folder;
  std::filesystem::copy_file(build_root() / "tests" / "host_mocks" / "cpu_failure.so", folder.path() / "renamed.so");
  folder.write("notes.txt", "text");
  gemmdock_options options{};
  options.plugin_path = folder.path().c_str();
  const Handle handle(options);
  const gemmdock_variant_info first = handle.variants().at(0);
  EXPECT_STREQ(first.name, "cpu_failure/half_way");
  EXPECT_STREQ(first.backend, "cpu");
  EXPECT_EQ(first.path, folder.path() / "renamed.so");
  EXPECT_THAT(handle.notes(), HasSubstr("notes.txt: not a plugin"));
}

TEST(Api, ThreadsShareAHandleButNotTheirErrors) {
  const Handle handle = cpu_handle("auto");
  std::vector<std::jthread> threads;
  for (int t = 1; t <= 8; ++t) {
    threads.emplace_back([&, t] {
      for (int size = 1; size < 700; ++size) {  // More shapes than the cache of selections holds.
        ExactProduct product({.m = size % 9 + 1, .n = size / 9 % 9 + 1, .k = size / 81 + t});
        gemmdock_call call = product.call_on_host();
        handle.multiply(call);
        ASSERT_EQ(product.mismatch(product.c.data()), "");
        call.m = -t;
        gemmdock_sgemm_ex(handle.get(), &call);
        ASSERT_THAT(gemmdock_last_error(), HasSubstr("m is -" + std::to_string(t)));
      }
    });
  }
}

TEST(Api, TheWrapperMixesLayoutsAndChecksShapes) {
  const std::array<float, 6> values{1, 2, 3, 4, 5, 6};
  std::array<float, 4> c{};
  const auto a = row_major(values.data(), 2, 3);
  multiply(a, a.transposed(), column_major(c.data(), 2, 2));
  EXPECT_THAT(c, ElementsAre(14, 32, 32, 77));
  EXPECT_THAT([&] { multiply(a, a, column_major(c.data(), 2, 2)); },
              ::testing::ThrowsMessage<Error>(HasSubstr("a is 2x3, b is 2x3")));
  EXPECT_EQ(dlopen("libcublas.so.13", RTLD_NOW | RTLD_NOLOAD), nullptr);
  EXPECT_STREQ(gemmdock_status_string(GEMMDOCK_EXECUTION_FAILED), "execution failed");
  EXPECT_STREQ(gemmdock_status_string(-1), "unknown status");
}

}  // namespace
}  // namespace gemmdock::testing
