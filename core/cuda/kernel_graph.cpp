#include "core/cuda/chain.hpp"

#include <algorithm>

namespace gemmdock::cuda {
namespace {

KernelNode node_of(const KernelLaunch& kernel) {
  return {kernel.function, kernel.grid, kernel.block, kernel.shared_bytes, kernel.arguments};
}

}  // namespace

bool Chain::Link::update(CUgraphExec_st* executable, const KernelLaunch& kernel) {
  if (grid == kernel.grid && block == kernel.block && shared_bytes == kernel.shared_bytes &&
      std::ranges::equal(argument_bytes, kernel.argument_bytes)) {
    return true;
  }
  grid = {};
  const KernelNode parameters = node_of(kernel);
  if (driver().set_kernel_node.attempt(executable, node, &parameters) != kSuccess) return false;
  argument_bytes.assign(kernel.argument_bytes.begin(), kernel.argument_bytes.end());
  grid = kernel.grid, block = kernel.block, shared_bytes = kernel.shared_bytes;
  return true;
}

Chain::Chain(std::span<const KernelLaunch> kernels) {
  for (const KernelLaunch& kernel : kernels) links_.push_back({kernel.function, kernel.cluster, kernel.dependent});
}

bool Chain::fits(std::span<const KernelLaunch> kernels) const {
  return std::ranges::equal(links_, kernels, [](const Link& link, const KernelLaunch& kernel) {
    return link.function == kernel.function && link.cluster == kernel.cluster && link.dependent == kernel.dependent;
  });
}

// Node by node: while a capture is open, another thread's cudaDeviceSynchronize would fail.
void Chain::build(std::span<const KernelLaunch> kernels) {
  const Driver& api = driver();
  CUgraph_st* graph = nullptr;
  api.create_graph(&graph, 0);
  description_.reset(graph);
  for (size_t index = 0; index < links_.size(); ++index) {
    Link& link = links_[index];
    const KernelNode node = node_of(kernels[index]);
    api.add_kernel_node(&link.node, graph, nullptr, 0, &node);
    if (const auto [x, y, z] = link.cluster; x != 0) {
      const LaunchAttribute cluster{kLaunchCluster, {x, y, z}};
      api.set_node_attribute(link.node, cluster.id, cluster.value.data());
    }
    if (index == 0) continue;
    const GraphEdge edge = link.dependent ? kProgrammaticEdge : GraphEdge{};
    api.add_edges(graph, &links_[index - 1].node, &link.node, &edge, 1);
  }
  CUgraphExec_st* instance = nullptr;
  api.instantiate_graph(&instance, graph, 0);
  executable_.reset(instance);
}

void Chain::upload(StreamHandle stream) const { driver().upload_graph(executable_.get(), stream); }

bool Chain::launch(std::span<const KernelLaunch> kernels, StreamHandle stream) {
  if (!executable_) return false;
  for (size_t index = 0; index < kernels.size(); ++index) {
    if (!links_[index].update(executable_.get(), kernels[index])) return false;
  }
  driver().launch_graph(executable_.get(), stream);
  return true;
}

void Chain::abandon() {
  static_cast<void>(description_.release());
  static_cast<void>(executable_.release());
}

}  // namespace gemmdock::cuda
