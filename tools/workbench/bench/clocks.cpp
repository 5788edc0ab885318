#include "tools/workbench/bench/clocks.hpp"

#include <dlfcn.h>

#include <array>
#include <utility>

#include "core/cuda/driver.hpp"

namespace gemmdock::bench {
namespace {

constexpr int kMultiprocessorClock = 1;

// NVML's bits, the more telling first.
constexpr std::pair<unsigned long long, const char*> kThrottleReasons[] = {
    {0x60, "temperature"}, {0x80, "power brake"}, {0x8, "hardware slowdown"}, {0x4, "power cap"}};

template <class Function>
Function* symbol(void* library, const char* name) {
  return reinterpret_cast<Function*>(dlsym(library, name));
}

}  // namespace

Clocks::Clocks(const core::Device& device) {
  void* library = device.is_gpu() ? dlopen("libnvidia-ml.so.1", RTLD_NOW | RTLD_LOCAL) : nullptr;
  if (library == nullptr) return;
  const auto init = symbol<int()>(library, "nvmlInit_v2");
  const auto find = symbol<int(const char*, void**)>(library, "nvmlDeviceGetHandleByPciBusId_v2");
  const auto version = symbol<int(char*, unsigned)>(library, "nvmlSystemGetDriverVersion");
  clock_ = symbol<int(void*, int, unsigned*)>(library, "nvmlDeviceGetClockInfo");
  for (const char* name : {"nvmlDeviceGetCurrentClocksEventReasons", "nvmlDeviceGetCurrentClocksThrottleReasons"}) {
    if (reasons_ == nullptr) reasons_ = symbol<int(void*, unsigned long long*)>(library, name);
  }
  if (!init || !find || !version || !clock_ || !reasons_ || init() != 0) return;

  // NVML numbers the GPUs in its own way, so they are matched by bus address.
  std::array<char, 96> text{};
  if (version(text.data(), text.size()) == 0) driver_version_ = text.data();
  if (cuda::driver().device_pci_bus_id.attempt(text.data(), text.size(), device.id.index) != cuda::kSuccess ||
      find(text.data(), &device_) != 0) {
    device_ = nullptr;
  }
}

const ClockReading& Clocks::read() {
  if (device_ == nullptr || std::chrono::steady_clock::now() < next_reading_) return latest_;
  latest_ = {};
  unsigned long long reasons = 0;
  clock_(device_, kMultiprocessorClock, &latest_.megahertz);
  reasons_(device_, &reasons);
  for (const auto& [bits, name] : kThrottleReasons) {
    if ((reasons & bits) != 0 && latest_.throttling.empty()) latest_.throttling = name;
  }
  next_reading_ = std::chrono::steady_clock::now() + std::chrono::milliseconds(20);
  return latest_;
}

}  // namespace gemmdock::bench
