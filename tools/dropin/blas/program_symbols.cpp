#include "tools/dropin/blas/program_symbols.hpp"

#include <dlfcn.h>
#include <link.h>

#include <cstdint>
#include <cstdio>
#include <string>
#include <vector>

#include "core/support/fork_guard.hpp"
#include "core/support/read_mostly_map.hpp"

// Exporting these would replace the program's handlers. The weak references make the linker export the program's own,
// which dlsym could not find otherwise.
extern "C" {
[[gnu::weak, gnu::visibility("default")]] void xerbla_();
[[gnu::weak, gnu::visibility("default")]] void cblas_xerbla();
}

namespace gemmdock::blas {
namespace {

[[gnu::used]] void (*const kHandlerReferences[])() = {xerbla_, cblas_xerbla};

// The library is never closed, which keeps the addresses that we remember valid.
void* symbol_of_library(const char* file, const char* name) {
  void* library = dlopen(file, RTLD_LAZY | RTLD_NOLOAD);
  return library != nullptr ? dlsym(library, name) : nullptr;
}

void* seen_by_caller(const char* name, const void* caller) {
  Dl_info info{};
  return dladdr(caller, &info) != 0 ? symbol_of_library(info.dli_fname, name) : nullptr;
}

void* find_symbol(const char* name, const void* caller) {
  void* symbol = dlsym(RTLD_DEFAULT, name);
  return symbol != nullptr ? symbol : seen_by_caller(name, caller);
}

bool is_ours(const void* symbol) {
  Dl_info theirs{}, ours{};
  return dladdr(symbol, &theirs) != 0 && dladdr(&kHandlerReferences, &ours) != 0 && theirs.dli_fbase == ours.dli_fbase;
}

// A row-major call becomes a column-major one by exchanging m with n, and A with B.
int exchanged_position(int position) {
  constexpr int kM = 4, kN = 5, kLda = 9, kLdb = 11;
  if (position == kM || position == kN) return kM + kN - position;
  return position == kLda || position == kLdb ? kLda + kLdb - position : position;
}

// After a tail call, as in SciPy's wrappers for Cython, the caller that we see links no BLAS.
void* defined_by_any_library(const char* name) {
  std::vector<std::string> files;
  const auto note_file = [](dl_phdr_info* library, size_t /*size*/, void* list) noexcept {
    try {
      static_cast<std::vector<std::string>*>(list)->emplace_back(library->dlpi_name);
    } catch (const std::bad_alloc&) {
      return 1;
    }
    return 0;
  };
  dl_iterate_phdr(note_file, &files);
  for (const std::string& file : files) {
    void* library = dlopen(file.c_str(), RTLD_LAZY | RTLD_NOLOAD);
    if (library == nullptr) continue;
    if (void* symbol = dlsym(library, name); symbol != nullptr && !is_ours(symbol)) return symbol;
    dlclose(library);
  }
  return nullptr;
}

ProgramBlas search_for_blas(const char* name, const void* caller) {
  ProgramBlas blas{dlsym(RTLD_NEXT, name)};
  if (blas.function == nullptr) blas.function = seen_by_caller(name, caller);
  if (blas.function == nullptr || is_ours(blas.function)) blas.function = defined_by_any_library(name);
  // threadpoolctl sets its limits through these libraries' own functions.
  for (const char* getter : {"openblas_get_num_threads", "openblas_get_num_threads64_",
                             "scipy_openblas_get_num_threads", "scipy_openblas_get_num_threads64_",
                             "MKL_Get_Max_Threads", "flexiblas_get_num_threads", "bli_thread_get_num_threads"}) {
    if (blas.function == nullptr || blas.thread_count != nullptr) break;
    blas.thread_count = reinterpret_cast<int (*)()>(seen_by_caller(getter, blas.function));
  }
  dlerror();  // Our failed searches are no concern of the program's.
  return blas;
}

struct CallSite {
  const char* name;
  const void* caller;
};

// Not a static of its function, whose guard a fork could leave taken.
constinit std::atomic<core::ReadMostlyMap<ProgramBlas>*> known_sites{nullptr};

}  // namespace

ProgramBlas program_blas(const char* name, const void* caller) noexcept try {
  const uint64_t site = core::hash_bytes(CallSite{name, caller});
  auto* sites = known_sites.load(std::memory_order_acquire);
  if (const ProgramBlas* known = sites != nullptr ? sites->find(site) : nullptr) return *known;
  const core::ForkGuard no_fork;
  if (sites == nullptr)
    known_sites = sites = new core::ReadMostlyMap<ProgramBlas>;  // Losing a race loses only answers.
  // Not under the map's lock: a library's constructor may multiply while it holds the loader's.
  const ProgramBlas blas = search_for_blas(name, caller);
  return sites->find_or_add(site, [&] { return blas; });
} catch (const std::bad_alloc&) {
  return {};
}

void report_to_xerbla(const Names& names, const void* caller, int position, bool is_wide) {
  using Handler = void (*)(const char* routine, const void* position, size_t routine_length);
  const auto handler = reinterpret_cast<Handler>(find_symbol(names.xerbla, caller));
  const int64_t wide_position = position;
  if (handler == nullptr) {
    std::fprintf(stderr, " ** On entry to SGEMM parameter number %2d had an illegal value\n", position);
  } else {
    handler("SGEMM ", is_wide ? static_cast<const void*>(&wide_position) : &position, 6);
  }
}

void report_to_cblas_xerbla(const Names& names, const void* caller, int position, bool is_exchanged) {
  // A handler that takes a 32-bit position finds it in the same register.
  using Handler = void (*)(int64_t position, const char* routine, const char* format, ...);
  const auto handler = reinterpret_cast<Handler>(find_symbol(names.cblas_xerbla, caller));
  if (handler == nullptr) {
    std::fprintf(stderr, "Parameter %d to routine cblas_sgemm was incorrect\n",
                 is_exchanged ? exchanged_position(position) : position);
    return;
  }
  // The reference's handler undoes the exchange when this flag of its own is set.
  auto* row_major_flag = static_cast<int*>(find_symbol("RowMajorStrg", caller));
  if (row_major_flag != nullptr) *row_major_flag = is_exchanged ? 1 : 0;
  handler(position, "cblas_sgemm", "");
  if (row_major_flag != nullptr) *row_major_flag = 0;
}

}  // namespace gemmdock::blas
