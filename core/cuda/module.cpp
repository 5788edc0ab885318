#include "core/cuda/module.hpp"

#include <elf.h>

#include <cstring>

#include "core/support/error.hpp"
#include "core/support/text.hpp"

namespace gemmdock::cuda {
namespace {

constexpr size_t kLogBytes = 65536;

// The results that blame the image rather than the device: INVALID_IMAGE, NO_BINARY_FOR_GPU, INVALID_PTX, the JIT's
// absences, UNSUPPORTED_PTX_VERSION, INVALID_SOURCE and unresolved symbols.
bool blames_image(Result result) {
  return result == 200 || result == 209 || result == 218 || (result >= 221 && result <= 223) ||
         (result >= 300 && result <= 303);
}

// CUDA 13 moved the cubins of every GPU to the format that Blackwell's had from the start. A driver that is older is
// not trusted to refuse them.
void require_driver_for(const void* image) {
  constexpr unsigned kSecondFormat = 8, kFirstBlackwell = 100;
  if (std::strncmp(static_cast<const char*>(image), ELFMAG, SELFMAG) != 0) return;
  Elf64_Ehdr header;
  std::memcpy(&header, image, sizeof(header));
  if (header.e_ident[EI_ABIVERSION] < kSecondFormat || (header.e_flags >> 8U & 0xFFU) >= kFirstBlackwell) return;
  int version = 0;
  driver().version(&version);
  if (version < 13000) {
    core::fail(GEMMDOCK_PLUGIN_ERROR, "the cubin needs CUDA 13.0 (driver 580), but the driver supports CUDA {}.{}",
               version / 1000, version % 1000 / 10);
  }
}

}  // namespace

int Kernel::attribute(KernelAttribute attribute) const {
  int value = 0;
  driver().kernel_attribute(&value, attribute, function_);
  return value;
}

int Kernel::blocks_per_multiprocessor(int block_threads, size_t dynamic_shared_bytes) const {
  int blocks = 0;
  driver().occupancy(&blocks, function_, block_threads, dynamic_shared_bytes);
  return blocks;
}

std::optional<std::vector<size_t>> Kernel::parameter_bytes() const {
  std::vector<size_t> sizes;
  for (size_t offset = 0, size = 0;; sizes.push_back(size)) {
    const Result result = driver().kernel_parameter.attempt(function_, sizes.size(), &offset, &size);
    if (result == kInvalidValue) return sizes;  // The driver has no other way to give the count.
    if (result == kNotSupported) return std::nullopt;
    if (result != kSuccess) throw_driver_error("cuFuncGetParamInfo", result);
  }
}

Module::Module(const void* image, const JitOptions& options) {
  require_driver_for(image);
  std::string information(kLogBytes, '\0');
  std::string errors(kLogBytes, '\0');
  std::vector<JitOption> keys{JitOption::kInfoLog, JitOption::kErrorLog};
  std::vector<void*> values{information.data(), errors.data()};
  const auto set = [&](JitOption key, uintptr_t value) {
    keys.push_back(key);
    values.push_back(reinterpret_cast<void*>(value));
  };
  set(JitOption::kInfoLogBytes, kLogBytes - 1);
  set(JitOption::kErrorLogBytes, kLogBytes - 1);
  if (options.log) set(JitOption::kVerbose, 1);
  if (options.line_info) set(JitOption::kLineInfo, 1);
  if (options.debug_info) set(JitOption::kDebugInfo, 1);
  if (options.optimization_level) set(JitOption::kOptimizationLevel, *options.optimization_level);
  if (options.max_registers) set(JitOption::kMaxRegisters, *options.max_registers);

  CUmod_st* module = nullptr;
  const Result result = driver().load_module.attempt(&module, image, keys.size(), keys.data(), values.data());
  module_.reset(result == kSuccess ? module : nullptr);
  errors.resize(errors.find('\0'));
  information.resize(information.find('\0'));
  log_ = core::trim(errors + '\n' + information);
  if (blames_image(result)) {
    core::fail(GEMMDOCK_PLUGIN_ERROR, "{}{}{}", describe(result), log_.empty() ? "" : "; JIT log:\n", log_);
  }
  if (result != kSuccess) throw_driver_error("cuModuleLoadDataEx", result);
}

Kernel Module::kernel(const char* name) const {
  CUfunc_st* function = nullptr;
  const Result result = driver().module_kernel.attempt(&function, module_.get(), name);
  if (result == kNotFound)
    core::fail(GEMMDOCK_PLUGIN_ERROR, "the device code has no kernel named {}", core::quote(name));
  if (result != kSuccess) throw_driver_error("cuModuleGetFunction", result);
  return Kernel(function);
}

}  // namespace gemmdock::cuda
