// What a user can set for the library, from a config file, the environment or the C API.
#pragma once

#include <gemmdock/gemmdock.h>

#include <cstdint>
#include <filesystem>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/config/yaml.hpp"
#include "core/cuda/jit_options.hpp"

namespace gemmdock::core {

enum class Accuracy : uint32_t {
  kStrict = GEMMDOCK_ACCURACY_STRICT,
  kFp32 = GEMMDOCK_ACCURACY_FP32,
  kTf32 = GEMMDOCK_ACCURACY_TF32
};

struct DeviceChoice {
  enum class Kind { kAuto, kCpu, kCuda };
  Kind kind = Kind::kAuto;
  int index = 0;
  bool operator==(const DeviceChoice&) const = default;
};

// The parsers throw GEMMDOCK_INVALID_ARGUMENT, listing the valid forms.
Accuracy parse_accuracy(std::string_view text);
DeviceChoice parse_device(std::string_view text);
Accuracy accuracy_or(gemmdock_accuracy accuracy, Accuracy fallback);  // `fallback` stands for the default.
std::string to_string(Accuracy accuracy);
std::string to_string(DeviceChoice device);

struct Range {
  int64_t min = 0;
  int64_t max = std::numeric_limits<int64_t>::max();
  int64_t multiple_of = 1;
};

// Conditions are on the column-major problem: a row-major call has m and n, and the transposes, swapped.
struct Rule {
  Range m, n, k, batch;
  std::optional<bool> transpose_a, transpose_b;
  std::string use;
  std::string location;  // "file:line"
};

constexpr int kMaxCpuThreads = 4096;

struct Settings {
  DeviceChoice device;
  Accuracy accuracy = Accuracy::kFp32;
  std::string plugin;         // Empty or "auto" lets the host choose.
  std::string plugin_source;  // The "file:line" or variable that set it, for messages.
  std::vector<Rule> rules;
  std::vector<std::filesystem::path> plugin_folders;    // In search order.
  bool search_builtin_folder = true;                    // After those.
  std::optional<uint64_t> workspace_cap;                // Default: an eighth of the device's memory, at most 4 GiB.
  uint64_t graph_workspace_cap = uint64_t{576} << 20U;  // The part of it that captured calls may hold.
  uint32_t cpu_threads = 0;    // Default: the usable cores, within OMP_NUM_THREADS and its like.
  std::vector<int> host_gpus;  // The GPU of each worker on host matrices. Default: by `device`.
  cuda::JitOptions jit;
  int64_t largest_block = 0;  // Lets a test make lowering cut small matrices as it does large ones. No user sets it.
  std::filesystem::path tuning_file;  // Empty for none.
};

// Puts folders, separated by ':', first in the search order.
void prepend_plugin_path(std::string_view folders, Settings& settings);

// The top-level keys of configs/config.schema.json.
std::vector<std::string> schema_keys();

// The defaults, then the config, then the GEMMDOCK_* variables. `other_keys` are left to other readers of the config,
// and any further key is an error.
Settings make_settings(const std::optional<yaml::Node>& config,
                       const std::vector<std::string>& other_keys = schema_keys());

// The same, with the config read from `file`, or else from GEMMDOCK_CONFIG if that is set.
Settings load_settings(const std::filesystem::path& file = {});

}  // namespace gemmdock::core
