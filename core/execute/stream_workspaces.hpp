// Workspace for the calls in one context that are not being captured.
#pragma once

#include <array>
#include <atomic>

#include "core/cuda/pool.hpp"
#include "core/cuda/stream.hpp"
#include "core/execute/workspace.hpp"

namespace gemmdock::core {

// Each stream has a share of the cap. A call takes that much from a pool and frees it again in stream order, so that
// the driver can give it to the program. Now and then a review fits the shares to the memory that is left.
class StreamWorkspaces {
 public:
  // `graph_bytes` is what graphs hold of the cap.
  StreamWorkspaces(int gpu, uint64_t cap, const std::atomic<uint64_t>& graph_bytes)
      : gpu_(gpu), cap_(cap), graph_bytes_(graph_bytes) {}
  ~StreamWorkspaces();  // The context must be current and idle.
  StreamWorkspaces(const StreamWorkspaces&) = delete;
  StreamWorkspaces& operator=(const StreamWorkspaces&) = delete;

  // These two need a cuda::RelaxedCapture.
  WorkspaceLease acquire(cuda::StreamHandle stream, WorkspaceDemand demand);
  // Gives back what graphs now hold of the cap; for a stream that is still busy, when it is next synchronised.
  void make_way_for_graphs();
  // The next demand that would be refused gets a review instead. Other calls keep their shares.
  void review_next_refusal() { is_refusal_stale_ = true; }
  void abandon();  // For when the context has ended.

 private:
  struct alignas(64) Slot final : WorkspaceLease::Lender {
    WorkspaceLease lend(cuda::StreamHandle stream, std::unique_lock<std::mutex> lock);
    void take_back(cuda::StreamHandle stream) override;

    std::mutex mutex;
    const cuda::MemoryPool* pool = nullptr;
    uint64_t share = 0;
    uint64_t room = 0;  // To which the last review would have let the share grow.
    int64_t bytes_until_review = 0;
    void* block = nullptr;                // Between calls, only on a GPU with no memory pools.
    std::optional<cuda::Event> last_use;  // A stream may end unannounced.
    bool has_stalled = false;             // Waiting for its work has timed out.
    cuda::GraphCache graphs;
  };
  static constexpr size_t kSlots = 128;

  [[nodiscard]] size_t find(uint64_t owner) const;
  WorkspaceLease review(cuda::StreamHandle stream, uint64_t owner, WorkspaceDemand demand);
  [[nodiscard]] uint64_t cap_beside_graphs() const;
  size_t claim_slot(uint64_t owner, const cuda::StreamHandle* waiting_stream);
  bool withdraw_share(Slot& slot, const cuda::StreamHandle* waiting_stream);
  void withdraw_shares_over(uint64_t limit, const Slot* spared, const cuda::StreamHandle* waiting_stream);
  void set_share(Slot& slot, uint64_t share);

  int gpu_;
  uint64_t cap_;
  const std::atomic<uint64_t>& graph_bytes_;
  std::array<std::atomic<uint64_t>, kSlots> owners_{};  // A stream's id plus one; 0 for a vacant slot.
  std::array<Slot, kSlots> slots_;
  cuda::GraphPool graph_pool_;
  std::atomic<uint64_t> reviewed_pool_bytes_{0};  // If the pool has less, the program has needed memory.
  std::atomic<bool> is_refusal_stale_{false};

  std::mutex review_mutex_;  // Taken before a slot's. Guards the rest, and changes of owner or share.
  std::optional<cuda::MemoryPool> pool_;
  uint64_t total_shares_ = 0;
  size_t next_victim_ = 0;
};

}  // namespace gemmdock::core
