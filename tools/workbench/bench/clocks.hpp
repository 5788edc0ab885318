// The GPU's clock, and why it is held down, from NVML. Without NVML, or on the CPU, every reading is empty.
#pragma once

#include <chrono>
#include <string>

#include "core/execute/devices.hpp"

namespace gemmdock::bench {

struct ClockReading {
  unsigned megahertz = 0;
  std::string throttling;  // "power cap"; empty when nothing slows the GPU.
};

class Clocks {
 public:
  explicit Clocks(const core::Device& device);

  // Asks at most every few milliseconds: the GPU itself is no quicker to change.
  const ClockReading& read();
  const std::string& driver_version() const { return driver_version_; }

 private:
  void* device_ = nullptr;
  int (*clock_)(void*, int, unsigned*) = nullptr;
  int (*reasons_)(void*, unsigned long long*) = nullptr;
  std::string driver_version_;
  ClockReading latest_;
  std::chrono::steady_clock::time_point next_reading_;
};

}  // namespace gemmdock::bench
