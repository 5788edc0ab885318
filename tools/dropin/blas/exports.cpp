// The symbols of libgemmdock_blas.so. A call that the reference BLAS would refuse goes to the program's, which may take
// it.
#include <gemmdock/gemmdock.h>

#include <cstddef>
#include <cstdint>
#include <utility>

#include "tools/dropin/blas/arguments.hpp"
#include "tools/dropin/blas/program_symbols.hpp"
#include "tools/dropin/blas/serve.hpp"

namespace gemmdock::blas {
namespace {

enum { kRowMajor = 101, kColumnMajor = 102, kNoTranspose = 111, kTranspose = 112, kConjugateTranspose = 113 };

Operation fortran_operation(char letter) {
  if (letter == 'N' || letter == 'n') return Operation::kPlain;
  return letter == 'T' || letter == 't' || letter == 'C' || letter == 'c' ? Operation::kTranspose : Operation::kInvalid;
}

Operation cblas_operation(int value) {
  if (value == kNoTranspose) return Operation::kPlain;
  return value == kTranspose || value == kConjugateTranspose ? Operation::kTranspose : Operation::kInvalid;
}

// A CBLAS may be written over sgemm_, where a call that we have forwarded must not be weighed and logged again.
thread_local bool is_forwarding = false;

// The last two parameters are the lengths of Fortran's strings, which C callers leave out.
template <class Int>
using FortranSgemm = void (*)(const char*, const char*, const Int*, const Int*, const Int*, const float*, const float*,
                              const Int*, const float*, const Int*, const float*, float*, const Int*, size_t, size_t);
template <class Int>
using CblasSgemm = void (*)(int, int, int, Int, Int, Int, float, const float*, Int, const float*, Int, float, float*,
                            Int);

template <class Int>
void fortran_sgemm(const Names& names, const void* caller, const char* transa, const char* transb, const Int* m,
                   const Int* n, const Int* k, const float* alpha, const float* a, const Int* lda, const float* b,
                   const Int* ldb, const float* beta, float* c, const Int* ldc) {
  const Arguments call{
      fortran_operation(*transa), fortran_operation(*transb), *m, *n, *k, *alpha, a, *lda, b, *ldb, *beta, c, *ldc};
  const int illegal = first_illegal_argument(call);
  const ProgramBlas blas = program_blas(names.sgemm, caller);
  if (illegal == 0 && !is_forwarding && serve(call, names.sgemm, blas)) return;
  if (const auto theirs = reinterpret_cast<FortranSgemm<Int>>(blas.function)) {
    return theirs(transa, transb, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc, 1, 1);
  }
  illegal == 0 ? multiply_plainly(call) : report_to_xerbla(names, caller, illegal, sizeof(Int) == sizeof(int64_t));
}

template <class Int>
void c_sgemm(const Names& names, const void* caller, int layout, int transa, int transb, Int m, Int n, Int k,
             float alpha, const float* a, Int lda, const float* b, Int ldb, float beta, float* c, Int ldc) {
  const bool is_row_major = layout == kRowMajor;
  Arguments call{cblas_operation(transa), cblas_operation(transb), m, n, k, alpha, a, lda, b, ldb, beta, c, ldc};
  int illegal = 0;
  if (call.operation_b == Operation::kInvalid) illegal = 3;
  if (call.operation_a == Operation::kInvalid) illegal = 2;
  if (!is_row_major && layout != kColumnMajor) illegal = 1;
  if (is_row_major) {
    std::swap(call.operation_a, call.operation_b);
    std::swap(call.m, call.n);
    std::swap(call.a, call.b);
    std::swap(call.lda, call.ldb);
  }
  if (const int position = first_illegal_argument(call); illegal == 0 && position != 0) illegal = position + 1;
  const ProgramBlas blas = program_blas(names.cblas_sgemm, caller);
  if (illegal == 0 && serve(call, names.cblas_sgemm, blas)) return;
  if (const auto theirs = reinterpret_cast<CblasSgemm<Int>>(blas.function)) {
    is_forwarding = illegal == 0;  // An error handler may never return.
    theirs(layout, transa, transb, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc);
    is_forwarding = false;
    return;
  }
  illegal == 0 ? multiply_plainly(call) : report_to_cblas_xerbla(names, caller, illegal, is_row_major);
}

}  // namespace

// Defines both entry points in the spelling of one build of the BLAS.
// NOLINTBEGIN(bugprone-macro-parentheses): Int is a type.
#define GEMMDOCK_EXPORT_SGEMM(Int, sgemm, cblas_sgemm, xerbla, cblas_xerbla)                                           \
  constexpr Names kNamesOf_##sgemm{#sgemm, #cblas_sgemm, #xerbla, #cblas_xerbla};                                      \
  extern "C" GEMMDOCK_API void sgemm(const char* transa, const char* transb, const Int* m, const Int* n, const Int* k, \
                                     const float* alpha, const float* a, const Int* lda, const float* b,               \
                                     const Int* ldb, const float* beta, float* c, const Int* ldc) {                    \
    fortran_sgemm(kNamesOf_##sgemm, __builtin_return_address(0), transa, transb, m, n, k, alpha, a, lda, b, ldb, beta, \
                  c, ldc);                                                                                             \
  }                                                                                                                    \
  extern "C" GEMMDOCK_API void cblas_sgemm(int layout, int transa, int transb, Int m, Int n, Int k, float alpha,       \
                                           const float* a, Int lda, const float* b, Int ldb, float beta, float* c,     \
                                           Int ldc) {                                                                  \
    c_sgemm(kNamesOf_##sgemm, __builtin_return_address(0), layout, transa, transb, m, n, k, alpha, a, lda, b, ldb,     \
            beta, c, ldc);                                                                                             \
  }
// NOLINTEND(bugprone-macro-parentheses)

GEMMDOCK_EXPORT_SGEMM(int32_t, sgemm_, cblas_sgemm, xerbla_, cblas_xerbla)
// The wheels of NumPy 1.
GEMMDOCK_EXPORT_SGEMM(int64_t, sgemm_64_, cblas_sgemm64_, xerbla_64_, cblas_xerbla64_)
// The wheels of NumPy 2.
GEMMDOCK_EXPORT_SGEMM(int64_t, scipy_sgemm_64_, scipy_cblas_sgemm64_, scipy_xerbla_64_, scipy_cblas_xerbla64_)
// The wheels of SciPy.
GEMMDOCK_EXPORT_SGEMM(int32_t, scipy_sgemm_, scipy_cblas_sgemm, scipy_xerbla_, scipy_cblas_xerbla)

}  // namespace gemmdock::blas
