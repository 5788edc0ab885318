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
  void read_compute_type(int compute_type);
  void read_transposes(int transpose_a, int transpose_b);
  void read_scalars(int pointer_mode, const void* alpha, const void* beta);
};

struct Matrix {
  const void* data;
  int64_t leading;
  int64_t stride = 0;
  int type = kFloat32;
};

// The arguments of the functions that take a cublasHandle_t.
struct Gemm {
  void* handle;
  int transpose_a, transpose_b;
  int64_t m, n, k;
  const void* alpha;
  Matrix a, b;
  const void* beta;
  Matrix c;
  int64_t batch = 1;
  bool pointer_arrays = false;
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

Request read_request(const Vendor& vendor, const Gemm& gemm);
// Stops at an early objection unless the shape is wanted, since each attribute costs a call.
Request read_request(const Vendor& vendor, const Matmul& matmul, bool want_shape);

}  // namespace gemmdock::cublas
