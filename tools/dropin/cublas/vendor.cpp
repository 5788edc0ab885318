#include "tools/dropin/cublas/vendor.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <new>

#include "core/support/hash.hpp"

namespace gemmdock::cublas {
namespace {

// No lock is taken here: the loader's own may be held by a thread that is calling us.
std::array<std::atomic<const Vendor*>, 16> vendors{};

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
  if (const Vendor* global = vendor_in(RTLD_DEFAULT, entry)) return global;
  constexpr std::array kNames{"libcublas.so.13", "libcublas.so.12", "libcublas.so.11"};
  constexpr std::array kLtNames{"libcublasLt.so.13", "libcublasLt.so.12", "libcublasLt.so.11"};
  for (const char* name : is_lt(entry) ? kLtNames : kNames) {
    if (void* library = dlopen(name, RTLD_LAZY | RTLD_NOLOAD)) return vendor_of(library);
  }
  return nullptr;
}

size_t index_of(const Vendor* vendor) { return std::find(vendors.begin(), vendors.end(), vendor) - vendors.begin(); }

}  // namespace

bool is_in_cublas(const void* address) noexcept {
  Dl_info info{};
  if (dladdr(address, &info) == 0 || info.dli_fname == nullptr) return false;
  const std::string_view path(info.dli_fname);
  const std::string_view name = path.substr(path.rfind('/') + 1);
  return name.starts_with("libcublas.so") || name.starts_with("libcublasLt.so");
}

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
  // Each word holds a call site, whether it went to cuBLASLt (a foreign-function interface reaches both libraries from
  // one), whether it is in cuBLAS, and its vendor's index. Not thread-local: that would come out of every thread's
  // stack.
  static std::array<std::atomic<uint64_t>, 1024> remembered{};
  constexpr uint64_t kAnswers = 2 * vendors.size();

  const uint64_t site = 2 * reinterpret_cast<uintptr_t>(caller) + (is_lt(entry.index) ? 1 : 0);
  const size_t first = core::mix(site) % remembered.size();
  for (const size_t place : {first, first ^ 1U}) {
    if (const uint64_t word = remembered[place].load(); word / kAnswers == site) {
      return {vendors[word % vendors.size()].load(), word % kAnswers >= vendors.size()};
    }
  }

  const Route route{find_vendor(caller, entry.index), is_in_cublas(caller)};
  dlerror();  // Our failed searches are no concern of the program's.
  if (route.vendor != nullptr) {
    remembered[remembered[first] == 0 ? first : first ^ 1U] =
        site * kAnswers + (route.from_cublas ? vendors.size() : 0) + index_of(route.vendor);
  }
  return route;
}

std::optional<size_t> vendor_index_of(const void* function) noexcept {
  void* library = library_at(function);
  const Vendor* vendor = library != nullptr ? vendor_of(library) : nullptr;
  return vendor != nullptr ? std::optional(index_of(vendor)) : std::nullopt;
}

const Vendor* vendor_at(size_t index) noexcept { return vendors[index]; }

}  // namespace gemmdock::cublas
