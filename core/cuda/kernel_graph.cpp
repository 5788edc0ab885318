#include "core/cuda/kernel_graph.hpp"

#include <algorithm>

namespace gemmdock::cuda {
namespace {

KernelNode parameters_of(const KernelLaunch& kernel) {
  return {kernel.function, kernel.grid, kernel.block, kernel.shared_bytes, kernel.arguments};
}

}  // namespace

bool KernelGraph::Node::update(CUgraphExec_st* executable, const KernelLaunch& kernel) {
  if (grid == kernel.grid && block == kernel.block && shared_bytes == kernel.shared_bytes &&
      std::ranges::equal(argument_bytes, kernel.argument_bytes)) {
    return true;
  }
  grid = {};
  const KernelNode parameters = parameters_of(kernel);
  if (driver().set_kernel_node.attempt(executable, handle, &parameters) != kSuccess) return false;
  argument_bytes.assign(kernel.argument_bytes.begin(), kernel.argument_bytes.end());
  grid = kernel.grid, block = kernel.block, shared_bytes = kernel.shared_bytes;
  return true;
}

KernelGraph::KernelGraph(std::span<const KernelLaunch> kernels) {
  for (const KernelLaunch& kernel : kernels) nodes_.push_back({kernel.function, kernel.cluster, kernel.dependent});
}

bool KernelGraph::fits(std::span<const KernelLaunch> kernels) const {
  return std::ranges::equal(nodes_, kernels, [](const Node& node, const KernelLaunch& kernel) {
    return node.function == kernel.function && node.cluster == kernel.cluster && node.dependent == kernel.dependent;
  });
}

// Node by node: while a capture is open, another thread's cudaDeviceSynchronize would fail.
void KernelGraph::build(std::span<const KernelLaunch> kernels) {
  const Driver& api = driver();
  CUgraph_st* graph = nullptr;
  api.create_graph(&graph, 0);
  description_.reset(graph);
  for (size_t index = 0; index < nodes_.size(); ++index) {
    Node& node = nodes_[index];
    const KernelNode parameters = parameters_of(kernels[index]);
    api.add_kernel_node(&node.handle, graph, nullptr, 0, &parameters);
    if (const auto [x, y, z] = node.cluster; x != 0) {
      const LaunchAttribute cluster{kLaunchCluster, {x, y, z}};
      api.set_node_attribute(node.handle, cluster.id, cluster.value.data());
    }
    if (index == 0) continue;
    const GraphEdge edge = node.dependent ? kProgrammaticEdge : GraphEdge{};
    api.add_edges(graph, &nodes_[index - 1].handle, &node.handle, &edge, 1);
  }
  CUgraphExec_st* instance = nullptr;
  api.instantiate_graph(&instance, graph, 0);
  executable_.reset(instance);
}

void KernelGraph::upload(StreamHandle stream) const { driver().upload_graph(executable_.get(), stream); }

bool KernelGraph::launch(std::span<const KernelLaunch> kernels, StreamHandle stream) {
  if (!executable_) return false;
  for (size_t index = 0; index < kernels.size(); ++index) {
    if (!nodes_[index].update(executable_.get(), kernels[index])) return false;
  }
  driver().launch_graph(executable_.get(), stream);
  return true;
}

void KernelGraph::abandon() {
  static_cast<void>(description_.release());
  static_cast<void>(executable_.release());
}

}  // namespace gemmdock::cuda
