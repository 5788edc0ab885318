// Where a capturing stream stands in its graph.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "core/cuda/driver.hpp"

namespace gemmdock::cuda {

struct Capture {
  // Throws GEMMDOCK_DEVICE_ERROR if an earlier error has invalidated it.
  explicit Capture(StreamHandle stream);

  // Shows `is_wanted` the nodes that end before the stream's next one starts, nearest first, until it returns true.
  // The search gives up in a large graph.
  void search_ancestors(const std::function<bool(CUgraphNode_st*)>& is_wanted) const;

  uint64_t id = 0;  // It never comes back.
  CUgraph_st* graph = nullptr;
  std::vector<CUgraphNode_st*> frontier;  // What the stream's next node will depend on.
};

// Holds `object` until the graph, its clones and their executables have all ended, and their work is done. It is then
// let go on a thread that may call the driver.
void tie_to_graph(CUgraph_st* graph, std::shared_ptr<void> object);

// Lets go of the objects of ended graphs now, rather than in a moment.
void release_ended_graphs() noexcept;

}  // namespace gemmdock::cuda
