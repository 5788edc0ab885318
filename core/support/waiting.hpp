#pragma once

#include <chrono>
#include <thread>

namespace gemmdock::core {

// Polls, for waits that must not become a hang. Returns whether the condition came true in time.
template <class Condition>
bool wait_until(const Condition& is_true, std::chrono::milliseconds patience) {
  if (is_true()) return true;
  for (const auto end = std::chrono::steady_clock::now() + patience; std::chrono::steady_clock::now() < end;) {
    std::this_thread::sleep_for(std::chrono::microseconds(50));
    if (is_true()) return true;
  }
  return false;
}

}  // namespace gemmdock::core
