// Makes plugins from a file that holds a kernel: bare, behind a host function, or in Python.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tools/workbench/bench/contender.hpp"
#include "tools/workbench/kernel_file/launch_line.hpp"

namespace gemmdock::kernel_file {

struct FileChoice {
  std::filesystem::path file;
  std::string variant;  // Empty for all.

  bool is_for_cpu() const { return file.extension() == ".c" || file.extension() == ".cpp"; }
};

// For "kernel.cu" or "kernel.cu/VARIANT"; nothing for a choice that is no kernel file.
std::optional<FileChoice> as_file_choice(std::string_view choice);

struct Loaded {
  // One for each combination of a sweep that can be built, named "FILE/VARIANT", or with no sweep unnamed.
  std::vector<bench::Contender> contenders;
  std::vector<std::string> notes;  // What was assumed, warnings, and the combinations that were left out.
};

// `settings` override the file's own. A device that is no GPU stands for compute capability 8.0. A Python file may
// take `timeout_seconds` to be imported.
Loaded load(core::Registry& registry, const FileChoice& choice, const std::vector<Line>& settings,
            const gemmdock_device& device, double timeout_seconds);

}  // namespace gemmdock::kernel_file
