#include "core/execute/devices.hpp"

#include <unistd.h>

#include <algorithm>
#include <fstream>

#include "core/cuda/context.hpp"
#include "core/execute/gpu_traits.hpp"
#include "core/support/cores.hpp"
#include "core/support/error.hpp"
#include "core/support/text.hpp"

namespace gemmdock::core {
namespace {

using Attribute = cuda::DeviceAttribute;

uint64_t workspace_cap(const Settings& settings, uint64_t memory_bytes) {
  return settings.workspace_cap.value_or(std::min(memory_bytes / 8, uint64_t{4} << 30U));
}

uint32_t default_cpu_threads() {
  int64_t threads = usable_cores();
  for (const char* variable :
       {"OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "GOTO_NUM_THREADS", "MKL_NUM_THREADS", "BLIS_NUM_THREADS"}) {
    // OpenMP's may list one count for each level of nesting.
    const std::string counts = environment(variable).value_or("");
    if (const auto limit = parse_integer(counts.substr(0, counts.find(','))); limit && *limit > 0) {
      threads = std::min(threads, *limit);
    }
  }
  return static_cast<uint32_t>(threads);
}

std::string cpu_name() {
  std::ifstream information("/proc/cpuinfo");
  for (std::string line; std::getline(information, line) && !line.empty();) {
    if (line.starts_with("model name")) return std::string(trim(std::string_view(line).substr(line.find(':') + 1)));
  }
  return "CPU";
}

// Two multiply-add units of the widest vectors.
double cpu_flops_per_cycle() {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx512f")) return 64;
  if (__builtin_cpu_supports("avx2")) return 32;
#endif
  return 16;
}

uint64_t system_value(int name) { return static_cast<uint64_t>(std::max(sysconf(name), 0L)); }

// Per multiprocessor.
double fp32_flops_per_cycle(uint32_t capability) { return capability <= 80 ? 128 : 256; }

// Per multiprocessor, dense, with FP32 sums. Some products are held below their architecture's rate.
double fp16_tensor_flops_per_cycle(uint32_t capability, const std::string& name) {
  const auto named = [&](const char* part) { return (name + ' ').find(part) != std::string::npos; };
  if (capability < 70 || named("GTX")) return 0;
  if (named("GeForce")) return 512;
  if (capability == 80 || capability == 87) return 2048;
  if (capability == 90) return named("H20 ") || named("H20-") ? 1024 : 4096;
  return capability / 10 == 10 ? 8192 : 1024;
}

}  // namespace

void set_cpu_threads(gemmdock_device& traits, uint32_t threads) {
  // Nominal: a process cannot learn these reliably, and they only rank estimates.
  constexpr double kClockHz = 2.5e9;
  constexpr double kMemoryBytesPerSecondPerThread = 10e9;
  constexpr double kMemoryBytesPerSecond = 100e9;
  traits.cpu_threads = threads;
  traits.clock_hz = kClockHz;
  traits.memory_bytes_per_second = std::min(kMemoryBytesPerSecondPerThread * threads, kMemoryBytesPerSecond);
  traits.fp32_flops = cpu_flops_per_cycle() * kClockHz * threads;
}

Device cpu_device(const Settings& settings) {
  Device device{{DeviceChoice::Kind::kCpu}, cpu_name(), system_value(_SC_PHYS_PAGES) * system_value(_SC_PAGESIZE)};
  gemmdock_device& traits = device.traits;
  traits.size = sizeof(traits);
  traits.backend = GEMMDOCK_BACKEND_CPU;
  traits.l2_bytes = system_value(_SC_LEVEL2_CACHE_SIZE);
  traits.workspace_cap = workspace_cap(settings, device.memory_bytes);
  set_cpu_threads(traits, settings.cpu_threads != 0 ? settings.cpu_threads : default_cpu_threads());
  return device;
}

gemmdock_device gpu_traits(const std::string& name, const std::function<int(Attribute)>& attribute_of) {
  const auto value = [&](Attribute attribute) { return static_cast<uint32_t>(attribute_of(attribute)); };
  gemmdock_device traits{};
  traits.size = sizeof(traits);
  traits.backend = GEMMDOCK_BACKEND_CUDA;
  traits.compute_capability = 10 * value(Attribute::kCapabilityMajor) + value(Attribute::kCapabilityMinor);
  traits.multiprocessors = value(Attribute::kMultiprocessors);
  traits.shared_bytes_per_block = value(Attribute::kSharedBytesPerBlockOptIn);
  traits.shared_bytes_per_multiprocessor = value(Attribute::kSharedBytesPerMultiprocessor);
  traits.threads_per_multiprocessor = value(Attribute::kThreadsPerMultiprocessor);
  traits.l2_bytes = value(Attribute::kL2Bytes);
  traits.clock_hz = 1e3 * value(Attribute::kClockKilohertz);
  // Two transfers a cycle. A GPU that shares the system's memory may report none, and estimates divide by this.
  constexpr double kLeastBytesPerSecond = 100e9;
  traits.memory_bytes_per_second = std::max(
      2e3 * value(Attribute::kMemoryClockKilohertz) * value(Attribute::kMemoryBusBits) / 8, kLeastBytesPerSecond);
  const double cycles = traits.clock_hz * traits.multiprocessors;
  traits.fp32_flops = cycles * fp32_flops_per_cycle(traits.compute_capability);
  traits.fp16_tensor_flops = cycles * fp16_tensor_flops_per_cycle(traits.compute_capability, name);
  return traits;
}

Device gpu_device(int index, const Settings& settings) {
  if (!GEMMDOCK_HAS_CUDA) fail(GEMMDOCK_NO_DEVICE, "this gemmdock was built without the CUDA Toolkit");
  cuda::check_gpu_index(index);
  const cuda::Driver& api = cuda::driver();
  std::array<char, 256> name{};
  api.device_name(name.data(), name.size() - 1, index);
  size_t memory_bytes = 0;
  api.device_memory(&memory_bytes, index);

  Device device{{DeviceChoice::Kind::kCuda, index}, name.data(), memory_bytes};
  device.traits =
      gpu_traits(device.name, [&](Attribute attribute) { return cuda::device_attribute(attribute, index); });
  device.traits.workspace_cap = workspace_cap(settings, memory_bytes);
  return device;
}

std::vector<Device> list_devices(const Settings& settings) {
  std::vector<Device> devices{cpu_device(settings)};
  const int count = why_no_gpu().empty() ? cuda::gpu_count() : 0;
  for (int index = 0; index < count; ++index) devices.push_back(gpu_device(index, settings));
  return devices;
}

Device choose_device(const Settings& settings) {
  const auto [kind, index] = settings.device;
  const bool gpu = kind == DeviceChoice::Kind::kCuda || (kind == DeviceChoice::Kind::kAuto && why_no_gpu().empty());
  return gpu ? gpu_device(index, settings) : cpu_device(settings);
}

std::string why_no_gpu() {
  try {
    gpu_device(0, {});
    return {};
  } catch (const Error& error) {
    return error.what();
  }
}

}  // namespace gemmdock::core
