#include "tools/dropin/cublas/backend.hpp"

#include <dlfcn.h>

#include <atomic>
#include <cstdio>
#include <cstring>

#include "tools/dropin/common/library_opener.hpp"

namespace gemmdock::cublas {
namespace {

using core::function_of;

bool has_own_gpu_variant(void* library, gemmdock_handle handle) {
  auto* const variant_at = function_of<decltype(gemmdock_variant_at)>(library, "gemmdock_variant_at");
  gemmdock_variant_info info{};
  info.size = sizeof(info);
  for (size_t index = 0; variant_at(handle, index, &info) == GEMMDOCK_SUCCESS; ++index) {
    if (info.is_baseline == 0 && std::strcmp(info.backend, "cuda") == 0) return true;
  }
  return false;
}

const Backend* give_up(const char* cause) {
  std::fprintf(stderr, "gemmdock: leaving every call to cuBLAS: %s\n", cause);
  return nullptr;
}

}  // namespace

const Backend* Backend::open() {
  void* library = core::open_library();
  if (library == nullptr) return give_up(dlerror());
  static Backend backend;
  backend.multiply_ = function_of<decltype(gemmdock_sgemm_ex)>(library, "gemmdock_sgemm_ex");
  backend.last_error_ = function_of<decltype(gemmdock_last_error)>(library, "gemmdock_last_error");

  gemmdock_options options{};
  options.size = sizeof(options);
  options.device = "auto";  // The program has chosen its GPU; the settings' device is for host matrices.
  if (function_of<decltype(gemmdock_create)>(library, "gemmdock_create")(&options, &backend.handle_) !=
      GEMMDOCK_SUCCESS) {
    return give_up(backend.last_error_());
  }
  if (!has_own_gpu_variant(library, backend.handle_)) return give_up("no GPU plugin was found; see `gemmdock plugins`");

  const char* notes = "";
  function_of<decltype(gemmdock_notes)>(library, "gemmdock_notes")(backend.handle_, &notes);
  if (*notes != '\0') std::fprintf(stderr, "gemmdock: %s", notes);
  return &backend;
}

const Backend* Backend::instance() {
  static const Backend* const backend = open();
  return backend;
}

void Backend::warn_of_failure() const {
  static std::atomic<bool> warned{false};
  if (!warned.exchange(true))
    std::fprintf(stderr, "gemmdock: a call failed (later failures are silent): %s\n", last_error_());
}

const cuda::Driver* program_driver() {
  static const cuda::Driver driver{dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD)};
  return driver.library != nullptr ? &driver : nullptr;
}

uint64_t current_context_id() {
  const cuda::Driver* driver = program_driver();
  unsigned long long id = 0;
  return driver != nullptr && driver->context_id.attempt(nullptr, &id) == cuda::kSuccess ? id : kNoContext;
}

int current_compute_capability() {
  const cuda::Driver* driver = program_driver();
  int gpu = 0, major = 0, minor = 0;
  if (driver == nullptr || driver->context_device.attempt(&gpu) != cuda::kSuccess) return 0;
  driver->device_attribute.attempt(&major, cuda::DeviceAttribute::kCapabilityMajor, gpu);
  driver->device_attribute.attempt(&minor, cuda::DeviceAttribute::kCapabilityMinor, gpu);
  return 10 * major + minor;
}

bool is_executing(const cuda::Driver& driver, void* stream) {
  int capture_status = 0;
  return driver.is_capturing.attempt(static_cast<cuda::StreamHandle>(stream), &capture_status) == cuda::kSuccess &&
         capture_status == 0;
}

}  // namespace gemmdock::cublas
