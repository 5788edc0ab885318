// The host's GPU path on the fake driver: failures, limits on memory, and what a warm call may do.
#include <elf.h>
#include <gmock/gmock.h>

#include <deque>

#include "core/cuda/context.hpp"
#include "core/cuda/memory.hpp"
#include "core/cuda/stream.hpp"
#include "core/execute/engine.hpp"
#include "core/support/error.hpp"
#include "tests/core/execute/fixture.hpp"
#include "tests/support/allocations.hpp"
#include "tests/support/failure.hpp"
#include "tests/support/scripted_plugin.hpp"

namespace gemmdock::testing {
namespace {

using core::Engine;
using ::testing::HasSubstr;

// A first call, growth, a take-over by another stream, and a scaling; or the first two, captured.
class Scenario {
 public:
  explicit Scenario(bool captures) : captures_(captures) {
    const cuda::ContextScope context;
    streams_.resize(2);
    for (const auto& [k, stream] : {std::pair{8, 0}, {100, 0}, {100, 1}})
      products_.emplace_back(k, streams_[stream].get());
    scale_.call.alpha = 0;
  }

  // Returns how many calls failed. Each failure must keep the API's promise, and the same call must then work.
  int run(Engine& engine) {
    int failures = 0;
    for (Product& product : products_) {
      const auto multiply = [&] { engine.multiply(product.call); };
      const auto attempt = [&] {
        return failure_of(
            [&] { captures_ ? static_cast<void>(cuda::Graph(streams_[0].get(), multiply)) : multiply(); });
      };
      if (const Failure failure = attempt(); failure.status != GEMMDOCK_SUCCESS) {
        ++failures;
        if (failure.status != GEMMDOCK_EXECUTION_FAILED && !product.is_untouched()) ADD_FAILURE() << failure.message;
        if (attempt().status != GEMMDOCK_SUCCESS) ADD_FAILURE() << "no recovery from: " << failure.message;
      }
      const NoAllocationFailures checking;
      EXPECT_TRUE(product.is_right());
      product.restore();
    }
    return failures + (failure_of([&] { engine.multiply(scale_.call); }).status != GEMMDOCK_SUCCESS ? 1 : 0);
  }

 private:
  bool captures_;
  std::vector<cuda::Stream> streams_;
  std::deque<Product> products_;
  Product scale_;
};

TEST_F(FakeDriver, EachDriverCallMayFail) {
  for (const bool captures : {false, true}) {
    Scenario scenario(captures);
    int errors = 0;
    for (int64_t successes = 0;; ++successes) {
      const int64_t before = fake::live_objects();
      const char* failed = nullptr;
      {
        Engine engine(emulated(3 * kMiB));
        fake::fail_after(successes);
        errors += scenario.run(engine);
        failed = fake::failed_function();
        fake::fail_after(-1);
      }
      const int64_t left = fake::live_objects() - before;
      kept_modules += left;
      ASSERT_LE(left, captures ? 2 : 0) << successes << ' ' << failed;
      ASSERT_EQ(fake::device_bytes(), 0) << successes << ' ' << failed;
      if (failed == nullptr) break;
    }
    EXPECT_GT(errors, 60);
  }
}

TEST_F(FakeDriver, EachAllocationMayFail) {
  Scenario scenario(false);
  Engine warm_up(emulated(3 * kMiB));
  scenario.run(warm_up);  // The fake driver's own tables.
  int errors = 0;
  for (int64_t successes = 0;; ++successes) {
    Engine engine(emulated(3 * kMiB));
    fail_allocation_after(successes);
    errors += scenario.run(engine);
    if (!stop_failing_allocations()) break;
  }
  EXPECT_GT(errors, 20);
}

TEST_F(FakeDriver, AWarmCallNeitherAllocatesNorSelectsNorEncodesNorWaits) {
  const cuda::ContextScope context;
  Engine engine(emulated());
  Product large(100);
  Product named(8);
  named.call.plugin = "emulated/hungry";
  const auto calls = [&] {
    engine.multiply(large.call);
    engine.multiply(named.call);
  };
  const auto slow_calls = [] {
    int64_t count = 0;
    for (const char* function :
         {"cuTensorMapEncodeTiled", "cuMemGetInfo_v2", "cuMemPoolTrimTo", "cuModuleGetFunction", "cuDeviceGetAttribute",
          "cuStreamSynchronize", "cuCtxSynchronize", "cuEventSynchronize", "cuCtxPushCurrent_v2"}) {
      count += fake::calls_of(function);
    }
    return count;
  };
  calls();
  const int64_t slow_before = slow_calls();
  const int64_t launches = fake::calls_of("cuLaunchKernelEx");
  const int64_t allocations = allocation_count();
  calls();
  EXPECT_EQ(allocation_count(), allocations);
  EXPECT_EQ(slow_calls(), slow_before);
  EXPECT_EQ(fake::calls_of("cuLaunchKernelEx"), launches + 2);
}

TEST_F(FakeDriver, ADeviceResetLeavesNoStaleHandleAndNoMemory) {
  Engine engine(emulated());
  Product product;
  for (int round = 0; round < 3; ++round) {
    engine.multiply(product.call);
    EXPECT_EQ(fake::device_bytes() / kMiB, 1);
    fake::reset_device();
  }
}

TEST_F(FakeDriver, PointersDecideTheDevice) {
  const auto memory_on = [](int gpu) {
    const cuda::ContextScope context(gpu);
    cuda::DeviceMemory memory(1024);
    std::fill_n(memory.data(), 256, 1.0F);
    return memory;
  };
  const std::array memory{memory_on(0), memory_on(1)};
  const cuda::ContextScope context(0);
  Product product(4);
  gemmdock_call call = product.call;
  call.memory = GEMMDOCK_MEMORY_DETECT;
  call.a = call.b = memory[1].data();
  call.c = memory[1].data() + 64;
  const auto run_with = [&](const char* device) {
    core::Settings settings = emulated();
    settings.device = core::parse_device(device);
    return Engine(settings).multiply(call).gpu;
  };
  const auto refusal = [&](const char* device) { return failure_of([&] { run_with(device); }); };

  EXPECT_EQ(run_with("auto"), 1);
  EXPECT_EQ(run_with("cuda:1"), 1);
  EXPECT_EQ(cuda::ContextScope().gpu(), 0);
  EXPECT_THAT(refusal("cuda:0"), FailsWith(GEMMDOCK_INVALID_ARGUMENT, "c is on cuda:1, but the call runs on cuda:0"));
  EXPECT_THAT(refusal("cpu"), FailsWith(GEMMDOCK_INVALID_ARGUMENT, "c is in GPU memory, but the device is cpu"));
  call.b = memory[0].data();
  EXPECT_THAT(refusal("auto"), FailsWith(GEMMDOCK_INVALID_ARGUMENT, "b is on cuda:0, but the call runs on cuda:1"));
  call.b = product.b.data();
  EXPECT_THAT(refusal("auto"), FailsWith(GEMMDOCK_INVALID_ARGUMENT, "b is in host memory"));
  call.memory = GEMMDOCK_MEMORY_DEVICE;
  EXPECT_THAT(refusal("cuda:2"), FailsWith(GEMMDOCK_NO_DEVICE, "there is no cuda:2: the driver reports 2 GPUs"));
}

TEST_F(FakeDriver, DeviceCodeThatCannotLoadIsAnErrorOnlyWhenNamed) {
  const std::filesystem::path too_new = build_root() / "tests" / "host_mocks" / "future_ptx.so";
  core::Settings settings = emulated();
  settings.rules.emplace_back().use = too_new;
  Engine engine(settings);
  Product product;
  EXPECT_EQ(engine.multiply(product.call).variant->name, "emulated/hungry");
  EXPECT_THAT(engine.notes(), ::testing::ElementsAre(HasSubstr("plugin future_ptx")));
  product.call.plugin = too_new.c_str();
  EXPECT_THAT(failure_of([&] { engine.multiply(product.call); }),
              FailsWith(GEMMDOCK_PLUGIN_ERROR, "JIT log:\nUnsupported .version 99.0"));
}

constexpr gemmdock_image image_of(uint32_t kind, uint32_t capability) {
  return {sizeof(gemmdock_image), kind, capability, 0, "image", 5};
}

Failure run_script(const std::vector<gemmdock_image>& images, const gemmdock_call& call) {
  gemmdock_plugin descriptor = Scripted::describe();
  descriptor.images = images.data();
  descriptor.image_count = images.size();
  Engine engine(emulated());
  return failure_of([&] { engine.multiply(call, engine.registry().add(descriptor, "memory")); });
}

TEST_F(FakeDriver, OnlyCodeThatCanWaitIsLaunchedEarly) {
  Scripted::script = [](plugin::Recorder& recorder) { recorder.launch({.kernel = "any", .dependent = true}); };
  const Product product;
  for (const uint32_t source : {80, 90}) {
    const int64_t before = fake::dependent_launches();
    EXPECT_EQ(
        run_script({image_of(GEMMDOCK_IMAGE_PTX, source), image_of(GEMMDOCK_IMAGE_CUBIN, 90)}, product.call).message,
        "");
    EXPECT_EQ(fake::dependent_launches() - before, source == 90 ? 1 : 0);
  }
}

TEST_F(FakeDriver, ADriverGetsNoCubinOfALaterCuda) {
  Scripted::script = [](plugin::Recorder& recorder) { recorder.launch({.kernel = "any"}); };
  // The formats and flags that ptxas writes for sm_90a and sm_100.
  const auto header_of = [](unsigned char format, uint32_t flags) {
    Elf64_Ehdr header{};
    std::memcpy(header.e_ident, ELFMAG, SELFMAG);
    header.e_ident[EI_ABIVERSION] = format;
    header.e_flags = flags;
    return header;
  };
  const Elf64_Ehdr of_12 = header_of(7, 0x5A0D5A), of_13 = header_of(8, 0x6005A04), blackwell = header_of(8, 0x6006402);
  const Product product;
  const auto load = [&](const char* driver, std::initializer_list<const Elf64_Ehdr*> cubins) {
    std::vector<gemmdock_image> images;
    for (const Elf64_Ehdr* cubin : cubins)
      images.push_back({sizeof(gemmdock_image), GEMMDOCK_IMAGE_CUBIN, 90, 1, cubin, 64});
    setenv("FAKE_CUDA_DRIVER_VERSION", driver, 1);
    Failure failure = run_script(images, product.call);
    unsetenv("FAKE_CUDA_DRIVER_VERSION");
    return failure;
  };
  EXPECT_EQ(load("13000", {&of_13}).message, "");
  EXPECT_EQ(load("12040", {&of_13, &of_12}).message, "");
  EXPECT_EQ(load("12080", {&blackwell}).message, "");
  EXPECT_THAT(load("12090", {&of_13}),
              FailsWith(GEMMDOCK_PLUGIN_ERROR, "needs CUDA 13.0 (driver 580), but the driver supports CUDA 12.9"));
}

TEST_F(FakeDriver, ALaunchThatItsKernelCannotTakeStopsTheStepsBeforeIt) {
  const Product product;
  const auto refusal = [&](const plugin::Launch& launch, const auto&... arguments) {
    Scripted::script = [&](plugin::Recorder& recorder) {
      recorder.fill(product.call.c, 0, 1);
      recorder.launch(launch, arguments...);
    };
    return run_script({image_of(GEMMDOCK_IMAGE_PTX, 80)}, product.call);
  };
  EXPECT_THAT(refusal({"missing"}),
              FailsWith(GEMMDOCK_PLUGIN_ERROR, R"(scripted/one: the device code has no kernel named "missing")"));
  EXPECT_THAT(refusal({"any", {}, {1024}}), FailsWith(GEMMDOCK_PLUGIN_ERROR, "launch bounds allow 512"));
  EXPECT_THAT(refusal({"typed"}, 1.0), FailsWith(GEMMDOCK_PLUGIN_ERROR, "typed takes 2 arguments, but is given 1"));
  EXPECT_THAT(refusal({"typed"}, 1.0, 1.0),
              FailsWith(GEMMDOCK_PLUGIN_ERROR, "argument 2 of typed takes 4 bytes, but is given 8"));
  EXPECT_TRUE(product.is_untouched());
  EXPECT_EQ(refusal({"typed"}, 1.0, 1.0F).message, "");
}

TEST_F(FakeDriver, DevicesHaveTheirPeakRates) {
  const std::vector<core::Device> devices = core::list_devices({});
  ASSERT_EQ(devices.size(), 3);
  const gemmdock_device& h100 = devices[2].traits;
  EXPECT_EQ(core::to_string(devices[2].id), "cuda:1");
  EXPECT_EQ(h100.compute_capability, 90);
  EXPECT_EQ(h100.shared_bytes_per_block, 227 * 1024);
  EXPECT_EQ(h100.workspace_cap, 4096 * kMiB);
  EXPECT_NEAR(h100.fp32_flops, 66.9e12, 0.1e12);
  EXPECT_NEAR(h100.fp16_tensor_flops, 1070e12, 1e12);
  EXPECT_NEAR(h100.memory_bytes_per_second, 3.35e12, 0.01e12);
}

}  // namespace
}  // namespace gemmdock::testing
