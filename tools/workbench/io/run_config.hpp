// The part of a config file that the gemmdock program reads: what to run, and how to measure it.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/config/yaml.hpp"
#include "tools/workbench/problems/timing_options.hpp"
#include "tools/workbench/problems/workload.hpp"

namespace gemmdock::io {

// A plugin, as the user named it.
struct Choice {
  std::string text;
  std::string location;  // "file:line", or empty for the command line.
};

enum class Validation { kStandard, kQuick, kWhole };
inline constexpr std::array kValidationNames{"standard", "quick", "whole"};

struct Outputs {
  std::filesystem::path json, csv, html, svg;
};

struct RunConfig {
  std::vector<Choice> plugins;
  Choice own_choice{"auto", ""};  // Used when no plugins are listed.
  std::optional<Choice> baseline;
  verify::Workload defaults{.data = ""};  // Holds the seed.
  std::vector<std::string> data;          // Each problem that names no family runs on all of these.
  std::vector<verify::Workload> problems;
  std::vector<std::filesystem::path> shape_lists;  // Those that the file names.
  std::vector<std::string> notes;                  // What the shape lists behind `problems` left out.
  bench::TimingOptions timing;
  double timeout_seconds = 30;
  Validation validation = Validation::kStandard;
  Outputs outputs;
  std::map<std::filesystem::path, std::string> kernels;  // Launch settings of bare kernels, as in a comment line.
};

// What replaces the file's top-level keys of the same names.
struct Overrides {
  std::optional<uint64_t> seed;
  std::vector<std::string> data;
};

inline const std::vector<std::string> kRunConfigKeys{"plugins", "baseline", "problems", "data",   "seed",
                                                     "timing",  "validate", "output",   "kernels"};

// Reads those top-level keys. Throws GEMMDOCK_INVALID_CONFIG.
RunConfig read_run_config(const std::optional<core::yaml::Node>& root, const Overrides& overrides = {});

struct RandomShapes {
  int64_t count = 0, least = 1, most = 16384;
  uint64_t seed = 0;
};

// Each size is log-uniform, and the transposes take turns.
std::vector<verify::Workload> random_shapes(const RandomShapes& shapes, const verify::Workload& defaults);

// Adds each problem once for each of the config's families, unless it names its own. Throws past the limit.
void add_problems(const std::vector<verify::Workload>& problems, RunConfig& config);

// The names that "ordinary", "hard" or one family's name stands for.
std::vector<std::string> expand_families(const std::string& name);

}  // namespace gemmdock::io
