#include "core/execute/graph_workspaces.hpp"

#include <unordered_map>

#include "core/cuda/context.hpp"
#include "core/cuda/growing_memory.hpp"
#include "core/cuda/memory.hpp"
#include "core/cuda/stream.hpp"

namespace gemmdock::core {

namespace {

uint64_t round_up(uint64_t bytes, uint64_t granule) { return (bytes + granule - 1) / granule * granule; }

// Addresses cost nothing, but an unlimited cap would ask for more than there are.
uint64_t capacity_for(uint64_t bytes, uint64_t limit, uint64_t granule) {
  return round_up(std::max(bytes, std::min(limit, uint64_t{4} << 30U)), granule);
}

}  // namespace

struct GraphWorkspaces::Memory : cuda::GrowingMemory {
  Memory(int gpu, size_t capacity, Counter total) : GrowingMemory(gpu, capacity), held_bytes(std::move(total)) {}
  ~Memory() { *held_bytes -= bytes(); }

  void grow_counted_to(size_t wanted) {
    const size_t before = bytes();
    if (wanted > before) grow_to(wanted);
    *held_bytes += bytes() - before;
  }

  Counter held_bytes;
};

struct GraphWorkspaces::Block final : Memory, WorkspaceLease::Lender {
  using Memory::Memory;

  void take_back(cuda::StreamHandle stream) override {
    const std::vector<CUgraphNode_st*> frontier = cuda::Capture(stream).frontier;
    if (frontier.size() == 1) last_use = frontier.front();
  }

  CUgraphNode_st* last_use = nullptr;  // Null if no later call may have the block.
};

// Starts with its table.
struct GraphWorkspaces::SharedBlock : Memory {
  using Memory::Memory;
  std::vector<std::weak_ptr<void>> claims;  // Each lives as long as its graph.
};

WorkspaceLease GraphWorkspaces::acquire(cuda::StreamHandle stream, WorkspaceDemand demand) {
  const cuda::Capture capture(stream);
  cuda::release_ended_graphs();
  std::unique_lock lock(mutex_);
  std::shared_ptr<Block> block = block_ordered_before(capture);

  if (!block || block->bytes() < demand.bytes) {
    const uint64_t granule = cuda::GrowingMemory::granule_bytes(gpu_);
    if (granule == 0) return WorkspaceLease::refusal(0);
    if (block && block->capacity() < demand.bytes) block.reset();
    const uint64_t most = (block ? block->bytes() : 0) + room_to_grow(demand) / granule * granule;
    if (demand.bytes > most) return WorkspaceLease::refusal(most);
    if (!block) {
      const uint64_t capacity = capacity_for(demand.bytes, demand.is_mandatory ? cap_ : budget_, granule);
      block = std::make_shared<Block>(gpu_, capacity, held_bytes_);
      blocks_.emplace_back(capture.id, block);
      cuda::tie_to_graph(capture.graph, block);
    }
    block->grow_counted_to(round_up(demand.bytes, granule));
  }
  block->last_use = nullptr;
  return {block->address(), std::move(lock), {block.get(), stream}};
}

std::optional<SharedBlockClaim> GraphWorkspaces::claim_shared_block(cuda::StreamHandle stream, uint64_t bytes) {
  constexpr size_t kTableBytes = sizeof(kernels::ClaimTable);
  static_assert(kTableBytes % kWorkspaceAlignment == 0);
  const cuda::Capture capture(stream);
  const std::lock_guard lock(mutex_);
  const uint64_t granule = cuda::GrowingMemory::granule_bytes(gpu_);
  if (granule == 0) return std::nullopt;
  const uint64_t wanted = round_up(kTableBytes + bytes, granule);
  std::shared_ptr<SharedBlock> block = shared_block_.lock();
  if (const uint64_t present = block ? block->bytes() : 0; wanted > present + room_on_gpu()) return std::nullopt;
  if (!block) {
    block = std::make_shared<SharedBlock>(gpu_, capacity_for(wanted, budget_, granule), held_bytes_);
    block->grow_counted_to(wanted);
    const cuda::Stream apart_from_captures;
    cuda::fill_async(block->address(), 0, kTableBytes / sizeof(uint32_t), apart_from_captures.get());
    apart_from_captures.synchronize();
    shared_block_ = block;
  }
  const auto index =
      static_cast<size_t>(std::ranges::find_if(block->claims, &std::weak_ptr<void>::expired) - block->claims.begin());
  if (index == kernels::ClaimTable::kClaims || wanted > block->capacity()) return std::nullopt;
  block->grow_counted_to(wanted);
  const auto claim = std::make_shared<std::shared_ptr<SharedBlock>>(block);
  block->claims.resize(std::max(block->claims.size(), index + 1));
  block->claims[index] = claim;
  cuda::tie_to_graph(capture.graph, claim);
  auto* const table = static_cast<kernels::ClaimTable*>(block->address());
  return SharedBlockClaim{table, static_cast<uint32_t>(index), table + 1};
}

std::shared_ptr<GraphWorkspaces::Block> GraphWorkspaces::block_ordered_before(const cuda::Capture& capture) {
  std::erase_if(blocks_, [](const auto& entry) { return entry.second.expired(); });
  std::unordered_map<CUgraphNode_st*, std::shared_ptr<Block>> by_last_use;
  for (const auto& [id, weak] : blocks_) {
    const std::shared_ptr<Block> block = id == capture.id ? weak.lock() : nullptr;
    if (block && block->last_use != nullptr) by_last_use[block->last_use] = block;
  }
  std::shared_ptr<Block> nearest;
  if (by_last_use.empty()) return nearest;
  capture.search_ancestors([&](CUgraphNode_st* node) {
    if (const auto found = by_last_use.find(node); found != by_last_use.end()) nearest = found->second;
    return nearest != nullptr;
  });
  return nearest;
}

uint64_t GraphWorkspaces::room_to_grow(WorkspaceDemand demand) const {
  const auto rest = [](uint64_t limit, uint64_t used) { return limit - std::min(limit, used); };
  if (demand.is_mandatory) return rest(cap_, *held_bytes_);
  const std::shared_ptr<SharedBlock> shared = shared_block_.lock();
  const uint64_t shared_bytes = shared ? shared->bytes() : 0;
  const uint64_t most_of_their_own = demand.can_share ? most_for_one_call() : budget_ - most_for_one_call();
  // Where memory is short, the shared block serves more calls than one of a graph's own.
  const uint64_t kept_for_shared = demand.can_share ? rest(demand.bytes, shared_bytes) : 0;
  return std::min(rest(most_of_their_own, *held_bytes_ - shared_bytes), rest(room_on_gpu(), kept_for_shared));
}

uint64_t GraphWorkspaces::room_on_gpu() const {
  const uint64_t held = *held_bytes_;
  const uint64_t limit = std::min(budget_, modest_share_of(cuda::free_memory_bytes() + held));
  return limit - std::min(limit, held);
}

}  // namespace gemmdock::core
