#pragma once

#include <gmock/gmock.h>

#include <ostream>
#include <string>

#include "core/support/error.hpp"

namespace gemmdock::testing {

struct Failure {
  gemmdock_status status = GEMMDOCK_SUCCESS;
  std::string message{};
};

inline std::ostream& operator<<(std::ostream& stream, const Failure& failure) {
  return stream << "status " << failure.status << ": " << failure.message;
}

template <class Action>
Failure failure_of(const Action& action) {
  try {
    action();
    return {};
  } catch (const core::Error& error) {
    return {error.status(), error.what()};
  } catch (const std::bad_alloc&) {
    return {GEMMDOCK_OUT_OF_MEMORY};
  }
}

inline ::testing::Matcher<Failure> FailsWith(gemmdock_status status, const std::string& text) {
  return ::testing::AllOf(::testing::Field(&Failure::status, status),
                          ::testing::Field(&Failure::message, ::testing::HasSubstr(text)));
}

}  // namespace gemmdock::testing
