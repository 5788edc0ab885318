#include "tools/dropin/cublas/backend.hpp"

#include <dlfcn.h>

#include <atomic>
#include <cstdio>
#include <cstring>
#include <string_view>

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

bool Backend::has_kernels(uint64_t context_id, void* stream) const {
  // Each word holds a context's id plus one, and the answer.
  static std::array<std::atomic<uint64_t>, 64> remembered{};
  std::atomic<uint64_t>& place = remembered[context_id % remembered.size()];
  if (const uint64_t word = place.load(); word != 0 && word / 2 == context_id + 1) return word % 2 == 1;

  // A product that every GPU has a variant for. A dry run loads that variant, and reads no matrix.
  constexpr int64_t kSide = 64;
  gemmdock_call call{};
  call.size = sizeof(call);
  call.m = call.n = call.k = call.lda = call.ldb = call.ldc = kSide;
  call.alpha = 1;
  call.a = call.b = reinterpret_cast<float*>(uintptr_t{1} << 44U);
  call.c = reinterpret_cast<float*>(uintptr_t{1} << 45U);
  call.stream = stream;
  call.memory = GEMMDOCK_MEMORY_DEVICE;
  call.plugin = "auto";
  call.flags = GEMMDOCK_CALL_DRY_RUN | GEMMDOCK_CALL_NO_FALLBACK;
  const gemmdock_status status = multiply(call);
  const bool has_any = status != GEMMDOCK_NOT_SUPPORTED && status != GEMMDOCK_NO_DEVICE;
  place = 2 * (context_id + 1) + (has_any ? 1 : 0);

  static std::atomic<bool> warned{false};
  if (!has_any && !warned.exchange(true)) {
    // The first line lists every variant, and a later one, if there is any, tells why a plugin failed to load.
    constexpr size_t kMostBytes = 300;
    std::string_view cause = library_.last_error();
    cause.remove_prefix(cause.find('\n') + 1);
    cause = cause.substr(0, std::min(cause.find('\n'), kMostBytes));
    std::fprintf(stderr, "gemmdock: no kernel can load, so cuBLAS keeps the calls; see `gemmdock doctor`: %.*s\n",
                 static_cast<int>(cause.size()), cause.data());
  }
  return has_any;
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
