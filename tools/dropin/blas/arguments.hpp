// The arguments of SGEMM as the Fortran interface has them, and the reference BLAS's checks.
#pragma once

#include <algorithm>
#include <cstdint>

namespace gemmdock::blas {

enum class Operation : uint8_t { kInvalid, kPlain, kTranspose };

// Column-major.
struct Arguments {
  Operation operation_a, operation_b;
  int64_t m, n, k;
  float alpha;
  const float* a;
  int64_t lda;
  const float* b;
  int64_t ldb;
  float beta;
  float* c;
  int64_t ldc;
};

// The position of the first illegal argument of sgemm_, or 0.
constexpr int first_illegal_argument(const Arguments& call) {
  const auto is_too_small = [](int64_t leading, int64_t rows) { return leading < std::max<int64_t>(1, rows); };
  if (call.operation_a == Operation::kInvalid) return 1;
  if (call.operation_b == Operation::kInvalid) return 2;
  if (call.m < 0) return 3;
  if (call.n < 0) return 4;
  if (call.k < 0) return 5;
  if (is_too_small(call.lda, call.operation_a == Operation::kPlain ? call.m : call.k)) return 8;
  if (is_too_small(call.ldb, call.operation_b == Operation::kPlain ? call.k : call.n)) return 10;
  if (is_too_small(call.ldc, call.m)) return 13;
  return 0;
}

}  // namespace gemmdock::blas
