// The log that GEMMDOCK_LOG asks for: a CSV shape list, to which many processes can append at once.
// It needs no library beyond the C++ one, since the drop-ins are loaded into every program.
#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <ctime>
#include <mutex>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/problem/key.hpp"

namespace gemmdock::core {

// A column-major call. Text given to the log holds no comma or quote, and all but a variant's name must live as long as
// the process.
struct LoggedShape {
  std::string_view function;
  ProblemKey problem;

  auto operator<=>(const LoggedShape&) const = default;  // NOLINT(modernize-use-nullptr)
};

class CallLog {
 public:
  // Null unless GEMMDOCK_LOG is set. Writes when the process exits, and about once a minute before that.
  static CallLog* instance();

  // `served_by` is a variant's name, or the library that the call was forwarded to for `reason`. Ignores empty shapes.
  void add(const LoggedShape& shape, std::string_view served_by, std::string_view reason = {}) noexcept;

  // For the share that a range guard recomputed. The counters are the caller's, who adds one call of this shape to the
  // one with the index returned. `read` gives their totals when rows are written, or false if it has lost some.
  static constexpr size_t kCounters = 8192;
  using CounterReader = bool (*)(std::span<uint64_t, kCounters> totals);
  std::optional<size_t> counter_for(const LoggedShape& shape, CounterReader read) noexcept;

 private:
  struct Tally {
    std::string_view served_by, reason;
    uint64_t count = 0;

    auto operator<=>(const Tally&) const = default;  // NOLINT(modernize-use-nullptr)
  };

  // Nearly every shape has one outcome, which is kept inline: a loop over thousands of shapes pays for each cache line.
  struct Entry {
    LoggedShape shape;
    Tally first{};
    bool is_counted = false;
    uint64_t recomputed_before = 0;
    std::vector<Tally> others{};
  };

  struct Table {
    std::vector<Entry> entries;                    // An entry's place is also its counter's.
    std::array<uint16_t, 4 * kCounters> places{};  // By the hash of a shape: its entry's place plus one.
    std::set<std::string, std::less<>> names;      // Behind each `served_by`.
  };

  explicit CallLog(std::string path) : path_(std::move(path)) {}
  Entry& entry_of(const LoggedShape& shape);
  std::string take_rows();
  void flush() noexcept;
  void start_afresh_in_child() noexcept;

  std::string path_;  // Empty for standard error.
  std::mutex mutex_;
  Table table_;
  CounterReader read_counters_ = nullptr;
  std::array<uint64_t, kCounters> totals_{};
  std::time_t flushed_at_ = std::time(nullptr);
  bool exiting_ = false;
  bool warned_ = false;
};

}  // namespace gemmdock::core
