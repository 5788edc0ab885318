/* Links libgemmdock_blas.so as its only BLAS, and brings its own error handlers. */
#include <stddef.h>
#include <stdio.h>

void sgemm_(const char* transa, const char* transb, const int* m, const int* n, const int* k, const float* alpha,
            const float* a, const int* lda, const float* b, const int* ldb, const float* beta, float* c,
            const int* ldc);
void cblas_sgemm(int layout, int transa, int transb, int m, int n, int k, float alpha, const float* a, int lda,
                 const float* b, int ldb, float beta, float* c, int ldc);

__attribute__((visibility("default"))) void xerbla_(const char* routine, const int* position, size_t length) {
  printf("xerbla '%.*s' %d\n", (int)length, routine, *position);
}

__attribute__((visibility("default"))) void cblas_xerbla(int position, const char* routine, const char* format, ...) {
  printf("cblas_xerbla '%s' %d%s\n", routine, position, format);
}

int main(void) {
  enum { kRowMajor = 101, kNoTranspose = 111 };
  const float a[] = {1, 2, 3, 4}, b[] = {5, 6, 7, 8}, alpha = 1, beta = 2;
  const int two = 2, one = 1;
  float c[] = {1, 1, 1, 1};

  sgemm_("N", "N", &two, &two, &two, &alpha, a, &one, b, &one, &beta, c, &two);
  cblas_sgemm(kRowMajor, kNoTranspose, kNoTranspose, 2, 2, 2, alpha, a, 1, b, 2, beta, c, 2);
  printf("%g %g %g %g\n", c[0], c[1], c[2], c[3]);

  sgemm_("t", "n", &two, &two, &two, &alpha, a, &two, b, &two, &beta, c, &two);
  printf("%g %g %g %g\n", c[0], c[1], c[2], c[3]);
  cblas_sgemm(kRowMajor, kNoTranspose, kNoTranspose, 2, 2, 2, alpha, a, 2, b, 2, 0, c, 2);
  printf("%g %g %g %g\n", c[0], c[1], c[2], c[3]);
  return 0;
}
