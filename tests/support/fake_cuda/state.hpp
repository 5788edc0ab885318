#pragma once

#pragma GCC visibility push(default)
#include <cuda.h>
#pragma GCC visibility pop

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string_view>
#include <type_traits>
#include <vector>

#include "tests/support/fake_cuda/queues.hpp"

struct CUctx_st {
  int gpu;
  unsigned long long id;
};

namespace gemmdock::fake {

struct Block {
  size_t bytes;
  CUmemorytype type;
  bool managed;
  int gpu;
  CUmemoryPool pool;
  uint64_t id = 0;
  bool is_mapped = false;  // Outlives a reset, as a pool's block does.
  std::shared_ptr<void> memory{};
};

// It keeps what is freed, and gives that up to another allocation only after a synchronisation.
struct Pool {
  uint64_t used = 0, reserved = 0, threshold = 0;
  bool is_synchronized = true;
  // The latest block to be freed, which its stream gets again.
  struct {
    std::shared_ptr<void> memory;
    size_t bytes;
    CUstream stream;
  } spare{};
};

struct Capture {
  CUgraph graph;
  std::vector<CUgraphNode> frontier;
};

struct UserObject {
  void* pointer;
  CUhostFn destroy;
  int references;
};

struct Graph {
  std::vector<UserObject*> objects;
  std::map<CUgraphNode, unsigned> blocks;  // Along x, of each kernel.
  std::set<CUgraphNode> ordered;           // The kernels that wait for the one added before them.
};

struct State {
  std::recursive_mutex mutex;
  bool initialized = false;
  std::array<CUctx_st, 2> contexts{{{0, 1}, {1, 2}}};
  uint64_t next_id = 16;

  std::map<std::string_view, int64_t> calls;
  int64_t calls_that_may_fail = 0;
  std::array<int64_t, 2> launches{};  // By GPU.
  int64_t launched_blocks = 0, launched_clusters = 0;
  std::map<CUgraphNode, unsigned> cluster_blocks;
  int64_t successes_left = -1;
  bool failure_is_final = false;
  const char* failed_function = nullptr;
  int64_t misuses = 0;

  std::set<uintptr_t> objects;  // Those that a reset destroys.
  std::map<CUmemoryPool, Pool> pools;
  std::map<uintptr_t, size_t> address_ranges;
  std::map<uintptr_t, Block> blocks;
  std::map<CUstream, Capture> captures;
  std::map<CUgraphNode, std::vector<CUgraphNode>> dependencies;  // Of captured launches.
  std::map<uintptr_t, Graph> graphs;                             // And executables.
  Queues queues;
  int64_t pushed = 0;
  bool supports_pools = true;
  bool streams_are_green = false;
  bool queries_wait = true;
  int capability_major = 9;
  uint64_t device_bytes = 0, peak_bytes = 0, byte_limit = UINT64_MAX;

  template <class Handle>
  Handle create() {
    objects.insert(++next_id);
    return reinterpret_cast<Handle>(next_id);
  }
  CUresult check(bool is_legal);
  CUresult destroy(const void* handle) { return check(objects.erase(reinterpret_cast<uintptr_t>(handle)) == 1); }
  // Null and the default streams always exist.
  CUresult use(const void* handle);
  // Queues the work, if the stream may be used.
  CUresult push(CUstream stream, std::function<void()> work);
  [[nodiscard]] Block block_at(uintptr_t address) const;
  void trim(Pool& pool, uint64_t kept_bytes);
  void note_synchronization();
  bool should_fail(const char* function);
};

State& state();
CUcontext current_context();

// Runs a function's body under the lock, unless it is to fail.
template <bool MayFail = true, class Body>
CUresult serve(const char* function, const Body& body) {
  State& fake = state();
  const std::lock_guard lock(fake.mutex);
  ++fake.calls[function];
  if (MayFail && fake.should_fail(function)) return CUDA_ERROR_UNKNOWN;
  if constexpr (std::is_void_v<decltype(body(fake))>) {
    body(fake);
    return CUDA_SUCCESS;
  } else {
    return body(fake);
  }
}

}  // namespace gemmdock::fake
