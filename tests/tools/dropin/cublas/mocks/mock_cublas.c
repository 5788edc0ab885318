/* Stands in for cuBLAS, or with MOCK_LT for cuBLASLt. Its products compute nothing: they keep their arguments, so that
 * a test can see what was forwarded, and return a status that gemmdock never does. */
#include <stdint.h>
#include <string.h>

#include "tools/dropin/cublas/entries.hpp"

enum { kMostArguments = 23, kInvalidValue = 7, kForwarded = 100 + MOCK_VERSION };

int64_t mock_arguments[kMostArguments];
int mock_status = kForwarded;

/* Every argument of cuBLAS's products fills one integer register or stack slot. Unused ones hold rubbish. */
#define PRODUCT(name)                                                                                          \
  int name(int64_t a, int64_t b, int64_t c, int64_t d, int64_t e, int64_t f, int64_t g, int64_t h, int64_t i,  \
           int64_t j, int64_t k, int64_t l, int64_t m, int64_t n, int64_t o, int64_t p, int64_t q, int64_t r,  \
           int64_t s, int64_t t, int64_t u, int64_t v, int64_t w) {                                            \
    const int64_t all[kMostArguments] = {a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u, v, w}; \
    memcpy(mock_arguments, all, sizeof(all));                                                                  \
    return mock_status;                                                                                        \
  }

#ifdef MOCK_LT

PRODUCT(cublasLtMatmul)

/* A descriptor is an array of 64-bit values, indexed by attribute. */
int cublasLtMatmulDescGetAttribute(const int64_t* description, int attribute, void* value, size_t bytes,
                                   size_t* written) {
  memcpy(value, &description[attribute], *written = bytes);
  return 0;
}

int cublasLtMatrixLayoutGetAttribute(const int64_t* layout, int attribute, void* value, size_t bytes, size_t* written) {
  return cublasLtMatmulDescGetAttribute(layout, attribute, value, bytes, written);
}

#else

#define BOTH_FORMS(name, ...) PRODUCT(name) PRODUCT(name##_64)
GEMMDOCK_CUBLAS_ENTRIES(BOTH_FORMS)

struct Handle {
  int64_t version, math_mode, pointer_mode;
};

int cublasGetMathMode(const struct Handle* handle, int* mode) {
  *mode = (int)handle->math_mode;
  return handle->version == MOCK_VERSION ? 0 : kInvalidValue;
}

int cublasGetPointerMode_v2(const struct Handle* handle, int* mode) {
  *mode = (int)handle->pointer_mode;
  return 0;
}

int cublasGetStream_v2(const struct Handle* handle, void** stream) {
  (void)handle;
  *stream = NULL;
  return 0;
}

/* The cublas plugin needs these in order to load. */
int cublasCreate_v2(void** handle) {
  *handle = NULL;
  return 0;
}
int cublasDestroy_v2(void) { return 0; }
int cublasSetStream_v2(void) { return 0; }
int cublasSetWorkspace_v2(void) { return 0; }
int cublasSetMathMode(void) { return 0; }
int cublasSetPointerMode_v2(void) { return 0; }
const char* cublasGetStatusName(void) { return "a mock's status"; }

/* As cuBLAS's other functions do, this reaches cuBLASLt through the loader. */
int cublasLtMatmul(void*, void*, void*, void*, void*, void*, void*, void*, void*, void*, void*, void*, void*, void*,
                   void*, void*);

int mock_nested_matmul(void** a) {
  return cublasLtMatmul(a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9], a[10], a[11], a[12], a[13], a[14],
                        a[15]);
}

#endif
