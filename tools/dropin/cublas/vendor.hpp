// Finds the real cuBLAS. A process may hold two versions of it, and a handle of one would crash the other.
#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <string_view>

#include "tools/dropin/cublas/cublas_abi.hpp"
#include "tools/dropin/cublas/entries.hpp"

namespace gemmdock::cublas {

// What the drop-in exports.
#define GEMMDOCK_NAMES(name, ...) #name, #name "_64",
constexpr auto kEntryNames =
    std::to_array<std::string_view>({"cublasLtMatmul", GEMMDOCK_CUBLAS_ENTRIES(GEMMDOCK_NAMES)});
#undef GEMMDOCK_NAMES

struct Entry {
  // From a name, at compile time.
  consteval Entry(const char* name) {
    while (kEntryNames.at(index) != name) ++index;
  }
  [[nodiscard]] std::string_view name() const { return kEntryNames[index]; }
  size_t index = 0;
};

constexpr bool is_lt(size_t entry) { return entry == 0; }

// One loaded copy of cuBLAS or cuBLASLt. A function that it lacks is null.
struct Vendor {
  void* library;
  std::array<void*, kEntryNames.size()> entries;
  Status (*stream)(void*, void**);
  Status (*pointer_mode)(void*, int*);
  Status (*math_mode)(void*, int*);
  Status (*multiprocessor_target)(void*, int*);
  Status (*matmul_attribute)(void*, MatmulAttribute, void*, size_t, size_t*);
  Status (*layout_attribute)(void*, LayoutAttribute, void*, size_t, size_t*);
};

struct Route {
  const Vendor* vendor = nullptr;  // Null if the process has no cuBLAS.
  bool from_cublas = false;        // cuBLAS calls cublasLtMatmul itself.
};

// Where the code at `caller` would have been bound without the drop-in. Remembers the answer.
Route route_of(const void* caller, Entry entry) noexcept;

// The copy that holds this function of cuBLAS's, by its index for vendor_at().
std::optional<size_t> vendor_index_of(const void* function) noexcept;
const Vendor* vendor_at(size_t index) noexcept;

// A function like the exported one, which goes to that copy whoever calls it. Null past the first few copies.
void* entry_bound_to(size_t vendor_index, size_t entry) noexcept;

bool is_in_cublas(const void* address) noexcept;

// The C library's dlsym.
using Dlsym = void* (*)(void*, const char*);
Dlsym real_dlsym() noexcept;

// A handle to the loaded library that holds an address, or null.
void* library_at(const void* address) noexcept;

}  // namespace gemmdock::cublas
