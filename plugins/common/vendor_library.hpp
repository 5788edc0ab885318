// Opens a vendor's library for a baseline plugin. Linking it instead would bind the plugin to gemmdock's own drop-ins
// when they are preloaded, and would make every program pay for loading it.
#pragma once

#include <dlfcn.h>

#include <gemmdock/plugin.hpp>
#include <span>

namespace gemmdock::plugin {

struct VendorLibrary {
  void* handle = nullptr;  // Null on failure, with the cause in dlerror().
  const char* name = nullptr;
};

// Prefers a copy that the program has already loaded. The library stays for good.
inline VendorLibrary open_vendor_library(std::span<const char* const> names) {
  for (const int mode : {RTLD_NOLOAD, 0}) {
    for (const char* name : names) {
      if (void* handle = dlopen(name, RTLD_NOW | RTLD_LOCAL | mode)) return {handle, name};
    }
  }
  return {};
}

constexpr bool is_complex(const Problem& problem) { return problem.type == GEMMDOCK_TYPE_COMPLEX64; }

// The routine's arithmetic over that of a real GEMM of its sizes.
constexpr double work_factor(const Problem& problem) {
  const bool is_whole = problem.routine == GEMMDOCK_ROUTINE_GEMM || problem.routine == GEMMDOCK_ROUTINE_SYR2K ||
                        problem.routine == GEMMDOCK_ROUTINE_SYMM;
  return (is_complex(problem) ? 4 : 1) * (is_whole ? 1 : 0.5);
}

}  // namespace gemmdock::plugin
