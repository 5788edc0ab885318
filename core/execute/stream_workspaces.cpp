#include "core/execute/stream_workspaces.hpp"

#include "core/cuda/context.hpp"
#include "core/cuda/memory.hpp"
#include "core/support/waiting.hpp"

namespace gemmdock::core {
namespace {

constexpr uint64_t kPoolGranule = cuda::MemoryPool::kGranuleBytes;

// Asking for the free memory takes microseconds, so a stream does it once for this much workspace used. Counting bytes
// rather than time lets a program get the same plans in every run.
constexpr int64_t kBytesBetweenReviews = int64_t{512} << 20U;

int64_t charge_towards_review(uint64_t bytes, uint64_t share) {
  return static_cast<int64_t>(std::max({bytes, share / 16, uint64_t{4} << 20U}));
}

uint64_t next_share(uint64_t share, uint64_t bytes, uint64_t room) {
  if (share > room) return std::max(std::bit_floor(room), bytes <= room ? bytes : 0);
  if (bytes <= share || bytes > room) return share;
  // A little more, so that slowly rising sizes seldom grow the pool.
  const uint64_t padded = share + std::min(share, kPoolGranule);
  return padded < room ? std::max(bytes, padded) : bytes;
}

}  // namespace

WorkspaceLease StreamWorkspaces::Slot::lend(cuda::StreamHandle stream, std::unique_lock<std::mutex> lock) {
  if (block == nullptr) block = pool->allocate(share + kWorkspaceAlignment, stream);
  return {block, std::move(lock), {this, stream, &graphs}};
}

void StreamWorkspaces::Slot::take_back(cuda::StreamHandle stream) {
  if (pool->is_stream_ordered()) {
    const cuda::RelaxedCapture relaxed;
    pool->free(block, stream);
    block = nullptr;
  }
  last_use->record(stream);
}

StreamWorkspaces::~StreamWorkspaces() {
  for (const Slot& slot : slots_) {
    if (slot.block != nullptr) cuda::loaded_driver()->free.attempt(slot.block);
  }
}

void StreamWorkspaces::abandon() {
  const std::lock_guard review(review_mutex_);
  for (Slot& slot : slots_) {
    if (slot.block != nullptr) pool_->free_after_reset(slot.block);
    slot.block = nullptr;
    if (slot.last_use) slot.last_use->abandon();
    slot.graphs.abandon();
  }
  graph_pool_.abandon();
  pool_.reset();
}

size_t StreamWorkspaces::find(uint64_t owner) const {
  size_t index = 0;
  while (index < kSlots && owners_[index].load(std::memory_order_relaxed) != owner) ++index;
  return index;
}

WorkspaceLease StreamWorkspaces::acquire(cuda::StreamHandle stream, WorkspaceDemand demand) {
  unsigned long long id = 0;
  cuda::driver().stream_id(stream, &id);
  const uint64_t owner = id + 1;
  if (const size_t index = find(owner); index < kSlots) {
    Slot& slot = slots_[index];
    std::unique_lock lock(slot.mutex);
    if (owners_[index] == owner && slot.bytes_until_review > 0 && slot.pool->reserved_bytes() >= reviewed_pool_bytes_) {
      if (demand.bytes <= slot.share) {
        slot.bytes_until_review -= charge_towards_review(demand.bytes, slot.share);
        return slot.lend(stream, std::move(lock));
      }
      if (demand.bytes > slot.room && !demand.is_mandatory && !is_refusal_stale_.exchange(false)) {
        slot.bytes_until_review -= charge_towards_review(0, demand.bytes);
        return WorkspaceLease::refusal(slot.room);
      }
    }
  }
  return review(stream, owner, demand);
}

WorkspaceLease StreamWorkspaces::review(cuda::StreamHandle stream, uint64_t owner, WorkspaceDemand demand) {
  std::unique_lock review(review_mutex_);
  if (!pool_) pool_.emplace(gpu_);
  const cuda::StreamHandle* const waiting_stream = demand.is_mandatory ? &stream : nullptr;
  const uint64_t reserved = pool_->reserved_bytes();
  if (reserved < reviewed_pool_bytes_) withdraw_shares_over(0, nullptr, nullptr);
  const size_t index = claim_slot(owner, waiting_stream);
  if (index == kSlots) return WorkspaceLease::refusal(0);
  Slot& slot = slots_[index];
  std::unique_lock lock(slot.mutex);

  uint64_t limit = cap_beside_graphs();
  const uint64_t held = pool_->is_stream_ordered() ? reserved : total_shares_;
  if (!demand.is_mandatory) limit = std::min(limit, modest_share_of(cuda::free_memory_bytes() + held));
  const uint64_t old_share = slot.share;
  withdraw_shares_over(limit - std::min(limit, std::max(old_share, demand.bytes)) + old_share, &slot, waiting_stream);
  slot.room = limit - std::min(limit, total_shares_ - old_share);
  slot.bytes_until_review = kBytesBetweenReviews - charge_towards_review(std::min(demand.bytes, slot.room), old_share);
  set_share(slot, next_share(old_share, demand.bytes, slot.room));
  pool_->keep_at_most(std::min(limit, UINT64_MAX - kPoolGranule) + (graph_bytes_ == 0 ? kPoolGranule : 0));

  // The pool can neither join its blocks nor let them go while queued calls use them.
  if (slot.share != old_share && reserved + (slot.share > old_share ? slot.share : 0) > std::max(limit, kPoolGranule)) {
    const auto patience = std::chrono::seconds(demand.is_mandatory || slot.has_stalled ? 0 : 1);
    if (wait_until([&] { return slot.last_use->is_done(); }, patience)) {
      slot.last_use->synchronize();
    } else if (!demand.is_mandatory) {
      slot.has_stalled = true;
    }
    pool_->trim_to(0);
  }
  reviewed_pool_bytes_ = 0;
  WorkspaceLease lease =
      demand.bytes <= slot.share ? slot.lend(stream, std::move(lock)) : WorkspaceLease::refusal(slot.room);
  reviewed_pool_bytes_ = pool_->reserved_bytes();
  return lease;
}

void StreamWorkspaces::make_way_for_graphs() {
  const std::lock_guard review(review_mutex_);
  const uint64_t limit = cap_beside_graphs();
  if (!pool_ || std::max(total_shares_, pool_->reserved_bytes()) <= limit) return;
  withdraw_shares_over(limit, nullptr, nullptr);
  pool_->keep_at_most(limit);
  pool_->trim_to(limit);
  reviewed_pool_bytes_ = UINT64_MAX;  // Every stream's next call is a review.
}

uint64_t StreamWorkspaces::cap_beside_graphs() const {
  const uint64_t rest = cap_ - std::min(cap_, graph_bytes_.load());
  // The pool rounds up, and that must not pass the cap either.
  return rest == cap_ || cap_ < 4 * kPoolGranule ? rest
                                                 : (std::max(rest, uint64_t{1}) - 1) / kPoolGranule * kPoolGranule;
}

// Returns kSlots if all are busy. A stream whose slot is taken loses its graphs.
size_t StreamWorkspaces::claim_slot(uint64_t owner, const cuda::StreamHandle* waiting_stream) {
  if (const size_t own = find(owner); own < kSlots) return own;
  size_t index = find(0);
  for (size_t visit = 0; index == kSlots && visit <= kSlots; ++visit) {
    const size_t victim = next_victim_++ % kSlots;
    if (withdraw_share(slots_[victim], visit == kSlots ? waiting_stream : nullptr)) index = victim;
  }
  if (index == kSlots) return index;
  Slot& slot = slots_[index];
  const std::lock_guard lock(slot.mutex);
  if (!slot.last_use) slot.last_use.emplace(cuda::Event::Timing::kOff);
  slot.pool = &*pool_;
  slot.has_stalled = false;
  slot.graphs = cuda::GraphCache(&graph_pool_);
  owners_[index] = owner;
  return index;
}

// From a stream whose calls are done; or from any, if `waiting_stream` may wait for them.
bool StreamWorkspaces::withdraw_share(Slot& slot, const cuda::StreamHandle* waiting_stream) {
  std::unique_lock lock(slot.mutex, std::try_to_lock);
  if (!lock && waiting_stream == nullptr) return false;
  if (!lock) lock.lock();
  if (slot.last_use->is_done()) {
    slot.last_use->synchronize();  // Only this tells the pool.
  } else if (waiting_stream != nullptr) {
    slot.last_use->hold_back(*waiting_stream);
  } else {
    return false;
  }
  set_share(slot, 0);
  slot.bytes_until_review = 0;
  return true;
}

void StreamWorkspaces::withdraw_shares_over(uint64_t limit, const Slot* spared,
                                            const cuda::StreamHandle* waiting_stream) {
  for (size_t visit = 0; visit < (waiting_stream != nullptr ? 2 : 1) * kSlots && total_shares_ > limit; ++visit) {
    Slot& slot = slots_[visit % kSlots];
    if (&slot != spared && slot.share > 0) withdraw_share(slot, visit >= kSlots ? waiting_stream : nullptr);
  }
}

void StreamWorkspaces::set_share(Slot& slot, uint64_t share) {
  if (share != slot.share && slot.block != nullptr) {
    slot.last_use->synchronize();
    cuda::driver().free(std::exchange(slot.block, nullptr));
  }
  total_shares_ += share - std::exchange(slot.share, share);
}

}  // namespace gemmdock::core
