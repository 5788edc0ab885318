#include "tools/dropin/cublas/backend.hpp"

#include <dlfcn.h>

#include <atomic>
#include <cstdio>
#include <cstring>

namespace gemmdock::cublas {
namespace {

bool is_own_gpu_variant(const gemmdock_variant_info& info) {
  return info.is_baseline == 0 && std::strcmp(info.backend, "cuda") == 0;
}

const Backend* give_up(const char* cause) {
  std::fprintf(stderr, "gemmdock: leaving every call to cuBLAS: %s\n", cause);
  return nullptr;
}

}  // namespace

const Backend* Backend::open() {
  const auto library = dropin::Library::open();
  if (!library) return give_up(dlerror());
  static Backend backend;
  backend.library_ = *library;

  gemmdock_options options{};
  options.size = sizeof(options);
  options.device = "auto";  // The program has chosen its GPU; the settings' device is for host matrices.
  if (library->create(&options, &backend.handle_) != GEMMDOCK_SUCCESS) return give_up(library->last_error());
  if (!library->has_variant(backend.handle_, is_own_gpu_variant))
    return give_up("no GPU plugin was found; see `gemmdock plugins`");

  const char* notes = library->notes_of(backend.handle_);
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
    std::fprintf(stderr, "gemmdock: a call failed (later failures are silent): %s\n", library_.last_error());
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
