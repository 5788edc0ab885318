#include "core/execute/scratch.hpp"

#include <cstdlib>
#include <utility>

#include "core/execute/workspace.hpp"
#include "core/support/error.hpp"

namespace gemmdock::core {
namespace {

// Trivial, so that it can still be read after this thread's destructors have run.
struct ThreadCache {
  Scratch* spare;
  bool closed;
};
thread_local ThreadCache thread_cache{};

struct ThreadCacheCloser {
  ~ThreadCacheCloser() { delete std::exchange(thread_cache, {nullptr, true}).spare; }
};

}  // namespace

void Scratch::Free::operator()(void* memory) const { std::free(memory); }

void* Scratch::host_workspace(uint64_t bytes) {
  if (bytes <= host_bytes_) return host_block_.get();
  host_block_.reset();
  host_bytes_ = 0;
  void* memory = nullptr;
  if (posix_memalign(&memory, kWorkspaceAlignment, bytes) != 0) {
    fail(GEMMDOCK_OUT_OF_MEMORY, "cannot allocate {} of host workspace", format_bytes(bytes));
  }
  host_block_.reset(memory);
  host_bytes_ = bytes;
  return memory;
}

void Scratch::trim() {
  selections.trim();
  constexpr size_t kMostKeptSteps = 1024;
  if (lowered_steps.size() > kMostKeptSteps) lowered_steps.resize(kMostKeptSteps);
  constexpr uint64_t kMostKept = uint64_t{256} << 20U;
  if (host_bytes_ <= kMostKept) return;
  host_block_.reset();
  host_bytes_ = 0;
}

ScratchLease::ScratchLease() : scratch_(std::exchange(thread_cache.spare, nullptr)) {
  if (scratch_) return;
  if (!thread_cache.closed) {
    thread_local const ThreadCacheCloser closer;
  }
  scratch_ = std::make_unique<Scratch>();
}

ScratchLease::~ScratchLease() {
  scratch_->trim();
  if (!thread_cache.closed) delete std::exchange(thread_cache.spare, scratch_.release());
}

}  // namespace gemmdock::core
