#include "core/cuda/capture.hpp"

#include <atomic>
#include <cstdlib>
#include <mutex>
#include <unordered_set>
#include <utility>

#include "core/support/error.hpp"
#include "core/support/parallel.hpp"

namespace gemmdock::cuda {
namespace {

struct Tie {
  std::shared_ptr<void> object;
  Tie* next = nullptr;
};

// With no destructors, since graphs may end while the process does.
constinit std::atomic<Tie*> ended_ties{nullptr};
constinit std::mutex release_mutex;
constinit bool is_exiting = false;

// The driver calls this on a thread of its own, which may make no CUDA call.
void on_graph_end(void* ended) noexcept {
  auto* const tie = static_cast<Tie*>(ended);
  Tie* earlier = ended_ties;
  do {
    tie->next = earlier;
  } while (!ended_ties.compare_exchange_weak(earlier, tie));
  if (earlier == nullptr) core::start_thread(release_ended_graphs);
}

std::vector<CUgraphNode_st*> dependencies_of(CUgraphNode_st* node) {
  size_t count = 0;
  driver().node_dependencies(node, nullptr, nullptr, &count);
  std::vector<CUgraphNode_st*> nodes(count);
  std::vector<GraphEdge> edges(count);
  if (count > 0) driver().node_dependencies(node, nodes.data(), edges.data(), &count);
  nodes.resize(count);
  return nodes;
}

}  // namespace

Capture::Capture(StreamHandle stream) {
  constexpr int kActive = 1;
  int status = 0;
  CUgraphNode_st* const* nodes = nullptr;
  const GraphEdge* edges = nullptr;
  size_t count = 0;
  driver().capture_info(stream, &status, &id, &graph, &nodes, &edges, &count);
  if (status != kActive) core::fail(GEMMDOCK_DEVICE_ERROR, "an earlier error has invalidated the stream's capture");
  frontier.assign(nodes, nodes + count);
}

void Capture::search_ancestors(const std::function<bool(CUgraphNode_st*)>& is_wanted) const {
  constexpr size_t kMostNodes = 16384;
  std::vector<CUgraphNode_st*> queue = frontier;
  std::unordered_set<CUgraphNode_st*> seen(queue.begin(), queue.end());
  for (size_t next = 0; next < std::min(queue.size(), kMostNodes) && !is_wanted(queue[next]); ++next) {
    for (CUgraphNode_st* node : dependencies_of(queue[next])) {
      if (seen.insert(node).second) queue.push_back(node);
    }
  }
}

void tie_to_graph(CUgraph_st* graph, std::shared_ptr<void> object) {
  // Registered after the driver has started, this runs before it stops.
  [[maybe_unused]] static const int stops_at_exit = std::atexit([] {
    if (in_forked_child()) return;
    const std::lock_guard lock(release_mutex);
    is_exiting = true;
  });
  constexpr unsigned kDestructorIsNotSynchronized = 1;
  const Driver& api = driver();
  auto tie = std::make_unique<Tie>(Tie{std::move(object)});
  CUuserObject_st* user_object = nullptr;
  api.create_user_object(&user_object, tie.get(), on_graph_end, 1, kDestructorIsNotSynchronized);
  static_cast<void>(tie.release());
  const Result result = api.retain_user_object.attempt(graph, user_object, 1, 0);
  api.release_user_object.attempt(user_object, 1);
  if (result != kSuccess) throw_driver_error("cuGraphRetainUserObject", result);
}

void release_ended_graphs() noexcept {
  const std::lock_guard lock(release_mutex);
  if (is_exiting || ended_ties == nullptr) return;
  int mode = kCaptureModeRelaxed;  // Another thread may be capturing.
  const bool is_relaxed = loaded_driver()->exchange_capture_mode.attempt(&mode) == kSuccess;
  for (Tie* tie = ended_ties.exchange(nullptr); tie != nullptr;) delete std::exchange(tie, tie->next);
  if (is_relaxed) loaded_driver()->exchange_capture_mode.attempt(&mode);
}

}  // namespace gemmdock::cuda
