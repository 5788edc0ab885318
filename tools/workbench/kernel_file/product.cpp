#include "tools/workbench/kernel_file/product.hpp"

#include <algorithm>
#include <limits>

namespace gemmdock::kernel_file {

// The column-major C = A B that plugins are given is the row-major C = B A, with m and n swapped.
Sizes sizes_of(const Launch& launch, const gemmdock_problem& p) {
  const auto narrow = [](auto... values) { return Sizes{static_cast<int32_t>(values)...}; };
  return launch.is_column_major ? narrow(p.m, p.n, p.k, p.lda, p.ldb, p.ldc)
                                : narrow(p.n, p.m, p.k, p.ldb, p.lda, p.ldc);
}

// Authors often leave out the const of A and B.
Matrices matrices_of(const Launch& launch, const gemmdock_problem& p, const gemmdock_operands& operands, int64_t item) {
  Matrices matrices{const_cast<float*>(operands.a) + item * p.stride_a,
                    const_cast<float*>(operands.b) + item * p.stride_b, operands.c + item * p.stride_c};
  if (!launch.is_column_major) std::swap(matrices[0], matrices[1]);
  return matrices;
}

const char* objection(const Launch& launch, const gemmdock_problem& p) {
  constexpr int64_t kMostMatrices = 64;
  if (p.transpose_a != 0 || p.transpose_b != 0) return "a kernel file takes no transposes";
  if (p.batch > kMostMatrices) return "a kernel file is called for each matrix, in batches of at most 64";
  if (std::max({p.lda * p.k, p.ldb * p.n, p.ldc * p.n}) > std::numeric_limits<int32_t>::max()) {
    return "a kernel file indexes with int, which these matrices overflow";
  }
  const auto [m, n, k, lda, ldb, ldc] = sizes_of(launch, p);
  if (!launch.takes(Argument::kM) && (m != n || k != n)) return "it takes one size, so the matrices must be square";
  if (m % launch.multiple[0] != 0 || n % launch.multiple[1] != 0 || k % launch.multiple[2] != 0) {
    return "the sizes are not the multiples that it requires";
  }
  const int64_t steps = p.lda | p.ldb | p.ldc | p.stride_a | p.stride_b | p.stride_c;
  if (std::min({p.alignment_a, p.alignment_b, p.alignment_c}) < launch.alignment ||
      steps % (launch.alignment / 4) != 0) {
    return "the matrices or their rows lack the alignment that it requires";
  }
  const bool by_columns = launch.is_column_major;
  if ((!launch.takes(Argument::kLda) && lda != (by_columns ? m : k)) ||
      (!launch.takes(Argument::kLdb) && ldb != (by_columns ? k : n)) ||
      (!launch.takes(Argument::kLdc) && ldc != (by_columns ? m : n))) {
    return "it takes no leading dimension, so rows must have no padding";
  }
  return !launch.takes(Argument::kBeta) && p.beta_is_zero == 0 ? "it takes no beta" : nullptr;
}

}  // namespace gemmdock::kernel_file
