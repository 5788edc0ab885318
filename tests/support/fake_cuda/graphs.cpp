// The fake driver's captures and graphs.
#include <algorithm>
#include <utility>

#include "tests/support/fake_cuda/state.hpp"

using gemmdock::fake::Graph;
using gemmdock::fake::serve;
using gemmdock::fake::State;
using gemmdock::fake::state;
using gemmdock::fake::UserObject;

namespace {

Graph& graph_of(State& fake, const void* handle) { return fake.graphs[reinterpret_cast<uintptr_t>(handle)]; }

void drop(UserObject* object) {
  if (--object->references > 0) return;
  object->destroy(object->pointer);
  delete object;
}

CUresult destroy_graph(State& fake, const void* handle) {
  for (UserObject* object : graph_of(fake, handle).objects) drop(object);
  fake.graphs.erase(reinterpret_cast<uintptr_t>(handle));
  return fake.destroy(handle);
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode* mode) {
  thread_local CUstreamCaptureMode current = CU_STREAM_CAPTURE_MODE_GLOBAL;
  return serve(__func__, [&](State&) { std::swap(*mode, current); });
}
CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus* status) {
  return serve(__func__, [&](State& fake) {
    *status = fake.captures.contains(stream) ? CU_STREAM_CAPTURE_STATUS_ACTIVE : CU_STREAM_CAPTURE_STATUS_NONE;
  });
}
CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode /*mode*/) {
  return serve<false>(__func__, [&](State& fake) { fake.captures[stream] = {fake.create<CUgraph>(), {}}; });
}
CUresult cuStreamEndCapture(CUstream stream, CUgraph* graph) {
  return serve<false>(__func__, [&](State& fake) { *graph = fake.captures.extract(stream).mapped().graph; });
}
CUresult cuGraphInstantiateWithFlags(CUgraphExec* executable, CUgraph graph, unsigned long long /*flags*/) {
  const auto instantiate = [&](State& fake) {
    *executable = fake.create<CUgraphExec>();
    const Graph& copy = graph_of(fake, *executable) = graph_of(fake, graph);
    for (UserObject* object : copy.objects) ++object->references;
  };
  // A graph with no kernel nodes is a test's own capture.
  const std::lock_guard lock(state().mutex);
  return graph_of(state(), graph).blocks.empty() ? serve<false>(__func__, instantiate) : serve(__func__, instantiate);
}
CUresult cuGraphCreate(CUgraph* graph, unsigned /*flags*/) {
  return serve(__func__, [&](State& fake) { *graph = fake.create<CUgraph>(); });
}
CUresult cuGraphAddKernelNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* /*dependencies*/, size_t /*count*/,
                              const CUDA_KERNEL_NODE_PARAMS* kernel) {
  return serve(__func__, [&](State& fake) {
    *node = reinterpret_cast<CUgraphNode>(++fake.next_id);
    graph_of(fake, graph).blocks[*node] = kernel->gridDimX;
    return fake.use(kernel->func);
  });
}
CUresult cuGraphKernelNodeSetAttribute(CUgraphNode node, CUkernelNodeAttrID attribute,
                                       const CUkernelNodeAttrValue* value) {
  return serve(__func__, [&](State& fake) {
    fake.cluster_blocks[node] = value->clusterDim.x;
    return fake.check(attribute == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION &&
                      value->clusterDim.y * value->clusterDim.z == 1);
  });
}
CUresult cuGraphAddDependencies_v2(CUgraph graph, const CUgraphNode* from, const CUgraphNode* to,
                                   const CUgraphEdgeData* edge, size_t /*count*/) {
  return serve(__func__, [&](State& fake) {
    if (edge->type == CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC) ++fake.calls["dependent launch"];
    Graph& chain = graph_of(fake, graph);
    const auto next = chain.blocks.upper_bound(*from);
    if (next != chain.blocks.end() && next->first == *to) chain.ordered.insert(*to);
    return fake.check(chain.blocks.contains(*from));
  });
}
CUresult cuGraphExecKernelNodeSetParams(CUgraphExec executable, CUgraphNode node,
                                        const CUDA_KERNEL_NODE_PARAMS* kernel) {
  return serve(__func__, [&](State& fake) {
    graph_of(fake, executable).blocks.at(node) = kernel->gridDimX;
    return fake.use(executable);
  });
}
CUresult cuGraphUpload(CUgraphExec executable, CUstream /*stream*/) {
  return serve(__func__, [&](State& fake) { return fake.use(executable); });
}
CUresult cuGraphLaunch(CUgraphExec executable, CUstream stream) {
  return serve(__func__, [&](State& fake) {
    const Graph& chain = graph_of(fake, executable);
    for (const auto& [node, blocks] : chain.blocks) {
      fake.launched_blocks += blocks;
      fake.launched_clusters += blocks / std::max(fake.cluster_blocks[node], 1U);
    }
    fake.check(chain.ordered.size() + 1 >= chain.blocks.size());  // Or else its kernels would race.
    return fake.use(executable) != CUDA_SUCCESS ? CUDA_ERROR_INVALID_HANDLE : fake.use(stream);
  });
}
CUresult cuGraphDestroy(CUgraph graph) {
  return serve<false>(__func__, [&](State& fake) { return destroy_graph(fake, graph); });
}
CUresult cuGraphExecDestroy(CUgraphExec executable) {
  return serve<false>(__func__, [&](State& fake) { return destroy_graph(fake, executable); });
}
CUresult cuUserObjectCreate(CUuserObject* object, void* pointer, CUhostFn destructor, unsigned references,
                            unsigned /*flags*/) {
  return serve(__func__, [&](State&) {
    *object = reinterpret_cast<CUuserObject>(new UserObject{pointer, destructor, static_cast<int>(references)});
  });
}
CUresult cuUserObjectRelease(CUuserObject object, unsigned /*count*/) {
  return serve<false>(__func__, [&](State&) { drop(reinterpret_cast<UserObject*>(object)); });
}
CUresult cuGraphRetainUserObject(CUgraph graph, CUuserObject object, unsigned /*count*/, unsigned /*flags*/) {
  return serve(__func__, [&](State& fake) {
    ++graph_of(fake, graph).objects.emplace_back(reinterpret_cast<UserObject*>(object))->references;
  });
}
CUresult cuStreamGetCaptureInfo_v3(CUstream stream, CUstreamCaptureStatus* status, cuuint64_t* id, CUgraph* graph,
                                   const CUgraphNode** nodes, const CUgraphEdgeData** /*edges*/, size_t* count) {
  return serve(__func__, [&](State& fake) {
    const gemmdock::fake::Capture& capture = fake.captures.at(stream);
    *status = CU_STREAM_CAPTURE_STATUS_ACTIVE;
    *id = reinterpret_cast<uintptr_t>(*graph = capture.graph);
    *nodes = capture.frontier.data();
    *count = capture.frontier.size();
  });
}
CUresult cuGraphNodeGetDependencies_v2(CUgraphNode node, CUgraphNode* nodes, CUgraphEdgeData* /*edges*/,
                                       size_t* count) {
  return serve(__func__, [&](State& fake) {
    *count = fake.dependencies.at(node).size();
    if (nodes != nullptr) std::ranges::copy(fake.dependencies[node], nodes);
  });
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
