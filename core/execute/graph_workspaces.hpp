// Workspace for the captured calls in one context.
#pragma once

#include <atomic>
#include <memory>
#include <vector>

#include "core/cuda/capture.hpp"
#include "core/execute/workspace.hpp"
#include "kernels/common/block_claims.hpp"

namespace gemmdock::core {

// A captured call's claim on the block that all graphs share. See kernels::ClaimTable.
struct SharedBlockClaim {
  kernels::ClaimTable* table;
  uint32_t index;
  void* block;
};

// A block lives as long as its graph and the graph's clones and executables. Calls share one where the graph orders
// them. Past the budget, all graphs share one more, under a try-lock. Allocation nodes would be simpler, but a graph
// that has them cannot be cloned, nested or instantiated twice.
class GraphWorkspaces {
 public:
  // `budget` holds the calls that do not insist, and `cap` all.
  GraphWorkspaces(int gpu, uint64_t cap, uint64_t budget)
      : gpu_(gpu), cap_(cap), budget_(std::min(budget, cap - cap / 4)) {}
  ~GraphWorkspaces() { cuda::release_ended_graphs(); }
  GraphWorkspaces(const GraphWorkspaces&) = delete;
  GraphWorkspaces& operator=(const GraphWorkspaces&) = delete;

  WorkspaceLease acquire(cuda::StreamHandle stream, WorkspaceDemand demand);
  // For at most most_for_one_call() bytes. Nothing if the GPU is too full.
  std::optional<SharedBlockClaim> claim_shared_block(cuda::StreamHandle stream, uint64_t bytes);

  // The budget holds this much twice, for blocks of the graphs' own and for the shared one, and a rest for small
  // blocks.
  [[nodiscard]] uint64_t most_for_one_call() const { return budget_ - budget_ / 9 * 5; }
  [[nodiscard]] const std::atomic<uint64_t>& held_bytes() const { return *held_bytes_; }

 private:
  using Counter = std::shared_ptr<std::atomic<uint64_t>>;
  struct Memory;
  struct Block;
  struct SharedBlock;

  [[nodiscard]] std::shared_ptr<Block> block_ordered_before(const cuda::Capture& capture);
  [[nodiscard]] uint64_t room_to_grow(WorkspaceDemand demand) const;
  [[nodiscard]] uint64_t room_on_gpu() const;

  int gpu_;
  uint64_t cap_, budget_;
  Counter held_bytes_ = std::make_shared<std::atomic<uint64_t>>(0);  // Blocks may outlive this object.
  std::mutex mutex_;
  std::vector<std::pair<uint64_t, std::weak_ptr<Block>>> blocks_;  // With the id of their capture.
  std::weak_ptr<SharedBlock> shared_block_;
};

}  // namespace gemmdock::core
