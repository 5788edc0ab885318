// Measured winners, stored as versioned JSON with one record a line.
#pragma once

#include <gemmdock/plugin.h>

#include <compare>
#include <filesystem>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "core/config/settings.hpp"

namespace gemmdock::core {

struct TuningKey {
  std::string device;  // Device::name
  Accuracy accuracy = Accuracy::kFp32;
  int64_t m = 0, n = 0, k = 0, batch = 1;  // Of the column-major problem.
  bool transpose_a = false, transpose_b = false;

  auto operator<=>(const TuningKey&) const = default;  // NOLINT(modernize-use-nullptr)
};

TuningKey tuning_key(std::string_view device_name, Accuracy accuracy, const gemmdock_problem& problem);

struct TuningRecord {
  std::string variant;  // "plugin/variant"
  std::string plugin_version;
  double seconds = 0;
};

struct TuningTable {
  std::map<TuningKey, TuningRecord> records;
  std::string warning;  // Why the file was ignored; empty if it was read or does not exist.
};

// Never throws for a bad file: that gives an empty table with a warning.
TuningTable read_tuning(const std::filesystem::path& file);

// Adds or replaces one record, under a lock and atomically, and makes the folder if needed. A damaged or outdated file
// is first copied aside; the result then says where, and is otherwise empty. Throws GEMMDOCK_SYSTEM_ERROR.
std::string store_tuning(const std::filesystem::path& file, const TuningKey& key, const TuningRecord& record);

}  // namespace gemmdock::core
