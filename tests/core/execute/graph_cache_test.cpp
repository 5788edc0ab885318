// Plans of several launches, which go to the fake driver as one graph.
#include <gmock/gmock.h>

#include <gemmdock/plugin.hpp>
#include <set>

#include "core/cuda/context.hpp"
#include "core/cuda/stream.hpp"
#include "core/execute/engine.hpp"
#include "tests/support/allocations.hpp"
#include "tests/support/exact_product.hpp"
#include "tests/support/failure.hpp"
#include "tests/support/fake_cuda/fake_cuda.hpp"

namespace gemmdock::testing {
namespace {

constexpr int64_t kGraphsOfAKind = 4;

// Records m launches, in clusters of n blocks. Each has k clusters, and the workspace grows with k. The third takes
// alpha.
struct Launcher {
  static constexpr std::array kVariants{plugin::variant("one", GEMMDOCK_CLASS_FP32)};
  static constexpr std::array kImages{gemmdock_image{sizeof(gemmdock_image), GEMMDOCK_IMAGE_PTX, 90, 0, "image", 5}};

  static plugin::Answer query(const plugin::Problem& problem, const plugin::Device& /*device*/,
                              const plugin::Variant& /*variant*/) {
    return plugin::accept(1, problem.k * 1024);
  }
  static void record(const plugin::Call& call, plugin::Recorder& recorder) {
    const plugin::Problem& problem = call.problem;
    for (int64_t index = 0; index < problem.m; ++index) {
      recorder.launch({.kernel = "any", .grid = problem.n * problem.k, .cluster = problem.n, .dependent = index != 1},
                      index, index == 2 ? call.operands.alpha : 0.0F);
    }
  }
};

class GraphCache : public ::testing::Test {
 protected:
  void SetUp() override {
    fake::reset_device();
    start();
  }

  void TearDown() override {
    engine_.reset();
    fake::make_streams_green(false);
    EXPECT_EQ(fake::misuses(), 0);
    EXPECT_EQ(fake::live_objects(), kept_objects);
  }

  void start() {
    core::Settings settings;
    settings.search_builtin_folder = false;
    engine_.emplace(settings);
    gemmdock_plugin descriptor =
        plugin::describe<Launcher>("launcher", "1", GEMMDOCK_BACKEND_CUDA, Launcher::kVariants);
    descriptor.images = Launcher::kImages.data();
    descriptor.image_count = Launcher::kImages.size();
    plugin_ = &engine_->registry().add(descriptor, "memory");
  }

  // Returns how many graphs the call launched. Each of its blocks must run once, whichever way it goes.
  int64_t graphs_launched(int64_t launches, int64_t cluster, int64_t clusters, void* stream = nullptr) {
    gemmdock_call call = call_;
    call.m = launches, call.n = cluster, call.k = clusters;
    call.alpha = alpha;
    call.memory = GEMMDOCK_MEMORY_DEVICE;
    call.stream = stream;
    fake::launched_blocks();
    fake::launched_clusters();
    const int64_t before = fake::calls_of("cuGraphLaunch");
    engine_->multiply(call, *plugin_);
    EXPECT_EQ(fake::launched_blocks(), launches * cluster * clusters);
    const int64_t graphs = fake::calls_of("cuGraphLaunch") - before;
    EXPECT_EQ(fake::launched_clusters(), graphs * launches * clusters);
    return graphs;
  }

  static int64_t graphs_built() { return fake::calls_of("cuGraphCreate"); }

  float alpha = 1;
  int64_t kept_objects = 0;

 private:
  ExactProduct product_{{.m = 32, .n = 8, .k = 64}};
  gemmdock_call call_ = product_.call_on_host();
  std::optional<core::Engine> engine_;
  const core::Plugin* plugin_ = nullptr;
};

TEST_F(GraphCache, OnlyThreeToSixteenLaunchesGoAsAGraph) {
  EXPECT_EQ(graphs_launched(2, 1, 1), 0);
  EXPECT_EQ(graphs_launched(3, 1, 1), 1);
  EXPECT_EQ(graphs_launched(16, 1, 1), 1);
  EXPECT_EQ(graphs_launched(17, 1, 1), 0);
}

TEST_F(GraphCache, AGraphServesEveryGridButOnlyItsOwnClusters) {
  const int64_t before = graphs_built();
  const int64_t edges = fake::dependent_launches();
  for (const int64_t clusters : {1, 40, 7}) EXPECT_EQ(graphs_launched(4, 2, clusters), 1);
  EXPECT_EQ(graphs_built() - before, kGraphsOfAKind);
  EXPECT_EQ(fake::dependent_launches() - edges, 2 * kGraphsOfAKind);
  EXPECT_EQ(graphs_launched(4, 4, 7), 1);
  EXPECT_EQ(graphs_built() - before, 2 * kGraphsOfAKind);

  const int64_t allocations = allocation_count();
  graphs_launched(4, 2, 7);
  EXPECT_EQ(allocation_count(), allocations);
}

TEST_F(GraphCache, OnlyTheKernelsThatChangedAreSetAgain) {
  const auto kernels_set = [&](int64_t clusters) {
    const int64_t before = fake::calls_of("cuGraphExecKernelNodeSetParams_v2");
    graphs_launched(4, 1, clusters);
    return fake::calls_of("cuGraphExecKernelNodeSetParams_v2") - before;
  };
  EXPECT_EQ(kernels_set(5), 4);
  EXPECT_EQ(kernels_set(5), 0);
  alpha = 2;
  EXPECT_EQ(kernels_set(5), 1);
  EXPECT_EQ(kernels_set(4), 4);
}

// Building a graph may wait for the GPU.
TEST_F(GraphCache, LaterStreamsNeitherShareAGraphNorBuildOne) {
  const cuda::ContextScope context;
  EXPECT_EQ(graphs_launched(3, 1, 60), 1);
  const int64_t built = graphs_built();
  for (int64_t earlier = 1; earlier < 2 * kGraphsOfAKind; ++earlier) {
    const cuda::Stream stream;
    EXPECT_EQ(graphs_launched(3, 1, 60, stream.get()), earlier < kGraphsOfAKind ? 1 : 0);
  }
  EXPECT_EQ(graphs_built(), built);
}

TEST_F(GraphCache, AContextKeepsSixtyFourKindsOfGraph) {
  int64_t graphs = 0;
  for (int64_t launches = 3; launches <= 16; ++launches) {
    for (int64_t cluster = 1; cluster <= 8; ++cluster) graphs += graphs_launched(launches, cluster, 1);
  }
  EXPECT_EQ(graphs, 64);
  EXPECT_EQ(graphs_launched(3, 1, 1), 1);

  const cuda::ContextScope context;
  const cuda::Stream stream;
  EXPECT_EQ(graphs_launched(16, 8, 1, stream.get()), 0);
  EXPECT_EQ(graphs_launched(3, 1, 1, stream.get()), 1);
}

TEST_F(GraphCache, ACaptureAndAGreenContextGetSingleLaunches) {
  const cuda::ContextScope context;
  const cuda::Stream stream;
  const int64_t dependents = fake::dependent_launches();
  const cuda::Graph graph(stream.get(), [&] { EXPECT_EQ(graphs_launched(3, 1, 1, stream.get()), 0); });
  EXPECT_EQ(fake::dependent_launches(), dependents);  // Their edges would fail a program's cudaGraphGetEdges.
  kept_objects = 1;                                   // The module, for the graph.
  fake::make_streams_green(true);
  EXPECT_EQ(graphs_launched(3, 1, 1, stream.get()), 0);
}

TEST_F(GraphCache, ADeviceResetLeavesNoStaleGraph) {
  for (int round = 0; round < 2; ++round) {
    EXPECT_EQ(graphs_launched(3, 1, 1), 1);
    fake::reset_device();
  }
}

TEST_F(GraphCache, AGraphThatCannotBeMadeOrSetCostsNoCall) {
  std::set<std::string> survived;
  for (int64_t successes = 0;; ++successes) {
    start();
    fake::fail_after(successes);
    const Failure failure = failure_of([&] { graphs_launched(3, 2, 5); });
    const char* failed = fake::failed_function();
    fake::fail_after(-1);
    if (failed == nullptr) break;
    if (failure.status == GEMMDOCK_SUCCESS) survived.insert(failed);
    EXPECT_TRUE(failed != std::string_view("cuGraphLaunch") || failure.status == GEMMDOCK_EXECUTION_FAILED);
    graphs_launched(3, 2, 6);
  }
  EXPECT_THAT(survived, ::testing::IsSupersetOf({"cuStreamGetGreenCtx", "cuGraphCreate", "cuGraphAddKernelNode_v2",
                                                 "cuGraphKernelNodeSetAttribute", "cuGraphAddDependencies_v2",
                                                 "cuGraphInstantiateWithFlags", "cuGraphUpload",
                                                 "cuGraphExecKernelNodeSetParams_v2"}));
}

}  // namespace
}  // namespace gemmdock::testing
