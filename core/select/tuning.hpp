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
#include "core/problem/key.hpp"
#include "core/registry/registry.hpp"

namespace gemmdock::core {

// What else decides the winner of a problem.
struct TuningConditions {
  int64_t alignment = 0;  // In bytes, up to 16: of every column of A, B and C.
  bool beta_is_zero = false;
  int64_t threads = 0;  // Zero on a GPU.

  auto operator<=>(const TuningConditions&) const = default;  // NOLINT(modernize-use-nullptr)
};

struct TuningKey {
  std::string device;  // Device::name
  Accuracy accuracy = Accuracy::kFp32;
  ProblemKey problem;                            // Column-major.
  std::optional<TuningConditions> conditions{};  // A record that states none holds under all.

  auto operator<=>(const TuningKey&) const = default;  // NOLINT(modernize-use-nullptr)
};

TuningKey tuning_key(std::string_view device_name, uint32_t cpu_threads, Accuracy accuracy,
                     const gemmdock_problem& problem);

struct TuningRecord {
  std::string variant;         // "plugin/variant"
  std::string plugin_version;  // From build_of(); or the bare version, which holds for every build of it.
  double seconds = 0;

  [[nodiscard]] bool is_for(const Plugin& plugin) const {
    return plugin_version == plugin.version || plugin_version == build_of(plugin);
  }
};

struct TuningTable {
  std::map<TuningKey, TuningRecord> records;
  std::string warning;  // Why the file was ignored; empty if it was read or does not exist.

  // The record for these conditions, or else one that states none, or else null.
  [[nodiscard]] const TuningRecord* find(TuningKey key) const;
};

// Never throws for a bad file: that gives an empty table with a warning.
TuningTable read_tuning(const std::filesystem::path& file);

}  // namespace gemmdock::core
