#include "tests/support/emulator/emulator.hpp"

#include <ucontext.h>

#include <algorithm>
#include <cstring>
#include <deque>
#include <limits>
#include <string>
#include <vector>

#include "tests/support/emulator/guarded_floats.hpp"

namespace gemmdock::shim {
namespace {

constexpr uint32_t kWarpLanes = 32;
constexpr size_t kStackFloats = 16384;
constexpr float kPoison = std::numeric_limits<float>::quiet_NaN();

struct Barrier {
  uint32_t arrived = 0;
  uint64_t openings = 0;
};

struct Copy {
  void* target;
  std::array<std::byte, 16> data;
  int bytes;
  int group;
};

// A context points into itself, so a fiber never moves. Making one is slow, so they serve launch after launch.
struct Fiber {
  Fiber() { getcontext(&context); }

  ucontext_t context{};
  GuardedFloats stack{kStackFloats};
  const Barrier* barrier = nullptr;
  uint64_t awaited_opening = 0;
  const std::function<bool()>* condition = nullptr;
  bool ended = false;
  std::vector<Copy> copies;
  int committed_groups = 0;
};

struct Block {
  explicit Block(const Launch& launch)
      : shared(launch.shared_bytes / sizeof(float)), warp_barriers((launch.threads + kWarpLanes - 1) / kWarpLanes) {}

  GuardedFloats shared;
  Barrier barrier;
  std::vector<Barrier> warp_barriers;
  uint32_t running = 0;
  bool waited_for_prior_grids = false;
};

// Runs the clusters of one launch, one after the other.
class Scheduler {
 public:
  Scheduler(const Launch& launch, Order order, const std::function<void()>& kernel)
      : launch_(launch), order_(order), kernel_(kernel) {
    for (uint32_t rank = 0; rank < launch.cluster_blocks; ++rank) blocks_.emplace_back(launch);
    while (fibers().size() < launch.cluster_blocks * launch.threads) fibers().emplace_back();
    current = this;
  }

  void run_grid() {
    block_size = {launch_.threads};
    grid_size = launch_.grid;
    const uint32_t step_x = launch_.cluster_along_x ? launch_.cluster_blocks : 1;
    const uint32_t step_y = launch_.cluster_blocks / step_x;
    const uint32_t clusters_x = grid_size.x / step_x;
    const uint32_t clusters_y = grid_size.y / step_y;
    const uint32_t clusters = clusters_x * clusters_y * grid_size.z;
    for (uint32_t turn = 0; turn < clusters; ++turn) {
      const uint32_t cluster = in_order(turn, clusters);
      const uint32_t rest = cluster / clusters_x;
      run_cluster({cluster % clusters_x * step_x, rest % clusters_y * step_y, rest / clusters_y});
    }
  }

  // The rest is for the fiber that is running.
  [[nodiscard]] const Launch& launch() const { return launch_; }
  Block& block(uint32_t rank) { return blocks_[rank]; }
  Block& block() { return blocks_[rank_]; }
  Fiber& fiber(uint32_t thread) { return fibers()[rank_ * launch_.threads + thread]; }
  Fiber& fiber() { return fiber(thread_index.x); }
  Barrier& cluster_barrier() { return cluster_barrier_; }

  void wait_at(Barrier& barrier, uint32_t threads) {
    fiber().barrier = &barrier;
    fiber().awaited_opening = barrier.openings + 1;
    if (++barrier.arrived == threads) barrier = {0, barrier.openings + 1};
    swapcontext(&fiber().context, &context_);
  }

  void wait_until(const std::function<bool()>& condition) {
    if (condition()) return;
    fiber().condition = &condition;
    swapcontext(&fiber().context, &context_);
    fiber().condition = nullptr;
  }

  [[nodiscard]] uint32_t rank() const { return rank_; }

  // An exception cannot leave a fiber, so the scheduler throws it instead, and never resumes the fiber.
  void require(bool condition, const char* fault) {
    if (condition) return;
    fault_ = fault;
    swapcontext(&fiber().context, &context_);
  }

  static inline Scheduler* current = nullptr;

 private:
  static std::deque<Fiber>& fibers() {
    static std::deque<Fiber> pool;
    return pool;
  }

  static void run_thread() {
    current->kernel_();
    current->fiber().ended = true;
  }

  [[nodiscard]] uint32_t in_order(uint32_t turn, uint32_t count) const {
    return order_ == Order::kForward ? turn : count - 1 - turn;
  }

  // Each block runs as far ahead of the others as its barriers allow.
  void run_cluster(Index first_block) {
    for (rank_ = 0; rank_ < launch_.cluster_blocks; ++rank_) start_block();
    for (bool progress = true; progress;) {
      progress = false;
      for (uint32_t turn = 0; turn < launch_.cluster_blocks; ++turn) {
        rank_ = in_order(turn, launch_.cluster_blocks);
        block_index = first_block;
        (launch_.cluster_along_x ? block_index.x : block_index.y) += rank_;
        while (resume_threads()) progress = true;
        if (block().running == 0) std::fill(block().shared.begin(), block().shared.end(), kPoison);
      }
    }
    for (const Block& ended : blocks_) {
      if (ended.running > 0) throw KernelFault("threads wait at a barrier that others never reach");
      if (launch_.dependent && !ended.waited_for_prior_grids) {
        throw KernelFault("a block of a dependent launch never waits for the grids before it");
      }
    }
  }

  void start_block() {
    std::fill(block().shared.begin(), block().shared.end(), kPoison);
    block().running = launch_.threads;
    block().waited_for_prior_grids = false;
    for (uint32_t thread = 0; thread < launch_.threads; ++thread) {
      Fiber& fresh = fiber(thread);
      fresh.barrier = nullptr;
      fresh.condition = nullptr;
      fresh.ended = false;
      fresh.copies.clear();
      fresh.committed_groups = 0;
      fresh.context.uc_stack = {fresh.stack.begin(), 0, kStackFloats * sizeof(float)};
      fresh.context.uc_link = &context_;
      makecontext(&fresh.context, run_thread, 0);
    }
  }

  // Gives one turn to each thread of the block that can run, and returns whether there was any.
  bool resume_threads() {
    bool resumed = false;
    for (uint32_t turn = 0; turn < launch_.threads; ++turn) {
      thread_index = {in_order(turn, launch_.threads), 0, 0};
      Fiber& next = fiber();
      if (next.ended || (next.barrier != nullptr && next.barrier->openings < next.awaited_opening)) continue;
      if (next.condition != nullptr && !(*next.condition)()) continue;
      swapcontext(&context_, &next.context);
      if (fault_ != nullptr) throw KernelFault(fault_);
      if (next.ended) --block().running;
      resumed = true;
    }
    return resumed;
  }

  const Launch& launch_;
  Order order_;
  const std::function<void()>& kernel_;
  std::vector<Block> blocks_;
  Barrier cluster_barrier_;
  uint32_t rank_ = 0;
  ucontext_t context_{};
  const char* fault_ = nullptr;
};

Scheduler& scheduler() { return *Scheduler::current; }

bool is_multiple(const void* address, int bytes) { return reinterpret_cast<uintptr_t>(address) % bytes == 0; }

}  // namespace

void run(const Launch& launch, Order order, const std::function<void()>& kernel) {
  Scheduler(launch, order, kernel).run_grid();
}

void sync_warp() { scheduler().wait_at(scheduler().block().warp_barriers[thread_index.x / kWarpLanes], kWarpLanes); }

void sync_block() { scheduler().wait_at(scheduler().block().barrier, block_size.x); }

void sync_cluster() {
  scheduler().wait_at(scheduler().cluster_barrier(), block_size.x * scheduler().launch().cluster_blocks);
}

void wait_until(const std::function<bool()>& condition) { scheduler().wait_until(condition); }

uint32_t cluster_rank() { return scheduler().rank(); }

float* dynamic_shared() { return scheduler().block().shared.begin(); }

const float* in_cluster_block(const float* local, int rank) {
  scheduler().require(static_cast<uint32_t>(rank) < scheduler().launch().cluster_blocks,
                      "no such block in the cluster");
  return scheduler().block(rank).shared.begin() + (local - dynamic_shared());
}

// The target is poisoned at once, since on a GPU the data may land at any time from now on.
void start_copy(void* shared, const void* global, int bytes, int source_bytes) {
  scheduler().require(is_multiple(shared, bytes) && (source_bytes == 0 || is_multiple(global, bytes)),
                      "an asynchronous copy is misaligned");
  scheduler().require(!scheduler().launch().dependent || scheduler().block().waited_for_prior_grids,
                      "a copy starts before the grids ahead have ended");
  Fiber& fiber = scheduler().fiber();
  Copy& copy = fiber.copies.emplace_back(Copy{shared, {}, bytes, fiber.committed_groups});
  if (source_bytes > 0) std::memcpy(copy.data.data(), global, source_bytes);
  std::fill_n(static_cast<float*>(shared), bytes / sizeof(float), kPoison);
}

void commit_copies() { ++scheduler().fiber().committed_groups; }

void wait_for_copies(int pending_groups) {
  Fiber& fiber = scheduler().fiber();
  auto copy = fiber.copies.begin();
  for (; copy != fiber.copies.end() && copy->group < fiber.committed_groups - pending_groups; ++copy) {
    std::memcpy(copy->target, copy->data.data(), copy->bytes);
  }
  fiber.copies.erase(fiber.copies.begin(), copy);
}

void wait_for_prior_grids() { scheduler().block().waited_for_prior_grids = true; }

}  // namespace gemmdock::shim
