// The one exception type of the core. The C API turns it into a status and a message.
#pragma once

#include <fmt/core.h>
#include <gemmdock/gemmdock.h>

#include <stdexcept>
#include <string>

namespace gemmdock::core {

class Error : public std::runtime_error {
 public:
  Error(gemmdock_status status, const std::string& message) : std::runtime_error(message), status_(status) {}
  [[nodiscard]] gemmdock_status status() const { return status_; }

 private:
  gemmdock_status status_;
};

[[noreturn]] void throw_error(gemmdock_status status, fmt::string_view format, fmt::format_args arguments);

template <class... Arguments>
[[noreturn]] void fail(gemmdock_status status, fmt::format_string<const Arguments&...> format,
                       const Arguments&... arguments) {
  throw_error(status, format, fmt::make_format_args(arguments...));
}

// Runs `action`, and blames its errors on the setting at `location`, such as "file:line".
template <class Action>
auto at_location(const std::string& location, const Action& action) {
  try {
    return action();
  } catch (const Error& error) {
    fail(GEMMDOCK_INVALID_CONFIG, "{}: {}", location, error.what());
  }
}

}  // namespace gemmdock::core
