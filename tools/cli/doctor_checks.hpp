// What `gemmdock doctor` checks.
#pragma once

#include <span>
#include <string>

#include "core/config/settings.hpp"

namespace gemmdock::cli {

struct Check {
  const char* name;
  // Returns what it found. Throws the cause of a failure, and may crash or hang where a library does.
  std::string (*run)(const core::Settings&);
  const char* remedy;
  bool needs_gpu = false;
  bool is_product = false;
};

std::span<const Check> doctor_checks();

}  // namespace gemmdock::cli
