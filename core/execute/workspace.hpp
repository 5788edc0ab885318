// What a call asks of a GPU's memory, and what it gets. The memory is the program's, so a call may be told to do with
// less.
#pragma once

#include <algorithm>
#include <bit>
#include <mutex>
#include <optional>
#include <utility>

#include "core/cuda/graph_cache.hpp"

namespace gemmdock::core {

constexpr size_t kWorkspaceAlignment = 1024;

struct WorkspaceDemand {
  uint64_t bytes;
  // For a named variant, which is held only to the workspace cap, and may wait for another stream to get under it.
  bool is_mandatory;
  bool can_share = false;  // For a captured call that can do with the block that all graphs share.
};

// What gemmdock may hold, of the memory that is free or its own. The program's next allocations cannot wait for a
// queued call to end, so nearly all is left to them: a product in panels of 128 MiB is only a quarter slower than at
// its best.
constexpr uint64_t modest_share_of(uint64_t available_bytes) {
  constexpr uint64_t kLeastShare = uint64_t{32} << 20U;
  return available_bytes < 8 * kLeastShare ? 0 : std::max(available_bytes / 32, kLeastShare);
}

// A block, held while one call's steps are submitted, so that two threads on one stream cannot interleave theirs.
class WorkspaceLease {
 public:
  class Lender {
   public:
    // The block is free again for whatever follows the stream's present work.
    virtual void take_back(cuda::StreamHandle stream) = 0;

   protected:
    ~Lender() = default;
  };

  struct Terms {
    Lender* lender = nullptr;
    cuda::StreamHandle stream = nullptr;
    cuda::GraphCache* graphs = nullptr;  // The stream's own, which the same lock guards. Null in a capture.
  };

  WorkspaceLease() = default;
  explicit WorkspaceLease(void* aligned_block) : address_(aligned_block) {}
  WorkspaceLease(void* block, std::unique_lock<std::mutex> lock, Terms terms)
      : address_(reinterpret_cast<void*>((reinterpret_cast<uintptr_t>(block) + kWorkspaceAlignment - 1) &
                                         ~(kWorkspaceAlignment - 1))),
        lock_(std::move(lock)),
        terms_(terms) {}
  WorkspaceLease(WorkspaceLease&&) = default;

  // After a failure, which is the one to report.
  ~WorkspaceLease() {
    try {
      end();
    } catch (const std::exception&) {
    }
  }

  // The room is rounded down, so that small changes in the free memory do not change the plan.
  static WorkspaceLease refusal(uint64_t room) {
    WorkspaceLease lease;
    lease.room_ = std::bit_floor(room);
    return lease;
  }

  // Set if the demand was refused: how much the call could have had.
  [[nodiscard]] std::optional<uint64_t> room() const { return room_; }
  [[nodiscard]] void* address() const { return address_; }
  [[nodiscard]] cuda::GraphCache* graphs() const { return terms_.graphs; }

  // Call when the last step is submitted.
  void end() {
    if (const std::unique_lock lock = std::move(lock_)) terms_.lender->take_back(terms_.stream);
  }

 private:
  void* address_ = nullptr;
  std::unique_lock<std::mutex> lock_;
  Terms terms_;
  std::optional<uint64_t> room_;
};

}  // namespace gemmdock::core
