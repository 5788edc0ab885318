// The machine's devices as plain data.
#pragma once

#include <gemmdock/plugin.h>

#include <string>
#include <vector>

#include "core/config/settings.hpp"

namespace gemmdock::core {

struct Device {
  DeviceChoice id;  // Never kAuto.
  std::string name;
  uint64_t memory_bytes = 0;
  gemmdock_device traits{};  // With the settings' workspace cap and thread count.

  [[nodiscard]] bool is_gpu() const { return id.kind == DeviceChoice::Kind::kCuda; }
};

Device cpu_device(const Settings& settings);
// With the rates that follow from them.
void set_cpu_threads(gemmdock_device& traits, uint32_t threads);

// Starts the driver, but no context. Throws GEMMDOCK_NO_DEVICE.
Device gpu_device(int index, const Settings& settings);

// The CPU, then every GPU.
std::vector<Device> list_devices(const Settings& settings);

// The device that the settings name; for auto, the first GPU if there is one. Throws GEMMDOCK_NO_DEVICE.
Device choose_device(const Settings& settings);

// Why no GPU can be used, in one line; empty if one can. Starts the driver.
std::string why_no_gpu();

}  // namespace gemmdock::core
