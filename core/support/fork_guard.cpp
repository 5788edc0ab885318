#include "core/support/fork_guard.hpp"

#include <pthread.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <utility>

#include "core/support/hash.hpp"
#include "core/support/waiting.hpp"

namespace gemmdock::core {
namespace {

constexpr std::chrono::seconds kLongestForkWait(2);

struct alignas(64) GuardCount {
  std::atomic<int> threads{0};
};
constinit std::array<GuardCount, 64> guard_counts;
constinit std::atomic<int> pending_forks{0};
thread_local int guard_depth = 0;

std::atomic<int>& own_count() {
  return guard_counts[mix(reinterpret_cast<uintptr_t>(&guard_depth)) % guard_counts.size()].threads;
}

// The thread then waits too, as its next step may be into a library that was loaded too late to hear of this fork.
bool leave_and_let_forks_pass() {
  --own_count();
  return wait_until([] { return pending_forks == 0; }, 2 * kLongestForkWait);
}

void enter_between_forks() {
  for (bool is_patient = true; ++own_count(), is_patient && pending_forks > 0;) is_patient = leave_and_let_forks_pass();
}

void before_fork() {
  ++pending_forks;
  if (guard_depth > 0) --own_count();
  const auto is_clear = [](const GuardCount& count) { return count.threads == 0; };
  wait_until([&] { return std::ranges::all_of(guard_counts, is_clear); }, kLongestForkWait);
}

void after_fork_in_parent() {
  if (guard_depth > 0) ++own_count();
  --pending_forks;
}

void after_fork_in_child() {
  for (GuardCount& count : guard_counts) count.threads = 0;
  if (guard_depth > 0) ++own_count();
  pending_forks = 0;
}

[[gnu::constructor]] void hold_forks_back() { pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child); }

}  // namespace

ForkGuard::ForkGuard() noexcept {
  if (guard_depth++ == 0) enter_between_forks();
}

ForkGuard::~ForkGuard() {
  if (--guard_depth == 0) leave_and_let_forks_pass();
}

ForkGuard::Pause::Pause() noexcept : depth_(std::exchange(guard_depth, 0)) {
  if (depth_ > 0) --own_count();
}

ForkGuard::Pause::~Pause() {
  if (depth_ > 0) enter_between_forks();
  guard_depth = depth_;
}

}  // namespace gemmdock::core
