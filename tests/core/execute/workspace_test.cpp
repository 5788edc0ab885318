// Whose the GPU's memory is: the program's, the streams' or the graphs'.
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <deque>
#include <gemmdock/plugin.hpp>
#include <set>
#include <thread>

#include "core/cuda/context.hpp"
#include "core/cuda/memory.hpp"
#include "core/cuda/stream.hpp"
#include "core/support/waiting.hpp"
#include "tests/core/execute/fixture.hpp"
#include "tests/support/allocations.hpp"
#include "tests/support/failure.hpp"

namespace gemmdock::testing {
namespace {

// emulated/hungry takes this much.
Product product_needing(int64_t mebibytes, void* stream = nullptr) { return Product(64 * mebibytes, stream); }

std::string variant_of(core::Engine& engine, const Product& product) {
  return engine.multiply(product.call).variant->name;
}

class Workspace : public FakeDriver {
 protected:
  void TearDown() override {
    stream_.reset();
    context_.reset();
    FakeDriver::TearDown();
  }

  cuda::StreamHandle stream() {
    if (!stream_) context_.emplace(), stream_.emplace();
    return stream_->get();
  }

 private:
  std::optional<cuda::ContextScope> context_;
  std::optional<cuda::Stream> stream_;
};

TEST_F(Workspace, WithoutMemoryOnlyTheAutomaticChoiceFallsBack) {
  core::Engine engine(emulated());
  Product product(640);
  fake::limit_device_bytes(4 * kMiB);
  EXPECT_EQ(engine.multiply(product.call).variant->name, "emulated/lean");
  EXPECT_TRUE(product.is_right());

  product.restore();
  product.call.plugin = "emulated/hungry";
  EXPECT_THAT(failure_of([&] { engine.multiply(product.call); }),
              FailsWith(GEMMDOCK_OUT_OF_MEMORY, "emulated/hungry: cannot allocate 10 MiB of GPU workspace"));
  EXPECT_TRUE(product.is_untouched());

  fake::limit_device_bytes(UINT64_MAX);
  product.call.plugin = nullptr;
  EXPECT_EQ(engine.multiply(product.call).variant->name, "emulated/hungry");
}

TEST_F(Workspace, ThreadsAndShortLivedStreamsStayWithinTheCap) {
  for (const uint64_t cap : {5 * kMiB, 1000 * kMiB}) {
    core::Engine engine(emulated(cap));
    fake::peak_device_bytes();
    std::vector<std::jthread> threads;
    threads.reserve(8);
    for (int t = 0; t < 8; ++t) {
      threads.emplace_back([&, t] {
        const cuda::ContextScope context;
        for (int round = 0; round < 100; ++round) {
          const cuda::Stream stream;
          Product product(14 + (t * 31 + round * 7) % 100, round % 3 == 0 ? nullptr : stream.get());
          engine.multiply(product.call);
          EXPECT_TRUE(product.is_right());
        }
      });
    }
    threads.clear();
    EXPECT_LE(fake::peak_device_bytes(), std::min(cap, 128 * (2 * kMiB)) + 128 * 1024);
  }
}

TEST_F(Workspace, YieldsToTheProgramAndIsNotTakenBackFromAFullGpu) {
  core::Engine engine(emulated());
  const Product product = product_needing(30, stream());
  fake::limit_device_bytes(1024 * kMiB);
  EXPECT_EQ(variant_of(engine, product), "emulated/hungry");
  cuda::driver().synchronize_stream(stream());
  { const cuda::DeviceMemory all(1024 * kMiB); }
  const cuda::DeviceMemory nearly_all(960 * kMiB);
  EXPECT_EQ(variant_of(engine, product), "emulated/lean");
  EXPECT_EQ(fake::device_bytes(), 960 * kMiB);
}

TEST_F(Workspace, ShrinksAsTheProgramGrows) {
  core::Engine engine(emulated());
  const Product large = product_needing(200, stream());
  const Product small = product_needing(20, stream());
  fake::limit_device_bytes(8192 * kMiB);
  EXPECT_EQ(variant_of(engine, large), "emulated/hungry");
  const cuda::DeviceMemory program(7168 * kMiB);
  for (int call = 0; call < 30; ++call) EXPECT_EQ(variant_of(engine, small), "emulated/hungry");
  EXPECT_LE(fake::device_bytes() / kMiB, 7168 + 32);
  EXPECT_EQ(variant_of(engine, large), "emulated/lean");
}

TEST_F(Workspace, OnlyANamedVariantWaitsForAnotherStream) {
  core::Engine engine(emulated(3 * kMiB));
  const Product first = product_needing(2, stream());
  const cuda::Stream other;
  Product second = product_needing(2, other.get());
  fake::set_eager_streams(fake::kNoStreams);
  fake::make_queries_wait(false);
  const int64_t waits = fake::calls_of("cuStreamWaitEvent");
  EXPECT_EQ(variant_of(engine, first), "emulated/hungry");
  EXPECT_EQ(variant_of(engine, second), "emulated/lean");
  EXPECT_EQ(fake::calls_of("cuStreamWaitEvent"), waits);
  second.call.plugin = "emulated/hungry";
  EXPECT_EQ(variant_of(engine, second), "emulated/hungry");
  EXPECT_EQ(fake::calls_of("cuStreamWaitEvent"), waits + 1);
}

TEST_F(Workspace, IsKeptBetweenCallsOnAGpuWithNoPools) {
  fake::support_pools(false);
  core::Engine engine(emulated());
  const int64_t allocations = fake::calls_of("cuMemAlloc_v2");
  for (const int64_t mebibytes : {1, 1, 4, 2, 4})
    EXPECT_EQ(variant_of(engine, product_needing(mebibytes)), "emulated/hungry");
  EXPECT_EQ(fake::calls_of("cuMemAlloc_v2"), allocations + 2);
  EXPECT_EQ(fake::device_bytes() / kMiB, 4);
}

TEST_F(Workspace, OrderedCapturedCallsShareOneBlockWhichGrowsAndEndsWithTheGraph) {
  core::Engine engine(emulated());
  kept_modules = 1;
  {
    const cuda::Graph graph(stream(), [&] {
      for (const int64_t mebibytes : {1, 3, 2, 5}) engine.multiply(product_needing(mebibytes, stream()).call);
    });
    EXPECT_EQ(fake::device_bytes(), 5 * kMiB);
  }
  EXPECT_TRUE(core::wait_until([] { return fake::device_bytes() == 0; }, std::chrono::seconds(60)));
}

TEST_F(Workspace, ParallelBranchesOfOneStreamShareNothing) {
  core::Engine engine(emulated());
  kept_modules = 1;
  const Product product = product_needing(2, stream());
  const cuda::Graph graph(stream(), [&] {
    for (int branch = 0; branch < 3; ++branch) {
      fake::cut_capture_dependencies(stream());
      engine.multiply(product.call);
      engine.multiply(product.call);
    }
  });
  EXPECT_EQ(fake::device_bytes(), 3 * 2 * kMiB);
}

TEST_F(Workspace, GraphsStayWithinTheirBudgetAndTheCap) {
  for (const auto& [cap, most] : {std::pair{4096, 576}, {200, 200}}) {
    core::Engine engine(emulated(cap * kMiB));
    ++kept_modules;
    const Product product = product_needing(40, stream());
    engine.multiply(product.call);
    std::deque<cuda::Graph> graphs;
    std::vector<std::string> variants;
    const auto capture = [&] {
      graphs.emplace_back(stream(), [&] { variants.push_back(variant_of(engine, product)); });
    };
    for (int graph = 0; graph < 30; ++graph) capture();
    EXPECT_EQ(variants.front(), "emulated/hungry");
    EXPECT_EQ(variants.back(), "emulated/lean");
    kept_modules += 1;  // The host's own, for the placeholders.
    engine.multiply(product.call);
    EXPECT_LE(fake::device_bytes() / kMiB, std::min(cap, most + 40));

    graphs.clear();
    capture();
    EXPECT_EQ(variants.back(), "emulated/hungry");
  }
}

TEST_F(Workspace, ACapturedCallHasTheSameNodesWhicheverPlanItGets) {
  core::Settings settings = emulated();
  settings.graph_workspace_cap = 9 * kMiB;
  core::Engine engine(settings);
  kept_modules = 2;
  const Product product = product_needing(4, stream());
  const auto launches_of = [&](const char* variant) {
    const int64_t before = fake::calls_of("cuLaunchKernelEx");
    const int64_t in_clusters = fake::calls_of("cluster launch");
    EXPECT_EQ(variant_of(engine, product), variant);
    EXPECT_EQ(fake::calls_of("cluster launch") - in_clusters, fake::calls_of("cuLaunchKernelEx") - before);
    return fake::calls_of("cuLaunchKernelEx") - before;
  };
  // A fill, a launch and a callback; then two placeholders and a callback.
  const cuda::Graph first(stream(), [&] { EXPECT_EQ(launches_of("emulated/hungry"), 1); });
  const cuda::Graph second(stream(), [&] { EXPECT_EQ(launches_of("emulated/lean"), 2); });
}

template <class Policy>
const core::Plugin& add_gpu_plugin(core::Engine& engine) {
  static constexpr std::array kImages{gemmdock_image{sizeof(gemmdock_image), GEMMDOCK_IMAGE_PTX, 90, 0, "image", 5}};
  static gemmdock_plugin descriptor = plugin::describe<Policy>("own", "1", GEMMDOCK_BACKEND_CUDA, Policy::kVariants);
  descriptor.images = kImages.data();
  descriptor.image_count = kImages.size();
  return engine.registry().add(descriptor, "memory");
}

// A long product, whose faster plan takes 10 MiB and two launches.
struct Conditional {
  static constexpr uint32_t kFeatures = GEMMDOCK_FEATURE_CONDITION;
  static constexpr std::array kVariants{plugin::variant("one", GEMMDOCK_CLASS_FP32, {.features = kFeatures})};
  static inline std::vector<std::pair<void*, gemmdock_operands>> recorded;

  static plugin::Answer query(const plugin::Problem& /*problem*/, const plugin::Device& device,
                              const plugin::Variant& /*variant*/) {
    return plugin::accept(1, device.workspace_cap >= 10 * kMiB ? 10 * kMiB : 0);
  }
  static void record(const plugin::Call& call, plugin::Recorder& recorder) {
    recorded.emplace_back(call.workspace, call.operands);
    for (int launch = call.device.workspace_cap >= 10 * kMiB ? 2 : 1; launch > 0; --launch)
      recorder.launch({.kernel = "any"});
  }
};

TEST_F(Workspace, PastTheBudgetGraphsTakeTurnsWithOneBlock) {
  core::Settings settings = emulated();
  settings.graph_workspace_cap = 36 * kMiB;
  core::Engine engine(settings);
  kept_modules = 2;
  const core::Plugin& plugin = add_gpu_plugin<Conditional>(engine);
  Product product(8, stream());
  product.call.flags = GEMMDOCK_CALL_ONLY_IF_FASTER;

  std::deque<cuda::Graph> graphs;
  std::set<const uint32_t*> conditions;
  std::set<void*> blocks;
  for (int graph = 0; graph < 20; ++graph) {
    const int64_t before = fake::calls_of("cuLaunchKernelEx");
    graphs.emplace_back(stream(), [&] { EXPECT_EQ(engine.multiply(product.call, plugin).workspace_bytes, 10 * kMiB); });
    EXPECT_EQ(fake::calls_of("cuLaunchKernelEx") - before, 5);
    const auto& [block, operands] = Conditional::recorded.back();
    blocks.insert(block);
    conditions.insert(operands.condition);
    if (graph == 0) continue;
    const auto [no_block, reserve] = Conditional::recorded.end()[-2];
    EXPECT_EQ(std::tuple(no_block, reserve.condition, reserve.condition_value, operands.condition_value),
              std::tuple(nullptr, operands.condition, 0, 1));
  }
  EXPECT_EQ(std::tuple(blocks.size(), conditions.size(), fake::device_bytes() / kMiB), std::tuple(2, 20, 21));
  graphs.clear();
  EXPECT_TRUE(core::wait_until([] { return fake::device_bytes() == 0; }, std::chrono::seconds(60)));
}

// A short product. With workspace, it launches once more where A is not aligned to 16 bytes, and once less where it
// is not to 8. A matrix that is given twice spares a launch.
struct Fussy {
  static constexpr std::array kVariants{plugin::variant("one", GEMMDOCK_CLASS_FP32)};

  static plugin::Answer query(const plugin::Problem& /*problem*/, const plugin::Device& device,
                              const plugin::Variant& /*variant*/) {
    return plugin::accept(1e-6, device.workspace_cap >= kMiB ? kMiB : 0);
  }
  static void record(const plugin::Call& call, plugin::Recorder& recorder) {
    const uint32_t alignment = call.problem.alignment_a;
    const int launches = call.operands.a == call.operands.b || alignment == 4 ? 2 : (alignment == 8 ? 4 : 3);
    for (int launch = 0; launch < (call.workspace != nullptr ? launches : 1); ++launch)
      recorder.launch({.kernel = "any"});
  }
};

TEST_F(Workspace, ACapturedCallHasTheSameNodesWhateverItsPointers) {
  core::Engine engine(emulated());
  kept_modules = 2;
  const core::Plugin& plugin = add_gpu_plugin<Fussy>(engine);
  const Product product(8, stream());
  const auto workspace_of = [&](const float* a) {
    gemmdock_call call = product.call;
    call.flags = GEMMDOCK_CALL_ONLY_IF_FASTER;
    call.m = call.n = call.k = 1, call.a = a;
    const int64_t before = fake::calls_of("cuLaunchKernelEx");
    gemmdock_call dry_run = call;
    dry_run.flags |= GEMMDOCK_CALL_DRY_RUN;
    uint64_t foretold_bytes = 0, bytes = 0;
    const cuda::Graph graph(stream(), [&] {
      foretold_bytes = engine.multiply(dry_run, plugin).workspace_bytes;
      bytes = engine.multiply(call, plugin).workspace_bytes;
    });
    EXPECT_EQ(fake::calls_of("cuLaunchKernelEx") - before, 3);
    EXPECT_EQ(foretold_bytes, bytes);
    return bytes;
  };
  EXPECT_EQ(workspace_of(product.call.a), kMiB);
  EXPECT_EQ(workspace_of(product.call.a + 1), kMiB);
  EXPECT_EQ(workspace_of(product.call.a + 2), 0U);
  EXPECT_EQ(workspace_of(product.call.b), kMiB);
}

TEST_F(Workspace, ANamedVariantInAGraphIsHeldToTheCapAlone) {
  core::Settings settings = emulated(10 * kMiB);
  settings.graph_workspace_cap = 0;
  core::Engine engine(settings);
  kept_modules = 1;
  Product product = product_needing(6, stream());
  product.call.plugin = "emulated/hungry";
  const cuda::Graph first(stream(), [&] { engine.multiply(product.call); });
  product.restore();
  EXPECT_THAT(failure_of([&] { cuda::Graph(stream(), [&] { engine.multiply(product.call); }); }),
              FailsWith(GEMMDOCK_OUT_OF_MEMORY, "emulated/hungry needs 6 MiB of workspace"));
  EXPECT_TRUE(product.is_untouched());
}

TEST_F(FakeDriver, ThousandsOfShapesAreEachSelectedOnce) {
  core::Engine engine(emulated());
  const Product product;
  gemmdock_call call = product.call;
  call.flags = GEMMDOCK_CALL_DRY_RUN;
  const auto allocations_in_a_loop = [&] {
    const int64_t before = allocation_count();
    for (call.lda = 4; call.lda < 5000; ++call.lda) engine.multiply(call);
    return allocation_count() - before;
  };
  EXPECT_GT(allocations_in_a_loop(), 0);
  EXPECT_EQ(allocations_in_a_loop(), 0);
}

// As GPU memory is there, the mapping is left out of the child.
TEST_F(FakeDriver, GpuMemoryInTheChildOfAForkGivesAStatus) {
  core::Engine engine(emulated());
  Product product;
  engine.multiply(product.call);
  void* const mapping = mmap(nullptr, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  ASSERT_EQ(madvise(mapping, 4096, MADV_DONTFORK), 0);
  const pid_t child = fork();
  if (child == 0) {
    const Failure told = failure_of([&] { engine.multiply(product.call); });
    product.call.memory = GEMMDOCK_MEMORY_DETECT;
    product.call.c = static_cast<float*>(mapping);
    const Failure detected = failure_of([&] { engine.multiply(product.call); });
    _exit(told.status == GEMMDOCK_NO_DEVICE && detected.status == GEMMDOCK_NO_DEVICE ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
  munmap(mapping, 4096);
}

}  // namespace
}  // namespace gemmdock::testing
