#pragma once

#include <cstdlib>
#include <string_view>

namespace gemmdock::dropin {

// Whether an environment variable is set to something other than "" or "0".
inline bool is_switched_on(const char* variable) {
  const char* value = std::getenv(variable);
  return value != nullptr && *value != '\0' && value != std::string_view("0");
}

inline bool is_set_to(const char* variable, std::string_view wanted) {
  const char* value = std::getenv(variable);
  return value != nullptr && value == wanted;
}

}  // namespace gemmdock::dropin
