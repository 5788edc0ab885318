#include "tools/cli/doctor_checks.hpp"

#include <unistd.h>

#include <algorithm>
#include <fstream>

#include "core/cuda/context.hpp"
#include "core/cuda/memory.hpp"
#include "core/cuda/stream.hpp"
#include "core/execute/engine.hpp"
#include "core/support/error.hpp"
#include "core/verify/reference.hpp"
#include "tools/workbench/problems/workload.hpp"

namespace gemmdock::cli {
namespace {

namespace fs = std::filesystem;
using core::Settings;

[[noreturn]] void object(const std::string& cause) { throw core::Error(GEMMDOCK_SYSTEM_ERROR, cause); }

// The one that the settings name, or else the first.
core::Device gpu_of(const Settings& settings) {
  return core::gpu_device(settings.device.kind == core::DeviceChoice::Kind::kCuda ? settings.device.index : 0,
                          settings);
}

Settings only_on(const core::Device& device, Settings settings) {
  settings.device = device.id;
  settings.plugin.clear();  // It would suit only one of the devices.
  return settings;
}

std::string check_driver(const Settings& /*settings*/) {
  int version = 0;
  cuda::driver().version(&version);
  return fmt::format("supports CUDA {}.{}", version / 1000, version % 1000 / 10);
}

std::string check_gpu(const Settings& settings) {
  const core::Device gpu = gpu_of(settings);
  const cuda::ContextScope context(gpu.id.index);
  return fmt::format("{}: {}, sm_{}, {} free", core::to_string(gpu.id), gpu.name, gpu.traits.compute_capability,
                     core::format_bytes(cuda::free_memory_bytes()));
}

std::string check_plugins(const Settings& settings) {
  core::Engine engine(only_on(core::cpu_device(settings), settings));
  if (const std::vector<std::string> notes = engine.notes(); !notes.empty()) object(core::join(notes, "; "));
  const size_t count = engine.registry().plugins().size();
  if (count == 0) object(fmt::format("there is none in {}", core::builtin_plugin_folder().string()));
  return fmt::format("{} found", count);
}

std::string check_kernels(const Settings& settings) {
  const core::Device gpu = gpu_of(settings);
  const uint32_t capability = gpu.traits.compute_capability;
  core::Engine engine(only_on(gpu, settings));
  std::vector<std::string> failures, foreign;
  size_t loaded = 0;
  for (const core::Plugin* plugin : engine.registry().plugins()) {
    if (plugin->images.empty()) continue;
    if (core::usable_images(*plugin, capability, false).empty()) {
      foreign.push_back(plugin->name);
      continue;
    }
    try {
      engine.jit_log(*plugin, gpu.id.index);
      ++loaded;
    } catch (const core::Error& error) {
      failures.emplace_back(error.what());
    }
  }
  if (!failures.empty())
    object(
        fmt::format("{} of {} plugins fail, first: {}", failures.size(), failures.size() + loaded, failures.front()));
  if (loaded == 0) object(fmt::format("no plugin has kernels for sm_{}", capability));
  return fmt::format("{} plugins load{}", loaded,
                     foreign.empty() ? "" : "; for other GPUs: " + core::join(foreign, ", "));
}

// Of small integers, so that every right result is exact, and can be checked without OpenBLAS.
std::string check_product(const core::Device& device, const Settings& settings, const char* plugin) {
  constexpr int64_t kM = 96, kN = 80, kK = 64;
  std::vector<float> operands(kM * kK + kK * kN + kM * kN);
  for (size_t i = 0; i < operands.size(); ++i) operands[i] = static_cast<float>(i * i % 11) - 5;
  const size_t bytes = operands.size() * sizeof(float);

  core::Engine engine(only_on(device, settings));
  const auto multiply_at = [&](float* memory, cuda::StreamHandle stream) {
    gemmdock_call call = verify::call_of({.m = kM, .n = kN, .k = kK});
    call.a = memory;
    call.b = memory + kM * kK;
    call.c = memory + kM * kK + kK * kN;
    call.memory = device.is_gpu() ? GEMMDOCK_MEMORY_DEVICE : GEMMDOCK_MEMORY_HOST;
    call.stream = stream;
    call.plugin = plugin;
    return engine.multiply(call).variant->name;
  };
  std::string variant;
  if (device.is_gpu()) {
    const cuda::ContextScope context(device.id.index);
    const cuda::DeviceMemory memory(bytes);
    const cuda::Stream stream;
    cuda::copy_async(memory.data(), operands.data(), bytes, stream.get());
    variant = multiply_at(memory.data(), stream.get());
    cuda::copy_async(operands.data(), memory.data(), bytes, stream.get());
    stream.synchronize();
  } else {
    variant = multiply_at(operands.data(), nullptr);
  }

  const float *a = operands.data(), *b = a + kM * kK, *c = b + kK * kN;
  for (int64_t i = 0; i < kM * kN; ++i) {
    float sum = 0;
    for (int64_t p = 0; p < kK; ++p) sum += a[i % kM + p * kM] * b[p + i / kM * kK];
    if (c[i] != sum) object(fmt::format("{} gives {} where {} is right", variant, c[i], sum));
  }
  return fmt::format("{}x{}x{} is right with {}", kM, kN, kK, variant);
}

std::string find_toolkit_program(const char* name) {
  std::vector<std::string> folders = core::split(core::environment("PATH").value_or(""), ':');
  for (const char* variable : {"CUDAToolkit_ROOT", "CUDA_HOME", "CUDA_PATH"}) {
    if (const auto root = core::environment(variable)) folders.push_back(*root + "/bin");
  }
  folders.emplace_back("/usr/local/cuda/bin");
  for (const std::string& folder : folders) {
    if (const fs::path file = fs::path(folder) / name; access(file.c_str(), X_OK) == 0) return file;
  }
  object(fmt::format("{} is not on PATH, under CUDA_HOME or in /usr/local/cuda", name));
}

std::string check_profiler(const Settings& /*settings*/) {
  std::string program = find_toolkit_program("ncu");
  std::ifstream parameters("/proc/driver/nvidia/params");
  for (std::string line; geteuid() != 0 && std::getline(parameters, line);) {
    if (line == "RmProfilingAdminOnly: 1") object("the driver lets only root read the GPU's counters");
  }
  return program;
}

constexpr Check kChecks[] = {
    {"driver", check_driver,
     "Install or update the NVIDIA driver; in a container, start it with the GPUs (--gpus all)"},
    {"gpu", check_gpu, "Check `nvidia-smi` and CUDA_VISIBLE_DEVICES. Without a GPU, the CPU plugins still work"},
    {"plugins", check_plugins, "Rebuild or remove the files named, or reinstall gemmdock; see `gemmdock plugins`"},
    {"kernels", check_kernels, "They need compute capability 8.0 or later, and a driver as new as their CUDA Toolkit",
     true},
    {"cublas", [](const Settings& settings) { return check_product(gpu_of(settings), settings, "cublas"); },
     "Put libcublas.so.13 or libcublas.so.12 on LD_LIBRARY_PATH or, with the wheel, pip install nvidia-cublas-cu12. "
     "Only the GPU's baseline and fallback need it",
     true},
    {"openblas", [](const Settings& /*settings*/) { return verify::reference_library(); },
     "Validation needs it. Reinstall the wheel or, for your own build, install OpenBLAS (Debian's libopenblas0)"},
    {"nvcc", [](const Settings& /*settings*/) { return find_toolkit_program("nvcc"); },
     "Install the CUDA Toolkit. Only building GPU plugins needs it"},
    {"profiler", check_profiler,
     "Install Nsight Compute, and run as root or load the driver with NVreg_RestrictProfilingToAdminUsers=0. Only "
     "profiling needs it"},
    {"gpu_product", [](const Settings& settings) { return check_product(gpu_of(settings), settings, nullptr); },
     "Mend the failures above; `gemmdock check NAME` tests a plugin in depth", true, true},
    {"cpu_product",
     [](const Settings& settings) { return check_product(core::cpu_device(settings), settings, nullptr); },
     "Mend the failures above; `gemmdock check NAME` tests a plugin in depth", false, true},
};

}  // namespace

std::span<const Check> doctor_checks() { return kChecks; }

}  // namespace gemmdock::cli
