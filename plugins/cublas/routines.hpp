// cuBLAS's level 3 routines, in their 64-bit forms. A real and a complex one differ only in what their pointers mean.
#pragma once

#include <array>
#include <gemmdock/plugin.hpp>

namespace gemmdock::plugin {

struct Routines {
  using In = const float*;
  using Out = float*;
  using Size = int64_t;
  using TwoInputs = int (*)(void*, int, int, Size, Size, In, In, Size, In, Size, In, Out, Size);

  // The arrays go by GEMMDOCK_TYPE_*.
  std::array<int (*)(void*, int, int, Size, Size, Size, In, In, Size, In, Size, In, Out, Size), 2> gemm;
  std::array<int (*)(void*, int, int, Size, Size, Size, In, In, Size, Size, In, Size, Size, In, Out, Size, Size, Size),
             2>
      gemm_strided;
  std::array<
      int (*)(void*, int, int, Size, Size, Size, In, const In*, Size, const In*, Size, In, const Out*, Size, Size), 2>
      gemm_arrays;
  std::array<int (*)(void*, int, int, Size, Size, In, In, Size, In, Out, Size), 2> rank_k;
  std::array<int (*)(void*, int, int, int, int, Size, Size, In, In, Size, Out, Size), 2> trsm;
  TwoInputs syrkx, syr2k, symm;
  int (*trmm)(void*, int, int, int, int, Size, Size, In, In, Size, In, Size, Out, Size);

  // `find(function, name)` sets the function, and returns whether there is one.
  bool bind(const auto& find) {
    return find(gemm[0], "cublasSgemm_v2_64") && find(gemm[1], "cublasCgemm_v2_64") &&
           find(gemm_strided[0], "cublasSgemmStridedBatched_64") &&
           find(gemm_strided[1], "cublasCgemmStridedBatched_64") && find(gemm_arrays[0], "cublasSgemmBatched_64") &&
           find(gemm_arrays[1], "cublasCgemmBatched_64") && find(rank_k[0], "cublasSsyrk_v2_64") &&
           find(rank_k[1], "cublasCherk_v2_64") && find(syrkx, "cublasSsyrkx_64") &&
           find(syr2k, "cublasSsyr2k_v2_64") && find(symm, "cublasSsymm_v2_64") && find(trmm, "cublasStrmm_v2_64") &&
           find(trsm[0], "cublasStrsm_v2_64") && find(trsm[1], "cublasCtrsm_v2_64");
  }

  // Returns cuBLAS's status.
  int submit(void* handle, const Problem& p, const Operands& o) const {
    alignas(2 * sizeof(float)) const std::array scalars{o.alpha, o.alpha_imag, o.beta, o.beta_imag};
    const In alpha = o.device_alpha != nullptr ? o.device_alpha : scalars.data();
    const In beta = o.device_beta != nullptr ? o.device_beta : &scalars[2];
    // The values of the plugin ABI are cuBLAS's, but for the triangle's.
    const auto transa = static_cast<int>(p.transpose_a), transb = static_cast<int>(p.transpose_b);
    const int uplo = p.structure == GEMMDOCK_STRUCTURE_UPPER ? 1 : 0, side = p.right_side, diag = p.unit_diagonal;
    switch (p.routine) {
      case GEMMDOCK_ROUTINE_SYRK:
      case GEMMDOCK_ROUTINE_HERK:
        return rank_k[p.type](handle, uplo, transa, p.n, p.k, alpha, o.a, p.lda, beta, o.c, p.ldc);
      case GEMMDOCK_ROUTINE_SYRKX:
        return syrkx(handle, uplo, transa, p.n, p.k, alpha, o.a, p.lda, o.b, p.ldb, beta, o.c, p.ldc);
      case GEMMDOCK_ROUTINE_SYR2K:
        return syr2k(handle, uplo, transa, p.n, p.k, alpha, o.a, p.lda, o.b, p.ldb, beta, o.c, p.ldc);
      case GEMMDOCK_ROUTINE_SYMM:
        return symm(handle, side, uplo, p.m, p.n, alpha, o.a, p.lda, o.b, p.ldb, beta, o.c, p.ldc);
      case GEMMDOCK_ROUTINE_TRMM:
        return trmm(handle, side, uplo, transa, diag, p.m, p.n, alpha, o.a, p.lda, o.b, p.ldb, o.c, p.ldc);
      case GEMMDOCK_ROUTINE_TRSM:
        return trsm[p.type](handle, side, uplo, transa, diag, p.m, p.n, alpha, o.a, p.lda, o.c, p.ldc);
      default:
        break;
    }
    if (o.c_array != nullptr) {
      return gemm_arrays[p.type](handle, transa, transb, p.m, p.n, p.k, alpha, o.a_array, p.lda, o.b_array, p.ldb, beta,
                                 o.c_array, p.ldc, p.batch);
    }
    if (p.batch > 1) {
      return gemm_strided[p.type](handle, transa, transb, p.m, p.n, p.k, alpha, o.a, p.lda, p.stride_a, o.b, p.ldb,
                                  p.stride_b, beta, o.c, p.ldc, p.stride_c, p.batch);
    }
    return gemm[p.type](handle, transa, transb, p.m, p.n, p.k, alpha, o.a, p.lda, o.b, p.ldb, beta, o.c, p.ldc);
  }
};

}  // namespace gemmdock::plugin
