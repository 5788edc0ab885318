// The functions of cuBLAS that the drop-in exports, but for cublasLtMatmul. Each also has a form that ends in _64,
// whose sizes have 64 bits.
#pragma once

// clang-format off
// X(name, form, routine, type), where the type is that of the matrices, unless the arguments say.
#define GEMMDOCK_CUBLAS_ENTRIES(X)                          \
  X(cublasSgemm_v2, GEMM, GEMM, kFloat32)                   \
  X(cublasSgemmEx, TYPED, GEMM, kFloat32)                   \
  X(cublasSgemmBatched, ARRAYS, GEMM, kFloat32)             \
  X(cublasSgemmStridedBatched, STRIDED, GEMM, kFloat32)     \
  X(cublasGemmEx, EX, GEMM, kAnyType)                       \
  X(cublasGemmBatchedEx, ARRAYS_EX, GEMM, kAnyType)         \
  X(cublasGemmStridedBatchedEx, STRIDED_EX, GEMM, kAnyType) \
  X(cublasCgemm_v2, GEMM, GEMM, kComplex64)                 \
  X(cublasCgemm3m, GEMM, GEMM, kComplex64)                  \
  X(cublasCgemmEx, TYPED, GEMM, kComplex64)                 \
  X(cublasCgemm3mEx, TYPED, GEMM, kComplex64)               \
  X(cublasCgemmBatched, ARRAYS, GEMM, kComplex64)           \
  X(cublasCgemm3mBatched, ARRAYS, GEMM, kComplex64)         \
  X(cublasCgemmStridedBatched, STRIDED, GEMM, kComplex64)   \
  X(cublasCgemm3mStridedBatched, STRIDED, GEMM, kComplex64) \
  X(cublasSsyrk_v2, RANK_K, SYRK, kFloat32)                 \
  X(cublasCherk_v2, RANK_K, HERK, kComplex64)               \
  X(cublasSsyrkx, RANK_2K, SYRKX, kFloat32)                 \
  X(cublasSsyr2k_v2, RANK_2K, SYR2K, kFloat32)              \
  X(cublasSsymm_v2, SYMM, SYMM, kFloat32)                   \
  X(cublasStrmm_v2, TRMM, TRMM, kFloat32)                   \
  X(cublasStrsm_v2, TRSM, TRSM, kFloat32)                   \
  X(cublasCtrsm_v2, TRSM, TRSM, kComplex64)

// Each form gives P(type, name) for its parameters, whose names are fields of Arguments in request.hpp.
#define GEMMDOCK_PRODUCT(P, Size) \
  P(void*, handle), P(int, transa), P(int, transb), P(Size, m), P(Size, n), P(Size, k), P(const void*, alpha)
#define GEMMDOCK_PLAIN_MATRICES(P, Size) \
  P(const void*, a), P(Size, lda), P(const void*, b), P(Size, ldb), P(const void*, beta), P(void*, c), P(Size, ldc)
#define GEMMDOCK_TRIANGLE(P, Size) \
  P(void*, handle), P(int, side), P(int, uplo), P(int, transa), P(int, diag), P(Size, m), P(Size, n), \
  P(const void*, alpha), P(const void*, a), P(Size, lda)
#define GEMMDOCK_UPDATE(P, Size) \
  P(void*, handle), P(int, uplo), P(int, transa), P(Size, n), P(Size, k), P(const void*, alpha)

#define GEMMDOCK_FORM_GEMM(P, Size) GEMMDOCK_PRODUCT(P, Size), GEMMDOCK_PLAIN_MATRICES(P, Size)
#define GEMMDOCK_FORM_ARRAYS(P, Size) GEMMDOCK_FORM_GEMM(P, Size), P(Size, array_length)
#define GEMMDOCK_FORM_TYPED(P, Size) \
  GEMMDOCK_PRODUCT(P, Size), P(const void*, a), P(int, a_type), P(Size, lda), P(const void*, b), P(int, b_type), \
  P(Size, ldb), P(const void*, beta), P(void*, c), P(int, c_type), P(Size, ldc)
#define GEMMDOCK_FORM_STRIDED(P, Size) \
  GEMMDOCK_PRODUCT(P, Size), P(const void*, a), P(Size, lda), P(int64_t, stride_a), P(const void*, b), P(Size, ldb), \
  P(int64_t, stride_b), P(const void*, beta), P(void*, c), P(Size, ldc), P(int64_t, stride_c), P(Size, batch)
#define GEMMDOCK_FORM_EX(P, Size) GEMMDOCK_FORM_TYPED(P, Size), P(int, compute_type), P(int, algorithm)
#define GEMMDOCK_FORM_ARRAYS_EX(P, Size) \
  GEMMDOCK_FORM_TYPED(P, Size), P(Size, array_length), P(int, compute_type), P(int, algorithm)
#define GEMMDOCK_FORM_STRIDED_EX(P, Size) \
  GEMMDOCK_PRODUCT(P, Size), P(const void*, a), P(int, a_type), P(Size, lda), P(int64_t, stride_a), \
  P(const void*, b), P(int, b_type), P(Size, ldb), P(int64_t, stride_b), P(const void*, beta), P(void*, c), \
  P(int, c_type), P(Size, ldc), P(int64_t, stride_c), P(Size, batch), P(int, compute_type), P(int, algorithm)
#define GEMMDOCK_FORM_RANK_K(P, Size) \
  GEMMDOCK_UPDATE(P, Size), P(const void*, a), P(Size, lda), P(const void*, beta), P(void*, c), P(Size, ldc)
#define GEMMDOCK_FORM_RANK_2K(P, Size) GEMMDOCK_UPDATE(P, Size), GEMMDOCK_PLAIN_MATRICES(P, Size)
#define GEMMDOCK_FORM_SYMM(P, Size) \
  P(void*, handle), P(int, side), P(int, uplo), P(Size, m), P(Size, n), P(const void*, alpha), \
  GEMMDOCK_PLAIN_MATRICES(P, Size)
#define GEMMDOCK_FORM_TRMM(P, Size) GEMMDOCK_TRIANGLE(P, Size), P(const void*, b), P(Size, ldb), P(void*, c), P(Size, ldc)
#define GEMMDOCK_FORM_TRSM(P, Size) GEMMDOCK_TRIANGLE(P, Size), P(void*, c), P(Size, ldc)
// clang-format on
