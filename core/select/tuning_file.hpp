// Adds records to a tuning file, at a cost that does not grow with the records already there.
#pragma once

#include <chrono>

#include "core/select/tuning.hpp"

namespace gemmdock::core {

// As a record's variant: nothing was measurably faster than the choice by estimates, which therefore stands.
constexpr std::string_view kNoWinner = "auto";

class TuningFile {
 public:
  explicit TuningFile(std::filesystem::path file);

  // As last read or written.
  [[nodiscard]] const TuningTable& table() const { return table_; }

  // Adds or replaces a record. It is written at once, unless writing would then take over a twentieth of the time.
  std::string add(const TuningKey& key, const TuningRecord& record);

  // Writes the records that wait, under a lock and atomically, and makes the folder if needed. A damaged or outdated
  // file is first copied aside; the result then says where, and is otherwise empty. Throws GEMMDOCK_SYSTEM_ERROR.
  std::string flush();

 private:
  using Clock = std::chrono::steady_clock;

  std::filesystem::path file_;
  std::string text_;  // What `table_` came from; empty if it has no valid records.
  TuningTable table_;
  std::map<TuningKey, TuningRecord> waiting_;
  Clock::time_point next_flush_;
};

}  // namespace gemmdock::core
