#include "tools/dropin/cublas/timed_call.hpp"

#include <unistd.h>

#include <algorithm>
#include <bit>
#include <chrono>
#include <cstdlib>
#include <mutex>

#include "core/support/hash.hpp"
#include "tools/dropin/cublas/backend.hpp"
#include "tools/dropin/cublas/context_memory.hpp"
#include "tools/dropin/cublas/recomputed_counters.hpp"

namespace gemmdock::cublas {

struct TimingSlot {
  enum class State : uint8_t { kFree, kRecording, kQueued };

  std::atomic<State> state{State::kFree};
  CUevent_st *start = nullptr, *stop = nullptr, *copied = nullptr;
  cuda::StreamHandle stream = nullptr;
  const uint64_t* counter = nullptr;  // On the GPU.
  uint64_t* counts = nullptr;         // Pinned: the counter before the call, and after.
  dropin::SummaryRow* row = nullptr;
};

namespace {

using State = TimingSlot::State;
using Clock = std::chrono::steady_clock;
constexpr auto kRelaxed = std::memory_order_relaxed;

// Never destroyed, since it is read at exit.
class ContextTimers {
 public:
  ContextTimers(const cuda::Driver& driver, uint64_t id, ContextTimers* older)
      : context_id(id), next(older), driver_(driver), counters_(driver, kSlots * sizeof(uint64_t)) {
    if (driver.allocate_pinned.attempt(&counts_, 2 * kSlots * sizeof(uint64_t), 0) != cuda::kSuccess) counts_ = nullptr;
  }

  // Null if all are in use. Its counter holds any number.
  TimingSlot* take_slot() {
    collect();
    auto* const slot =
        std::ranges::find_if(slots_, [](const TimingSlot& other) { return other.state == State::kFree; });
    if (slot == slots_.end() || counts_ == nullptr || counters_.words() == nullptr) return nullptr;
    for (CUevent_st** event : {&slot->start, &slot->stop, &slot->copied}) {
      CUevent_st* made = *event;
      if (made == nullptr && driver_.create_event.attempt(&made, 0) != cuda::kSuccess) return nullptr;
      *event = made;
    }
    slot->counts = static_cast<uint64_t*>(counts_) + 2 * (slot - slots_.begin());
    slot->state = State::kRecording;
    return slot;
  }

  [[nodiscard]] uint64_t* counter_of(const TimingSlot& slot) const {
    return counters_.words() + (&slot - slots_.data());
  }

  void collect_at_exit() {
    counters_.in_context([&] {
      const RelaxedThread relaxed(driver_);
      collect();
      return true;
    });
  }

  const uint64_t context_id;
  ContextTimers* const next;

 private:
  static constexpr size_t kSlots = 32;

  void collect() {
    for (TimingSlot& slot : slots_) {
      if (slot.state != State::kQueued) continue;
      const cuda::Result result = driver_.query_event.attempt(slot.copied);
      if (result == cuda::kNotReady) continue;
      float milliseconds = 0;
      if (result == cuda::kSuccess &&
          driver_.elapsed_milliseconds.attempt(&milliseconds, slot.start, slot.stop) == cuda::kSuccess) {
        dropin::SummaryRow& row = *slot.row;
        row.latest_seconds[row.samples++ % row.latest_seconds.size()] = milliseconds / 1000;
        row.sampled_recomputed_elements += slot.counts[1] - slot.counts[0];
      }
      slot.state = State::kFree;
    }
  }

  const cuda::Driver& driver_;
  ContextMemory counters_;
  void* counts_ = nullptr;
  std::array<TimingSlot, kSlots> slots_{};
};

// Only ever tried, so that no call waits for it, not even in the child of a fork.
constinit std::mutex timers_mutex;
constinit ContextTimers* newest_timers = nullptr;

void collect_all_at_exit() {
  const std::unique_lock lock(timers_mutex, std::try_to_lock);
  for (ContextTimers* timers = lock ? newest_timers : nullptr; timers != nullptr; timers = timers->next)
    timers->collect_at_exit();
}

ContextTimers* timers_of(const cuda::Driver& driver, uint64_t context_id) {
  for (ContextTimers* timers = newest_timers; timers != nullptr; timers = timers->next) {
    if (timers->context_id == context_id) return timers;
  }
  if (newest_timers == nullptr) {
    static const pid_t owner = getpid();  // CUDA does not survive a fork.
    std::atexit([] {
      if (getpid() == owner) collect_all_at_exit();
    });
  }
  auto* const made = new (std::nothrow) ContextTimers(driver, context_id, newest_timers);
  if (made != nullptr) newest_timers = made;
  return made;
}

// A sample costs some microseconds, so after a first burst there is at most one in this time.
bool is_time_for_a_sample() {
  constexpr auto kInterval = std::chrono::milliseconds(4);
  constexpr int kBurst = 64;
  static constinit std::atomic<Clock::time_point> next{};
  const Clock::time_point now = Clock::now(), allowed = next.load(kRelaxed);
  if (now < allowed) return false;
  next.store(std::max(allowed, now - kBurst * kInterval) + kInterval, kRelaxed);
  return true;
}

// The 2nd, 4th, 8th... call of a shape is due, and every 1024th. The first may load code. Shapes whose hashes collide,
// and threads that race, merely shift the turns.
class Turns {
 public:
  static Turns& of(const core::ProblemKey& problem) {
    static constinit std::array<Turns, 8192> all{};
    return all[core::hash_bytes(problem) % all.size()];
  }

  bool count_call_and_ask_if_due() {
    const uint32_t calls = calls_.load(kRelaxed) + 1;
    calls_.store(calls, kRelaxed);
    return samples_.load(kRelaxed) + 1 < std::bit_width(calls) + calls / 1024;
  }
  void count_sample() { samples_.fetch_add(1, kRelaxed); }

 private:
  std::atomic<uint32_t> calls_{0}, samples_{0};
};

}  // namespace

void TimedCall::begin(gemmdock_call& call, const core::LoggedShape& shape, core::CallLog* log) noexcept try {
  Turns& turns = Turns::of(shape.problem);
  if (!turns.count_call_and_ask_if_due() || !is_time_for_a_sample()) return;
  const cuda::Driver* driver = program_driver();
  const uint64_t context_id = current_context_id();
  if (context_id == kNoContext || !is_executing(*driver, call.stream)) return;
  uint64_t* const logs_counter = log != nullptr ? recomputed_counter(*log, shape, context_id, call.stream) : nullptr;

  const std::unique_lock lock(timers_mutex, std::try_to_lock);
  if (!lock) return;
  const RelaxedThread relaxed(*driver);
  ContextTimers* const timers = timers_of(*driver, context_id);
  TimingSlot* const slot = timers != nullptr ? timers->take_slot() : nullptr;
  if (slot == nullptr) return;
  call.recomputed_elements = logs_counter != nullptr ? logs_counter : timers->counter_of(*slot);
  slot->counter = call.recomputed_elements;
  slot->stream = static_cast<cuda::StreamHandle>(call.stream);
  if (driver->copy_async.attempt(slot->counts, slot->counter, sizeof(uint64_t), slot->stream) != cuda::kSuccess ||
      driver->record_event.attempt(slot->start, slot->stream) != cuda::kSuccess) {
    call.recomputed_elements = nullptr;
    slot->state = State::kFree;
    return;
  }
  turns.count_sample();
  slot_ = slot;
} catch (const std::bad_alloc&) {  // A lost sample must not fail the program's call.
}

void TimedCall::end(dropin::SummaryRow* row) noexcept {
  if (slot_ == nullptr) return;
  const cuda::Driver& driver = *program_driver();
  slot_->row = row;
  const bool is_queued =
      row != nullptr && driver.record_event.attempt(slot_->stop, slot_->stream) == cuda::kSuccess &&
      driver.copy_async.attempt(slot_->counts + 1, slot_->counter, sizeof(uint64_t), slot_->stream) == cuda::kSuccess &&
      driver.record_event.attempt(slot_->copied, slot_->stream) == cuda::kSuccess;
  slot_->state = is_queued ? State::kQueued : State::kFree;
}

void describe_gpu(dropin::SummaryTable& table) noexcept {
  if (table.has_gpu.load(kRelaxed)) return;
  const cuda::Driver* driver = program_driver();
  int gpu = 0;
  if (driver == nullptr || driver->context_device.attempt(&gpu) != cuda::kSuccess || table.has_gpu.exchange(true))
    return;
  driver->device_name.attempt(table.gpu_name.data(), static_cast<int>(table.gpu_name.size()) - 1, gpu);
  using enum cuda::DeviceAttribute;
  for (const cuda::DeviceAttribute attribute :
       {kClockKilohertz, kMultiprocessors, kMemoryClockKilohertz, kMemoryBusBits, kL2Bytes, kThreadsPerMultiprocessor,
        kCapabilityMajor, kCapabilityMinor, kSharedBytesPerMultiprocessor, kSharedBytesPerBlockOptIn}) {
    driver->device_attribute.attempt(&table.gpu_attributes[static_cast<size_t>(attribute)], attribute, gpu);
  }
}

}  // namespace gemmdock::cublas
