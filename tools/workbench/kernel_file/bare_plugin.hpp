// Makes plugins from a .cu or .ptx file that holds only a row-major kernel.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/registry/registry.hpp"

namespace gemmdock::kernel_file {

struct BareChoice {
  std::filesystem::path file;
  std::string variant;  // Empty for all.
};

// For "kernel.cu" or "kernel.cu/VARIANT"; nothing for any other choice.
std::optional<BareChoice> as_bare_choice(std::string_view choice);

struct BareVariant {
  const core::Variant* variant = nullptr;
  bool takes_alpha = true;
};

struct Loaded {
  std::vector<BareVariant> variants;  // One for each combination of a sweep that can be compiled and launched.
  bool is_sweep = false;
  std::vector<std::string> notes;  // Warnings, and why a combination was left out.
};

// `settings` override the file's launch line. A device that is no GPU stands for compute capability 8.0.
Loaded load(core::Registry& registry, const BareChoice& choice, const std::string& settings,
            const gemmdock_device& device);

}  // namespace gemmdock::kernel_file
