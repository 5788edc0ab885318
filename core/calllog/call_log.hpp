// The log that GEMMDOCK_LOG asks for: a CSV shape list, to which many processes can append at once.
// It needs no library beyond the C++ one, since the drop-ins are loaded into every program.
#pragma once

#include <array>
#include <chrono>
#include <compare>
#include <cstdint>
#include <map>
#include <mutex>
#include <span>
#include <string>
#include <string_view>

namespace gemmdock::core {

// A column-major call. Text given to the log holds no comma or quote, and all but a variant's name must live as long as
// the process.
struct LoggedShape {
  std::string_view function;
  int64_t m = 0, n = 0, k = 0, batch = 1;
  bool transpose_a = false, transpose_b = false;

  auto operator<=>(const LoggedShape&) const = default;  // NOLINT(modernize-use-nullptr)
};

class CallLog {
 public:
  // Null unless GEMMDOCK_LOG is set. Writes when the process exits, and about once a minute before that.
  static CallLog* instance();

  // `served_by` is a variant's name, or the library that the call was forwarded to for `reason`. Ignores empty shapes.
  void add(const LoggedShape& shape, std::string_view served_by, std::string_view reason = {}) noexcept;

  // For the share that a range guard recomputed: a counter within counters(), to which one call of this shape may add.
  uint64_t* counter_for(const LoggedShape& shape) noexcept;
  std::span<uint64_t> counters() { return counters_; }

 private:
  static constexpr size_t kMostShapes = 8192;

  struct Entry {
    size_t counter = 0;
    uint64_t recomputed_before = 0;
    bool is_counted = false;
    std::map<std::pair<std::string, std::string_view>, uint64_t> calls{};
  };

  explicit CallLog(std::string path) : path_(std::move(path)) {}
  Entry& entry_of(const LoggedShape& shape);
  std::string take_rows();
  void flush() noexcept;

  alignas(65536) std::array<uint64_t, kMostShapes> counters_{};  // Whole pages, which a GPU can map.
  std::string path_;                                             // Empty for standard error.
  std::mutex mutex_;
  std::map<LoggedShape, Entry> entries_;
  std::chrono::steady_clock::time_point flushed_at_ = std::chrono::steady_clock::now();
  bool exiting_ = false;
  bool warned_ = false;
};

}  // namespace gemmdock::core
