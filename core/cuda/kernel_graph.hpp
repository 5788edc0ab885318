// Launches a sequence of kernels as one graph. That costs the host about one launch of a kernel, or two when the
// arguments have changed.
#pragma once

#include <span>
#include <vector>

#include "core/cuda/launch.hpp"
#include "core/cuda/owned.hpp"

namespace gemmdock::cuda {

// For one stream, since launches of one graph never overlap.
class KernelGraph {
 public:
  explicit KernelGraph(std::span<const KernelLaunch> kernels);  // With no graph yet.

  [[nodiscard]] bool fits(std::span<const KernelLaunch> kernels) const;

  // Now and then the driver waits here for all of the context's work.
  void build(std::span<const KernelLaunch> kernels);
  // So that a lack of memory shows here, and not in the launch.
  void upload(StreamHandle stream) const;

  // Returns false, with nothing queued, if the kernels must be launched one by one.
  [[nodiscard]] bool launch(std::span<const KernelLaunch> kernels, StreamHandle stream);

  // Forgets the graph, for when its context has ended.
  void abandon();

 private:
  struct Node {
    // What tells one graph from another.
    CUfunc_st* function;
    std::array<unsigned, 3> cluster;
    bool dependent;
    CUgraphNode_st* handle = nullptr;

    // What it was last given. The grid is zeros if that is not known.
    std::array<unsigned, 3> grid{}, block{};
    unsigned shared_bytes = 0;
    std::vector<std::byte> argument_bytes{};

    [[nodiscard]] bool update(CUgraphExec_st* executable, const KernelLaunch& kernel);
  };

  std::vector<Node> nodes_;
  Owned<CUgraph_st, &Driver::destroy_graph> description_;  // Its nodes name the executable's.
  Owned<CUgraphExec_st, &Driver::destroy_executable> executable_;
};

}  // namespace gemmdock::cuda
