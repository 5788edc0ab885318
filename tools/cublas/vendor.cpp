#include "tools/cublas/vendor.hpp"

#include <dlfcn.h>

#include <atomic>
#include <cstdint>
#include <cstring>
#include <new>

#include "core/support/hash.hpp"

namespace gemmdock::cublas {
namespace {

// No lock is taken here: the loader's own may be held by a thread that is calling us.
std::array<std::atomic<const Vendor*>, 16> vendors{};
std::array<std::atomic<const Vendor*>, 2> looked_up{};  // Of cuBLAS, and of cuBLASLt.

const Vendor* vendor_of(void* library) {
  for (std::atomic<const Vendor*>& place : vendors) {
    const Vendor* known = place.load();
    if (known == nullptr) {
      auto* vendor = new (std::nothrow) Vendor{};
      if (vendor == nullptr) return nullptr;
      const auto find = [&]<class Function>(Function& function, const char* name) {
        function = reinterpret_cast<Function>(real_dlsym()(library, name));
      };
      vendor->library = library;
      for (size_t index = 0; index < kEntryNames.size(); ++index)
        find(vendor->entries[index], kEntryNames[index].data());
      find(vendor->stream, "cublasGetStream_v2");
      find(vendor->pointer_mode, "cublasGetPointerMode_v2");
      find(vendor->math_mode, "cublasGetMathMode");
      find(vendor->multiprocessor_target, "cublasGetSmCountTarget");
      find(vendor->matmul_attribute, "cublasLtMatmulDescGetAttribute");
      find(vendor->layout_attribute, "cublasLtMatrixLayoutGetAttribute");
      if (place.compare_exchange_strong(known, vendor)) return vendor;
      delete vendor;
    }
    if (known->library == library) return known;
  }
  return nullptr;
}

// Searches a scope for a function that the drop-in does not export.
const Vendor* vendor_in(void* scope, size_t entry) {
  void* library =
      library_at(real_dlsym()(scope, is_lt(entry) ? "cublasLtMatmulDescGetAttribute" : "cublasGetStream_v2"));
  return library != nullptr ? vendor_of(library) : nullptr;
}

// RTLD_NEXT would miss a cuBLAS that was opened locally, as Python opens it.
const Vendor* find_vendor(const void* caller, size_t entry) {
  if (void* calling_library = library_at(caller)) {
    if (const Vendor* linked = vendor_in(calling_library, entry)) return linked;
  }
  if (const Vendor* vendor = looked_up[is_lt(entry) ? 1 : 0].load()) return vendor;
  if (const Vendor* global = vendor_in(RTLD_DEFAULT, entry)) return global;
  constexpr std::array kNames{"libcublas.so.13", "libcublas.so.12", "libcublas.so.11"};
  constexpr std::array kLtNames{"libcublasLt.so.13", "libcublasLt.so.12", "libcublasLt.so.11"};
  for (const char* name : is_lt(entry) ? kLtNames : kNames) {
    if (void* library = dlopen(name, RTLD_LAZY | RTLD_NOLOAD)) return vendor_of(library);
  }
  return nullptr;
}

bool is_in_cublas(const void* address) {
  Dl_info info{};
  if (dladdr(address, &info) == 0 || info.dli_fname == nullptr) return false;
  const std::string_view path(info.dli_fname);
  const std::string_view name = path.substr(path.rfind('/') + 1);
  return name.starts_with("libcublas.so") || name.starts_with("libcublasLt.so");
}

}  // namespace

Dlsym real_dlsym() noexcept {
  static std::atomic<void*> known{nullptr};
  void* function = known.load(std::memory_order_relaxed);
  if (function == nullptr) {
    for (const char* version : {"GLIBC_2.34", "GLIBC_2.2.5", "GLIBC_2.17"}) {
      if (function == nullptr) function = dlvsym(RTLD_NEXT, "dlsym", version);
    }
    known.store(function, std::memory_order_relaxed);
  }
  return reinterpret_cast<Dlsym>(function);
}

// The handle is never closed, which keeps the addresses that we remember valid.
void* library_at(const void* address) noexcept {
  Dl_info info{};
  if (address == nullptr || dladdr(address, &info) == 0) return nullptr;
  return dlopen(info.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
}

Route route_of(const void* caller, Entry entry) noexcept {
  struct Remembered {
    uintptr_t key;
    const Vendor* vendor;
    bool from_cublas;
  };
  thread_local std::array<Remembered, 256> remembered{};

  // One call site may reach both libraries, as a foreign-function interface's does.
  const uintptr_t key = 2 * reinterpret_cast<uintptr_t>(caller) + (is_lt(entry.index) ? 1 : 0);
  const size_t first = core::mix(key) % remembered.size();
  Remembered& recent = remembered[first];
  Remembered& older = remembered[first ^ 1U];
  if (recent.key == key) return {recent.vendor, recent.from_cublas};
  if (older.key == key) return {older.vendor, older.from_cublas};

  const Route route{find_vendor(caller, entry.index), is_in_cublas(caller)};
  dlerror();  // Our failed searches are no concern of the program's.
  if (route.vendor != nullptr) (recent.key == 0 ? recent : older) = {key, route.vendor, route.from_cublas};
  return route;
}

bool adopt_looked_up(void* library, size_t entry) noexcept {
  const Vendor* vendor = vendor_in(library, entry);
  const Vendor* first = nullptr;
  return vendor != nullptr &&
         (looked_up[is_lt(entry) ? 1 : 0].compare_exchange_strong(first, vendor) || first == vendor);
}

}  // namespace gemmdock::cublas
