// The functions that take the arguments of CBLAS.
#include "core/api/run_call.hpp"

namespace {

using gemmdock::core::run_call;

struct Matrices {
  const void* a;
  int64_t lda;
  const void* b;
  int64_t ldb;
  void* c;
  int64_t ldc;
  void* stream;
};

gemmdock_call product(gemmdock_layout layout, gemmdock_transpose transpose_a, gemmdock_transpose transpose_b, int64_t m,
                      int64_t n, int64_t k, const Matrices& matrices) {
  gemmdock_call call{};
  call.layout = layout;
  call.transpose_a = transpose_a;
  call.transpose_b = transpose_b;
  call.m = m;
  call.n = n;
  call.k = k;
  call.a = static_cast<const float*>(matrices.a);
  call.b = static_cast<const float*>(matrices.b);
  call.c = static_cast<float*>(matrices.c);
  call.lda = matrices.lda;
  call.ldb = matrices.ldb;
  call.ldc = matrices.ldc;
  call.stream = matrices.stream;
  return call;
}

gemmdock_call update(gemmdock_routine routine, gemmdock_layout layout, gemmdock_uplo uplo, gemmdock_transpose transpose,
                     int64_t n, int64_t k, float alpha, float beta, const Matrices& matrices) {
  gemmdock_call call = product(layout, transpose, GEMMDOCK_NO_TRANSPOSE, n, n, k, matrices);
  call.routine = routine;
  call.uplo = uplo;
  call.alpha = alpha;
  call.beta = beta;
  return call;
}

gemmdock_call sided(gemmdock_routine routine, gemmdock_layout layout, gemmdock_side side, gemmdock_uplo uplo,
                    gemmdock_transpose transpose, gemmdock_diag diag, int64_t m, int64_t n, const Matrices& matrices) {
  gemmdock_call call = product(layout, transpose, GEMMDOCK_NO_TRANSPOSE, m, n, 0, matrices);
  call.routine = routine;
  call.side = side;
  call.uplo = uplo;
  call.diag = diag;
  return call;
}

}  // namespace

gemmdock_status gemmdock_sgemm(gemmdock_handle handle, gemmdock_layout layout, gemmdock_transpose transpose_a,
                               gemmdock_transpose transpose_b, int64_t m, int64_t n, int64_t k, float alpha,
                               const float* a, int64_t lda, const float* b, int64_t ldb, float beta, float* c,
                               int64_t ldc, void* stream) {
  gemmdock_call call = product(layout, transpose_a, transpose_b, m, n, k, {a, lda, b, ldb, c, ldc, stream});
  call.alpha = alpha;
  call.beta = beta;
  return run_call(handle, call, "gemmdock_sgemm");
}

gemmdock_status gemmdock_cgemm(gemmdock_handle handle, gemmdock_layout layout, gemmdock_transpose transpose_a,
                               gemmdock_transpose transpose_b, int64_t m, int64_t n, int64_t k, const void* alpha,
                               const void* a, int64_t lda, const void* b, int64_t ldb, const void* beta, void* c,
                               int64_t ldc, void* stream) {
  gemmdock_call call = product(layout, transpose_a, transpose_b, m, n, k, {a, lda, b, ldb, c, ldc, stream});
  call.type = GEMMDOCK_COMPLEX64;
  return run_call(handle, call, "gemmdock_cgemm", {alpha, beta});
}

gemmdock_status gemmdock_ssyrk(gemmdock_handle handle, gemmdock_layout layout, gemmdock_uplo uplo,
                               gemmdock_transpose transpose, int64_t n, int64_t k, float alpha, const float* a,
                               int64_t lda, float beta, float* c, int64_t ldc, void* stream) {
  gemmdock_call call =
      update(GEMMDOCK_SYRK, layout, uplo, transpose, n, k, alpha, beta, {a, lda, a, lda, c, ldc, stream});
  return run_call(handle, call, "gemmdock_ssyrk");
}

gemmdock_status gemmdock_cherk(gemmdock_handle handle, gemmdock_layout layout, gemmdock_uplo uplo,
                               gemmdock_transpose transpose, int64_t n, int64_t k, float alpha, const void* a,
                               int64_t lda, float beta, void* c, int64_t ldc, void* stream) {
  gemmdock_call call =
      update(GEMMDOCK_HERK, layout, uplo, transpose, n, k, alpha, beta, {a, lda, a, lda, c, ldc, stream});
  call.type = GEMMDOCK_COMPLEX64;
  return run_call(handle, call, "gemmdock_cherk");
}

gemmdock_status gemmdock_ssyrkx(gemmdock_handle handle, gemmdock_layout layout, gemmdock_uplo uplo,
                                gemmdock_transpose transpose, int64_t n, int64_t k, float alpha, const float* a,
                                int64_t lda, const float* b, int64_t ldb, float beta, float* c, int64_t ldc,
                                void* stream) {
  gemmdock_call call =
      update(GEMMDOCK_SYRKX, layout, uplo, transpose, n, k, alpha, beta, {a, lda, b, ldb, c, ldc, stream});
  return run_call(handle, call, "gemmdock_ssyrkx");
}

gemmdock_status gemmdock_ssyr2k(gemmdock_handle handle, gemmdock_layout layout, gemmdock_uplo uplo,
                                gemmdock_transpose transpose, int64_t n, int64_t k, float alpha, const float* a,
                                int64_t lda, const float* b, int64_t ldb, float beta, float* c, int64_t ldc,
                                void* stream) {
  gemmdock_call call =
      update(GEMMDOCK_SYR2K, layout, uplo, transpose, n, k, alpha, beta, {a, lda, b, ldb, c, ldc, stream});
  return run_call(handle, call, "gemmdock_ssyr2k");
}

gemmdock_status gemmdock_ssymm(gemmdock_handle handle, gemmdock_layout layout, gemmdock_side side, gemmdock_uplo uplo,
                               int64_t m, int64_t n, float alpha, const float* a, int64_t lda, const float* b,
                               int64_t ldb, float beta, float* c, int64_t ldc, void* stream) {
  gemmdock_call call = sided(GEMMDOCK_SYMM, layout, side, uplo, GEMMDOCK_NO_TRANSPOSE, GEMMDOCK_NON_UNIT, m, n,
                             {a, lda, b, ldb, c, ldc, stream});
  call.alpha = alpha;
  call.beta = beta;
  return run_call(handle, call, "gemmdock_ssymm");
}

gemmdock_status gemmdock_strmm(gemmdock_handle handle, gemmdock_layout layout, gemmdock_side side, gemmdock_uplo uplo,
                               gemmdock_transpose transpose, gemmdock_diag diag, int64_t m, int64_t n, float alpha,
                               const float* a, int64_t lda, float* b, int64_t ldb, void* stream) {
  gemmdock_call call =
      sided(GEMMDOCK_TRMM, layout, side, uplo, transpose, diag, m, n, {a, lda, b, ldb, b, ldb, stream});
  call.alpha = alpha;
  return run_call(handle, call, "gemmdock_strmm");
}

gemmdock_status gemmdock_strsm(gemmdock_handle handle, gemmdock_layout layout, gemmdock_side side, gemmdock_uplo uplo,
                               gemmdock_transpose transpose, gemmdock_diag diag, int64_t m, int64_t n, float alpha,
                               const float* a, int64_t lda, float* b, int64_t ldb, void* stream) {
  gemmdock_call call =
      sided(GEMMDOCK_TRSM, layout, side, uplo, transpose, diag, m, n, {a, lda, b, ldb, b, ldb, stream});
  call.alpha = alpha;
  return run_call(handle, call, "gemmdock_strsm");
}

gemmdock_status gemmdock_ctrsm(gemmdock_handle handle, gemmdock_layout layout, gemmdock_side side, gemmdock_uplo uplo,
                               gemmdock_transpose transpose, gemmdock_diag diag, int64_t m, int64_t n,
                               const void* alpha, const void* a, int64_t lda, void* b, int64_t ldb, void* stream) {
  gemmdock_call call =
      sided(GEMMDOCK_TRSM, layout, side, uplo, transpose, diag, m, n, {a, lda, b, ldb, b, ldb, stream});
  call.type = GEMMDOCK_COMPLEX64;
  return run_call(handle, call, "gemmdock_ctrsm", {alpha});
}
