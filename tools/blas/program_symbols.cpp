#include "tools/blas/program_symbols.hpp"

#include <dlfcn.h>

#include <cstdint>
#include <cstdio>

// Exporting these would replace the program's handlers. The weak references make the linker export the program's own,
// which dlsym could not find otherwise.
extern "C" {
[[gnu::weak, gnu::visibility("default")]] void xerbla_();
[[gnu::weak, gnu::visibility("default")]] void cblas_xerbla();
}

namespace gemmdock::blas {
namespace {

[[gnu::used]] void (*const kHandlerReferences[])() = {xerbla_, cblas_xerbla};

void* seen_by_caller(const char* name, const void* caller) {
  Dl_info info{};
  if (dladdr(caller, &info) == 0) return nullptr;
  void* library = dlopen(info.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
  if (library == nullptr) return nullptr;
  void* symbol = dlsym(library, name);
  dlclose(library);
  return symbol;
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

}  // namespace

void* hidden_definition(const char* name, const void* caller) {
  void* symbol = dlsym(RTLD_NEXT, name);
  if (symbol == nullptr) symbol = seen_by_caller(name, caller);
  return symbol == nullptr || is_ours(symbol) ? nullptr : symbol;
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
