#include "core/cuda/driver.hpp"

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>

#include <atomic>

#include "core/support/error.hpp"

namespace gemmdock::cuda {
namespace {

using core::fail;

constexpr const char* kLibraryName = "libcuda.so.1";
// A driver loads the cubins of every Toolkit of its own major version, and none of a later one.
constexpr int kOldestMajor = GEMMDOCK_TOOLKIT_MAJOR;
constexpr const char* kOldestDriver =
    kOldestMajor == 12 ? " (driver 525)" : (kOldestMajor == 13 ? " (driver 580)" : "");

// The table is never freed, so that it outlives every static destructor.
std::atomic<const Driver*> table{nullptr};
std::atomic<bool> started{false};
std::atomic<bool> forked{false};

const Driver* adopt(void* library) {
  const Driver* existing = nullptr;
  const auto* fresh = new Driver{library};
  if (table.compare_exchange_strong(existing, fresh)) {
    pthread_atfork(nullptr, nullptr, [] { forked = started.load(); });
    return fresh;
  }
  delete fresh;
  return existing;
}

// How many libraries the process has ever loaded. Reading it is far cheaper than a dlopen that finds nothing.
unsigned long long load_count() {
  unsigned long long count = 0;
  dl_iterate_phdr(
      [](dl_phdr_info* info, size_t /*size*/, void* result) {
        *static_cast<unsigned long long*>(result) = info->dlpi_adds;
        return 1;
      },
      &count);
  return count;
}

const Driver& start() {
  const Driver* api = table.load();
  if (api == nullptr) {
    void* library = dlopen(kLibraryName, RTLD_NOW | RTLD_LOCAL);
    if (library == nullptr) fail(GEMMDOCK_NO_DEVICE, "no NVIDIA driver: {}", dlerror());
    api = adopt(library);
  }
  if (const Result result = api->init.attempt(0); result != kSuccess) {
    fail(GEMMDOCK_NO_DEVICE, "the NVIDIA driver cannot start: {}", describe(result));
  }
  int version = 0;
  api->version(&version);
  if (version / 1000 < kOldestMajor) {
    fail(GEMMDOCK_NO_DEVICE,
         "the NVIDIA driver supports CUDA {}.{}, but the kernels of this gemmdock need CUDA {}.0{} or later",
         version / 1000, version % 1000 / 10, kOldestMajor, kOldestDriver);
  }
  started = true;
  return *api;
}

}  // namespace

std::string describe(Result result) {
  const char* name = nullptr;
  const char* text = nullptr;
  if (const Driver* api = table.load()) {
    api->error_name.attempt(result, &name);
    api->error_string.attempt(result, &text);
  }
  return name != nullptr && text != nullptr ? fmt::format("{} ({})", name, text) : fmt::format("CUDA error {}", result);
}

void throw_driver_error(const char* function, Result result) {
  if (const Driver* api = table.load(); result == kNotSupported && dlsym(api->library, function) == nullptr) {
    fail(GEMMDOCK_DEVICE_ERROR, "the NVIDIA driver is too old for this call: it has no {}", function);
  }
  fail(result == kOutOfMemory ? GEMMDOCK_OUT_OF_MEMORY : GEMMDOCK_DEVICE_ERROR, "{} failed: {}", function,
       describe(result));
}

const Driver& driver() {
  if (in_forked_child()) fail(GEMMDOCK_NO_DEVICE, "CUDA cannot be used in the child of a fork");
  return started.load(std::memory_order_acquire) ? *table.load(std::memory_order_relaxed) : start();
}

const Driver* loaded_driver() {
  if (const Driver* api = table.load(std::memory_order_acquire)) return api;
  static std::atomic<unsigned long long> absent_at{0};
  const unsigned long long count = load_count();
  if (count == absent_at.load(std::memory_order_relaxed)) return nullptr;
  if (void* library = dlopen(kLibraryName, RTLD_NOW | RTLD_LOCAL | RTLD_NOLOAD)) return adopt(library);
  absent_at.store(count, std::memory_order_relaxed);
  return nullptr;
}

bool in_forked_child() { return forked.load(std::memory_order_relaxed); }

}  // namespace gemmdock::cuda
