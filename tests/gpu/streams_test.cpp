#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <fstream>
#include <thread>

#include "tests/gpu/gpu_fixture.hpp"

namespace gemmdock::testing {
namespace {

using ::testing::HasSubstr;
using GpuStreams = Gpu;
using Graph = std::unique_ptr<CUgraph_st, cudaError_t (*)(cudaGraph_t)>;
using Executable = std::unique_ptr<CUgraphExec_st, cudaError_t (*)(cudaGraphExec_t)>;

template <class Work>
Graph capture(cudaStream_t stream, const Work& work) {
  cuda_check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  EXPECT_NO_THROW(work());
  cudaGraph_t graph = nullptr;
  cuda_check(cudaStreamEndCapture(stream, &graph));
  return {graph, cudaGraphDestroy};
}

// From a clone, which a graph with allocation nodes would refuse.
Executable instantiate(const Graph& graph) {
  cudaGraph_t clone = nullptr;
  cuda_check(cudaGraphClone(&clone, graph.get()));
  const Graph owner(clone, cudaGraphDestroy);
  cudaGraphExec_t executable = nullptr;
  cuda_check(cudaGraphInstantiate(&executable, clone));
  return {executable, cudaGraphExecDestroy};
}

// The variant that needs the most workspace for a call.
gemmdock_report hungriest(gemmdock_call call, const Handle& handle = Handle()) {
  gemmdock_report best{};
  gemmdock_report report{};
  report.size = sizeof(report);
  call.report = &report;
  call.flags = GEMMDOCK_CALL_DRY_RUN;
  for (const gemmdock_variant_info& variant : handle.variants()) {
    call.plugin = variant.name;
    if (gemmdock_sgemm_ex(handle.get(), &call) == GEMMDOCK_SUCCESS && report.workspace_bytes > best.workspace_bytes)
      best = report;
  }
  if (best.variant == nullptr) throw std::runtime_error("no variant uses workspace for this problem");
  return best;
}

// Holds a stream's later work back until it is opened, or a few seconds have passed.
class Gate {
 public:
  explicit Gate(cudaStream_t stream) : stream_(stream) {
    cuda_check(cudaLaunchHostFunc(
        stream, [](void* self) { static_cast<Gate*>(self)->wait(); }, this));
  }
  ~Gate() {
    open_ = true;
    cudaStreamSynchronize(stream_);
  }
  [[nodiscard]] bool holds() const { return !passed_; }

 private:
  void wait() {
    for (int tick = 0; tick < 3000 && !open_; ++tick) std::this_thread::sleep_for(std::chrono::milliseconds(1));
    passed_ = true;
  }
  cudaStream_t stream_;
  std::atomic<bool> open_{false}, passed_{false};
};

TEST_F(GpuStreams, FirstCallInsideCapture) {
  ConstantProduct product(64, 64, 65536);
  const Stream stream = make_stream();
  product.call.stream = stream.get();
  const std::vector<float> twos(64 * 65536, 2);
  const Buffer<> doubled(twos);
  const auto test = [&](const gemmdock_call& call) {
    const Handle fresh{gemmdock_options{}};
    const Executable executable = instantiate(capture(stream.get(), [&] { fresh.multiply(call); }));
    EXPECT_TRUE(product.c.holds_only(-1));
    cuda_check(
        cudaMemcpyAsync(product.b.get(), doubled.get(), twos.size() * sizeof(float), cudaMemcpyDefault, stream.get()));
    cuda_check(cudaGraphLaunch(executable.get(), stream.get()));
    EXPECT_TRUE(product.c.holds_only(131072));
    product.c.upload(std::vector<float>(64 * 64, -1));
    cuda_check(cudaMemset(product.b.get(), 0, twos.size() * sizeof(float)));
  };
  for_each_choice(product.call, test);
  product.call.plugin = "cublas";
  test(product.call);
}

TEST_F(GpuStreams, WorkspaceLivesAsLongAsItsGraph) {
  ConstantProduct product(64, 64, 32768);
  ConstantProduct larger(128, 128, 65536, 3);
  const Stream stream = make_stream();
  product.call.stream = larger.call.stream = stream.get();
  larger.call.plugin = hungriest(larger.call).variant;
  for_each_choice(product.call, [&](gemmdock_call call) {
    auto handle = std::make_unique<Handle>(gemmdock_options{});
    if (handle->multiply(call).workspace_bytes == 0) return;
    const Executable executable = instantiate(capture(stream.get(), [&] {
      handle->multiply(call);
      call.beta = 1;
      handle->multiply(call);
    }));
    capture(stream.get(), [&] { handle->multiply(larger.call); });
    handle->multiply(larger.call);
    handle.reset();
    const Buffer<> bystander(size_t{4} << 20U, 5);
    cuda_check(cudaGraphLaunch(executable.get(), stream.get()));
    EXPECT_TRUE(product.c.holds_only(2 * 32768));
    EXPECT_TRUE(larger.c.holds_only(3 * 65536));
    EXPECT_TRUE(bystander.holds_only(5));
  });
}

TEST_F(GpuStreams, ThreadsOnTheirOwnStreamsAndOnOne) {
  constexpr int kThreads = 8;
  std::vector<ConstantProduct> products;
  std::vector<Stream> streams;
  for (int t = 0; t < kThreads; ++t) {
    products.emplace_back(64, 64, 32768, t + 1);
    streams.push_back(make_stream());
  }
  for_each_choice(products.front().call, [&](const gemmdock_call& chosen) {
    for (const bool share : {false, true}) {
      std::vector<std::jthread> threads;  // None has a current context.
      threads.reserve(kThreads);
      for (int t = 0; t < kThreads; ++t) {
        threads.emplace_back([&, t] {
          gemmdock_call call = products[t].call;
          call.plugin = chosen.plugin;
          call.stream = streams[share ? 0 : t].get();
          for (const float beta : {0.0F, 1.0F}) {
            call.beta = beta;
            EXPECT_EQ(gemmdock_sgemm_ex(nullptr, &call), GEMMDOCK_SUCCESS) << gemmdock_last_error();
          }
        });
      }
      threads.clear();
      for (int t = 0; t < kThreads; ++t)
        EXPECT_TRUE(products[t].c.holds_only(2.0F * 32768 * (t + 1))) << t << ' ' << share;
    }
  });
}

TEST_F(GpuStreams, StreamsTakeWorkspaceOverWithinTheCap) {
  std::vector<ConstantProduct> products;
  products.reserve(4);
  for (int i = 0; i < 4; ++i) products.emplace_back(256, 256, 16384, i + 1);
  const gemmdock_report needs = hungriest(products.front().call);
  gemmdock_options options{};
  options.workspace_cap = needs.workspace_bytes;
  options.plugin = needs.variant;
  const Handle handle(options);
  for (size_t round = 0; round < 200; ++round) {
    const Stream stream = make_stream();  // It ends with its work still queued.
    gemmdock_call call = products[round % products.size()].call;
    call.stream = stream.get();
    ASSERT_GT(2 * handle.multiply(call).workspace_bytes, needs.workspace_bytes);
  }
  for (size_t i = 0; i < products.size(); ++i) EXPECT_TRUE(products[i].c.holds_only(16384.0F * (i + 1)));
}

TEST_F(GpuStreams, NeitherDeviceScalarsNorGrowingWorkspaceWaitForTheStream) {
  const Stream stream = make_stream();
  ConstantProduct product(512, 512, 16384);
  const Buffer<> scalars(2, 0);
  const Buffer<> written_later(std::vector{2.0F, 0.0F});
  product.call.stream = stream.get();
  product.call.device_alpha = scalars.get();
  product.call.device_beta = scalars.get() + 1;
  const Handle handle{gemmdock_options{}};
  product.call.plugin = hungriest(product.call).variant;

  // A shape's first call may wait, so the same call runs first on another stream.
  gemmdock_call warm_up = product.call;
  warm_up.stream = nullptr;
  handle.multiply(warm_up);
  warm_up.m = warm_up.n = 256;
  warm_up.stream = stream.get();
  handle.multiply(warm_up);
  cuda_check(cudaDeviceSynchronize());
  {
    const Gate gate(stream.get());
    cuda_check(cudaMemcpyAsync(scalars.get(), written_later.get(), 2 * sizeof(float), cudaMemcpyDefault, stream.get()));
    handle.multiply(product.call);
    EXPECT_TRUE(gate.holds());
  }
  EXPECT_TRUE(product.c.holds_only(2 * 16384));
}

// So many streams, because the driver waits in only one of about forty graphs that it builds.
TEST_F(GpuStreams, AShapeThatHasRunWaitsOnNoStream) {
  const ConstantProduct product(300, 1024, 1024);
  for_each_choice(product.call, [&](gemmdock_call call) {
    Handle().multiply(call);
    cuda_check(cudaDeviceSynchronize());
    for (int index = 0; index < 50; ++index) {
      const Stream stream = make_stream();
      const Gate gate(stream.get());
      call.stream = stream.get();
      Handle().multiply(call);
      ASSERT_TRUE(gate.holds()) << "stream " << index;
    }
    EXPECT_TRUE(product.c.holds_only(1024));
  });
}

// The kernels of a split product go as one graph, which each call changes while its earlier launches still wait.
TEST_F(GpuStreams, QueuedCallsKeepTheirOwnSizesAndArguments) {
  constexpr int64_t kCalls = 60;
  const Stream stream = make_stream();
  const auto columns = [](int64_t call) { return 8 + 37 * (call % 20); };
  const auto depth = [](int64_t call) { return 4096 - 67 * call; };
  const ConstantProduct largest(300, 1024, 4096);
  const auto test = [&](const char* variant) {
    std::vector<Buffer<>> results;
    results.reserve(kCalls);
    for (int64_t i = 0; i < kCalls; ++i) results.emplace_back(300 * columns(i), 1);
    const auto queue_calls = [&](cudaStream_t target) {
      for (int64_t i = 0; i < kCalls; ++i) {
        gemmdock_call call = largest.call;
        call.plugin = variant;
        call.stream = target;
        call.n = columns(i);
        call.k = depth(i);
        call.beta = 1;
        call.c = results[i].get();
        Handle().multiply(call);
      }
    };
    queue_calls(nullptr);  // A shape's first call may wait.
    cuda_check(cudaDeviceSynchronize());
    {
      const Gate gate(stream.get());
      queue_calls(stream.get());
      EXPECT_TRUE(gate.holds()) << variant;
    }
    for (int64_t i = 0; i < kCalls; ++i) EXPECT_TRUE(results[i].holds_only(1 + 2.0F * depth(i))) << variant << i;
  };
  for_each_choice(largest.call, [&](const gemmdock_call& call) {
    if (std::string_view(call.plugin).find("_split/") != std::string_view::npos) test(call.plugin);
  });
}

TEST_F(GpuStreams, JitOptionsLoadThePtxAndKeepItsLog) {
  const std::string config = ::testing::TempDir() + "gemmdock_jit.yaml";
  std::ofstream(config) << "plugin: naive\njit: {log: true, max_registers: 32, optimization_level: 3}\n";
  gemmdock_options options{};
  options.config = config.c_str();
  const Handle handle(options);
  const ConstantProduct product(8, 8, 8);
  handle.multiply(product.call);
  EXPECT_TRUE(product.c.holds_only(8));
  EXPECT_THAT(handle.notes(), ::testing::AllOf(HasSubstr("JIT log of naive"), HasSubstr("registers")));
}

TEST_F(GpuStreams, TheChildOfAForkGetsAStatus) {
  const ConstantProduct product(8, 8, 8);
  Handle().multiply(product.call);
  const pid_t child = fork();
  if (child == 0) _exit(gemmdock_sgemm_ex(nullptr, &product.call) == GEMMDOCK_NO_DEVICE ? 0 : 1);
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

TEST_F(GpuStreams, DeviceReset) {
  const Handle handle{gemmdock_options{}};
  for (int round = 0; round < 2; ++round) {
    {
      ConstantProduct product(256, 256, 16384);
      for (const char* choice : {"auto", hungriest(product.call).variant, "cublas"}) {
        product.call.plugin = choice;
        product.call.alpha += 1;
        handle.multiply(product.call);
        EXPECT_TRUE(product.c.holds_only(product.call.alpha * 16384)) << choice;
        std::jthread([&] {
          EXPECT_EQ(gemmdock_sgemm_ex(nullptr, &product.call), GEMMDOCK_SUCCESS) << gemmdock_last_error();
        }).join();
        EXPECT_TRUE(product.c.holds_only(product.call.alpha * 16384)) << choice;
      }
    }
    cuda_check(cudaDeviceReset());
  }
}

}  // namespace
}  // namespace gemmdock::testing
