#include "tools/dropin/cublas/recomputed_counters.hpp"

#include <algorithm>
#include <atomic>

#include "tools/dropin/cublas/backend.hpp"

namespace gemmdock::cublas {
namespace {

using Totals = std::span<uint64_t, core::CallLog::kCounters>;

// Never destroyed, since the log is written at exit.
class ContextCounters {
 public:
  ContextCounters(const cuda::Driver& driver, uint64_t id, ContextCounters* older)
      : context_id(id), next(older), driver_(driver) {
    constexpr unsigned kNonBlocking = 1;
    const RelaxedThread relaxed(driver);
    void* memory = nullptr;
    const bool is_ready =
        driver.current_context.attempt(&context_) == cuda::kSuccess &&
        driver.create_stream.attempt(&stream_, kNonBlocking) == cuda::kSuccess &&
        driver.allocate.attempt(&memory, sizeof(seen_)) == cuda::kSuccess &&
        driver.fill_async.attempt(memory, 0, sizeof(seen_) / sizeof(uint32_t), stream_) == cuda::kSuccess &&
        driver.synchronize_stream.attempt(stream_) == cuda::kSuccess;
    if (!is_ready) return;
    counters_ = static_cast<uint64_t*>(memory);
    buffer_id_ = current_buffer_id();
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
  // Unlike the handles of a context that has ended, an address is always safe to ask about.
  [[nodiscard]] unsigned long long current_buffer_id() const {
    unsigned long long id = 0;
    auto attribute = cuda::PointerAttribute::kBufferId;
    void* result = &id;
    driver_.pointer_attributes.attempt(1, &attribute, &result, counters_);
    return id;
  }

  bool fetch() {
    if (current_buffer_id() != buffer_id_ || driver_.push_context.attempt(context_) != cuda::kSuccess) return false;
    const RelaxedThread relaxed(driver_);
    const bool has_fetched =
        driver_.copy_async.attempt(seen_.data(), counters_, sizeof(seen_), stream_) == cuda::kSuccess &&
        driver_.synchronize_stream.attempt(stream_) == cuda::kSuccess;
    driver_.pop_context.attempt(&context_);
    return has_fetched;
  }

  const cuda::Driver& driver_;
  cuda::ContextHandle context_ = nullptr;
  cuda::StreamHandle stream_ = nullptr;
  uint64_t* counters_ = nullptr;
  unsigned long long buffer_id_ = 0;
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
    if (find_counters(context_id) == nullptr)
      newest_counters = new ContextCounters(*driver, context_id, newest_counters);
    counters = find_counters(context_id);
  }
  const std::optional<size_t> index = counters->at(0) != nullptr ? log.counter_for(shape, read_totals) : std::nullopt;
  return index ? counters->at(*index) : nullptr;
}

}  // namespace gemmdock::cublas
