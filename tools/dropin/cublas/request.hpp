// Reads a cuBLAS call as a gemmdock one.
#pragma once

#include <gemmdock/gemmdock.h>

#include "tools/dropin/common/summary_table.hpp"
#include "tools/dropin/cublas/vendor.hpp"

namespace gemmdock::cublas {

constexpr const char* kInvalidArguments = "invalid arguments";
using dropin::kNotFp32, dropin::kTf32Asked;

struct Request {
  gemmdock_call call{};             // With an objection, only its shape may be filled.
  const char* objection = nullptr;  // Why the call must go to cuBLAS.

  // The first objection stands.
  void object_if(bool condition, const char* reason) {
    if (condition && objection == nullptr) objection = reason;
  }
  void read_types(int a_type, int b_type, int c_type);  // Before the rest.
  void read_compute_type(int compute_type);
  void read_transposes(int transpose_a, int transpose_b);
  void read_scalars(int pointer_mode, const void* alpha, const void* beta);
};

constexpr int kAnyType = -1;

// The arguments of the functions that take a cublasHandle_t.
struct Arguments {
  gemmdock_routine routine;
  int type;  // The one that the function is for.
  void* handle = nullptr;
  int transa = kNoTranspose, transb = kNoTranspose, side = 0, uplo = 0, diag = 0;
  int64_t m = 0, n = 0, k = 0;
  const void *alpha = nullptr, *beta = nullptr;
  const void *a = nullptr, *b = nullptr;
  void* c = nullptr;
  int a_type = type, b_type = type, c_type = type;
  int64_t lda = 0, ldb = 0, ldc = 0;
  int64_t stride_a = 0, stride_b = 0, stride_c = 0, batch = 1;
  std::optional<int64_t> array_length{};  // Set if a, b and c are arrays of pointers.
  int compute_type = kCompute32;
  int algorithm = kDefaultAlgorithm;
};

// The arguments of cublasLtMatmul.
struct Matmul {
  void* handle;
  void* description;
  const void* alpha;
  const void* a;
  void* a_layout;
  const void* b;
  void* b_layout;
  const void* beta;
  const void* c;
  void* c_layout;
  void* d;
  void* d_layout;
  void* stream;
};

constexpr bool reads_output(const gemmdock_call& call) {
  return call.beta != 0 || call.beta_imag != 0 || call.device_beta != nullptr || call.routine == GEMMDOCK_TRSM ||
         (call.routine == GEMMDOCK_TRMM && call.b == call.c);
}

Request read_request(const Vendor& vendor, const Arguments& given);
// Stops at an early objection unless the shape is wanted, since each attribute costs a call.
Request read_request(const Vendor& vendor, const Matmul& matmul, bool want_shape);

}  // namespace gemmdock::cublas
