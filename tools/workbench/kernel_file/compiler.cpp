#include "tools/workbench/kernel_file/compiler.hpp"

#include <memory>

#include "core/support/text.hpp"
#include "tools/workbench/bench/toolkit.hpp"
#include "tools/workbench/kernel_file/nvrtc.hpp"

namespace gemmdock::kernel_file {
namespace {

// Kernels are written for nvcc, and so include host headers, which NVRTC lacks. These stand in for them.
constexpr std::array kStandInNames{"cuda_runtime.h",
                                   "cuda_runtime_api.h",
                                   "device_launch_parameters.h",
                                   "cuda.h",
                                   "cublas_v2.h",
                                   "algorithm",
                                   "assert.h",
                                   "cassert",
                                   "cmath",
                                   "math.h",
                                   "cstddef",
                                   "stddef.h",
                                   "cstdint",
                                   "stdint.h",
                                   "cstdio",
                                   "stdio.h",
                                   "cstdlib",
                                   "stdlib.h",
                                   "iostream",
                                   "float.h",
                                   "cfloat",
                                   "limits.h",
                                   "climits",
                                   "string.h",
                                   "cstring",
                                   "stdbool.h",
                                   "inttypes.h",
                                   "time.h",
                                   "ctime",
                                   "sys/time.h",
                                   "unistd.h",
                                   "chrono",
                                   "fstream",
                                   "iomanip",
                                   "random",
                                   "string",
                                   "vector",
                                   "gemmdock_prelude.h"};

constexpr const char* kStandIn = R"(#ifndef GEMMDOCK_PRELUDE
#define GEMMDOCK_PRELUDE
typedef signed char int8_t;
typedef short int16_t;
typedef int int32_t;
typedef long long int64_t;
typedef unsigned char uint8_t;
typedef unsigned short uint16_t;
typedef unsigned uint32_t;
typedef unsigned long long uint64_t;
typedef unsigned long long uintptr_t;
typedef unsigned uint;
namespace std {
using ::int8_t, ::int16_t, ::int32_t, ::int64_t, ::uint8_t, ::uint16_t, ::uint32_t, ::uint64_t, ::uintptr_t;
using ::size_t, ::min, ::max;
}
#ifndef FLT_MAX
#define FLT_MAX 3.402823466e+38F
#define FLT_MIN 1.175494351e-38F
#define FLT_EPSILON 1.192092896e-07F
#endif
#ifndef INT_MAX
#define INT_MAX 0x7fffffff
#define INT_MIN (-INT_MAX - 1)
#define UINT_MAX 0xffffffffU
#endif
#ifndef INFINITY
#define INFINITY __int_as_float(0x7f800000)
#define NAN __int_as_float(0x7fffffff)
#endif
#endif
)";

void* open_nvrtc() {
  if (void* library = bench::open_toolkit_library("libnvrtc.so")) return library;
  core::fail(GEMMDOCK_SYSTEM_ERROR, "a .cu file needs NVRTC: install the CUDA Toolkit, or set CUDA_HOME to its folder");
}

const Nvrtc& nvrtc() {
  static const Nvrtc opened{open_nvrtc()};
  return opened;
}

std::string fetch(void* program, Nvrtc::Function<void*, size_t*> get_size, Nvrtc::Function<void*, char*> get_content) {
  size_t bytes = 0;
  get_size(program, &bytes);
  std::string content(bytes, '\0');
  if (bytes > 0) get_content(program, content.data());
  return content;
}

std::vector<std::string> compiler_options(const std::filesystem::path& file, const Launch& launch,
                                          uint32_t capability) {
  std::vector<std::string> options{"--gpu-architecture=sm_" + architecture_of(capability), "--std=c++20",
                                   "--device-as-default-execution-space", "--pre-include=gemmdock_prelude.h",
                                   "--include-path=" + std::filesystem::absolute(file).parent_path().string()};
  // From 12.9 on, NVRTC would start the driver to look in its cache.
  int major = 0;
  int minor = 0;
  nvrtc().version(&major, &minor);
  if (std::pair(major, minor) >= std::pair(12, 9)) options.emplace_back("--no-cache");
  for (const auto& toolkit : bench::toolkit_folders()) {
    for (const char* folder : {"include", "include/cccl"})
      options.push_back("--include-path=" + (toolkit / folder).string());
  }
  for (const auto& [name, value] : launch.macros) options.push_back(fmt::format("-D{}={}", name, value));
  return options;
}

}  // namespace

std::string architecture_of(uint32_t compute_capability) {
  constexpr uint32_t kPortable = 80, kFirstWithOwnFeatures = 90;
  return std::to_string(compute_capability != 0 ? compute_capability : kPortable) +
         (compute_capability >= kFirstWithOwnFeatures ? "a" : "");
}

Compiled compile(const std::string& source, const std::filesystem::path& file, const Launch& launch,
                 uint32_t compute_capability) {
  std::array<const char*, kStandInNames.size()> stand_ins{};
  stand_ins.fill(kStandIn);
  void* program = nullptr;
  if (nvrtc().create(&program, source.c_str(), file.c_str(), static_cast<int>(stand_ins.size()), stand_ins.data(),
                     kStandInNames.data()) != 0) {
    core::fail(GEMMDOCK_SYSTEM_ERROR, "{}: NVRTC cannot start", file.string());
  }
  const std::shared_ptr<void> owner(program, [](void* handle) { nvrtc().destroy(&handle); });
  const bool is_instance = launch.kernel.find('<') != std::string::npos;
  if (is_instance) nvrtc().add_name(program, launch.kernel.c_str());

  const std::vector<std::string> options = compiler_options(file, launch, compute_capability);
  std::vector<const char*> words;
  words.reserve(options.size());
  for (const std::string& option : options) words.push_back(option.c_str());
  const int status = nvrtc().compile(program, static_cast<int>(words.size()), words.data());

  Compiled compiled;
  // NOLINTNEXTLINE(readability-redundant-string-cstr): the log ends in a null character.
  compiled.warnings = core::trim(fetch(program, nvrtc().log_size, nvrtc().log).c_str());
  if (status != 0) core::fail(GEMMDOCK_PLUGIN_ERROR, "{} does not compile:\n{}", file.string(), compiled.warnings);
  compiled.ptx = fetch(program, nvrtc().ptx_size, nvrtc().ptx);
  compiled.cubin = fetch(program, nvrtc().cubin_size, nvrtc().cubin);
  const char* symbol = nullptr;
  if (is_instance && nvrtc().lowered_name(program, launch.kernel.c_str(), &symbol) == 0) compiled.symbol = symbol;
  return compiled;
}

}  // namespace gemmdock::kernel_file
