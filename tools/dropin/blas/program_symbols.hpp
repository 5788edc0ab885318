// Reaches what the program would have used without this library: its error handlers and its own BLAS.
#pragma once

namespace gemmdock::blas {

// How one build of the BLAS spells its symbols.
struct Names {
  const char* sgemm;
  const char* cblas_sgemm;
  const char* xerbla;
  const char* cblas_xerbla;
};

// In each function, `caller` is an address in the code that called us. Python, R and Julia open their BLAS locally,
// where only the caller's own dependencies lead to it.

struct ProgramBlas {
  void* function = nullptr;         // The definition that ours hides, if there is one.
  int (*thread_count)() = nullptr;  // How many threads its library would use now, if it says.
};

// `name` is one of the Names. Remembers the answer.
ProgramBlas program_blas(const char* name, const void* caller) noexcept;

// For a program with no BLAS. These call its handler, or print the reference's message if it has none. `position`
// counts the arguments of the column-major call, as the reference's does.
void report_to_xerbla(const Names& names, const void* caller, int position, bool is_wide);
void report_to_cblas_xerbla(const Names& names, const void* caller, int position, bool is_exchanged);

}  // namespace gemmdock::blas
