#include "tools/dropin/cublas/recomputed_counters.hpp"

#include <algorithm>
#include <atomic>

#include "tools/dropin/cublas/backend.hpp"
#include "tools/dropin/cublas/context_memory.hpp"

namespace gemmdock::cublas {
namespace {

using Totals = std::span<uint64_t, core::CallLog::kCounters>;

// Never destroyed, since the log is written at exit.
class ContextCounters {
 public:
  ContextCounters(const cuda::Driver& driver, uint64_t id, ContextCounters* older)
      : context_id(id), next(older), driver_(driver), memory_(driver, sizeof(seen_)) {
    constexpr unsigned kNonBlocking = 1;
    const bool is_ready =
        memory_.words() != nullptr && driver.create_stream.attempt(&stream_, kNonBlocking) == cuda::kSuccess &&
        driver.fill_async.attempt(memory_.words(), 0, sizeof(seen_) / sizeof(uint32_t), stream_) == cuda::kSuccess &&
        driver.synchronize_stream.attempt(stream_) == cuda::kSuccess;
    if (is_ready) counters_ = memory_.words();
  }

  [[nodiscard]] uint64_t* at(size_t index) const { return counters_ != nullptr ? counters_ + index : nullptr; }

  // Waits for none of the program's work. Returns false, once, if the counters have ended with their context.
  bool add_to(Totals totals) {
    const bool is_whole = counters_ == nullptr || has_ended_ || fetch();
    has_ended_ = has_ended_ || !is_whole;
    std::ranges::transform(totals, seen_, totals.begin(), std::plus());
    return is_whole;
  }

  const uint64_t context_id;
  ContextCounters* const next;

 private:
  bool fetch() {
    return memory_.in_context([&] {
      const RelaxedThread relaxed(driver_);
      return driver_.copy_async.attempt(seen_.data(), counters_, sizeof(seen_), stream_) == cuda::kSuccess &&
             driver_.synchronize_stream.attempt(stream_) == cuda::kSuccess;
    });
  }

  const cuda::Driver& driver_;
  ContextMemory memory_;
  cuda::StreamHandle stream_ = nullptr;
  uint64_t* counters_ = nullptr;
  bool has_ended_ = false;
  std::array<uint64_t, Totals::extent> seen_{};
};

constinit std::atomic<ContextCounters*> newest_counters{nullptr};

ContextCounters* find_counters(uint64_t context_id) {
  ContextCounters* counters = newest_counters;
  while (counters != nullptr && counters->context_id != context_id) counters = counters->next;
  return counters;
}

bool read_totals(Totals totals) {
  std::ranges::fill(totals, 0);
  bool is_whole = true;
  for (ContextCounters* counters = newest_counters; counters != nullptr; counters = counters->next) {
    is_whole = counters->add_to(totals) && is_whole;
  }
  return is_whole;
}

}  // namespace

uint64_t* recomputed_counter(core::CallLog& log, const core::LoggedShape& shape, uint64_t context_id, void* stream) {
  const cuda::Driver* driver = program_driver();
  // A graph's replays are not counted as calls.
  if (context_id == kNoContext || !is_executing(*driver, stream)) return nullptr;
  const ContextCounters* counters = find_counters(context_id);
  if (counters == nullptr) {
    static constinit std::mutex adding;
    const std::lock_guard lock(adding);
    const RelaxedThread relaxed(*driver);
    if (find_counters(context_id) == nullptr)
      newest_counters = new ContextCounters(*driver, context_id, newest_counters);
    counters = find_counters(context_id);
  }
  const std::optional<size_t> index = counters->at(0) != nullptr ? log.counter_for(shape, read_totals) : std::nullopt;
  return index ? counters->at(*index) : nullptr;
}

}  // namespace gemmdock::cublas
