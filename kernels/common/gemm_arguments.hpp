// Turns a call from the host into the argument block of the kernels.
#pragma once

#include <gemmdock/plugin.hpp>

#include "kernels/common/gemm.hpp"

namespace gemmdock::plugin {

// Whether consecutive values of k are adjacent in memory.
constexpr bool a_is_depth_major(const Problem& problem) { return problem.transpose_a != 0; }
constexpr bool b_is_depth_major(const Problem& problem) { return problem.transpose_b == 0; }

struct StoredExtent {
  int64_t rows, columns;
};

constexpr StoredExtent stored_extent(const Problem& problem, bool is_b) {
  const int64_t lines = is_b ? problem.n : problem.m;
  const bool depth_major = is_b ? b_is_depth_major(problem) : a_is_depth_major(problem);
  return depth_major ? StoredExtent{problem.k, lines} : StoredExtent{lines, problem.k};
}

constexpr kernels::Input input_of(const float* data, bool depth_major, int64_t leading, int64_t batch_stride,
                                  const float* const* matrices = nullptr) {
  return {data, depth_major ? leading : 1, depth_major ? 1 : leading, batch_stride, matrices};
}

// A stride that is never taken may have any value.
constexpr bool has_one_operand_twice(const kernels::Gemm& gemm) {
  const kernels::Input& a = gemm.a;
  const kernels::Input& b = gemm.b;
  const bool same_matrices = a.matrices != nullptr ? a.matrices == b.matrices
                                                   : a.data != nullptr && a.data == b.data &&
                                                         (gemm.batch == 1 || a.batch_stride == b.batch_stride);
  return same_matrices && gemm.m == gemm.n && a.line_stride == b.line_stride &&
         (gemm.k == 1 || a.depth_stride == b.depth_stride);
}

constexpr kernels::Gemm gemm_of(const Call& call) {
  const Problem& problem = call.problem;
  const Operands& operands = call.operands;
  kernels::Gemm gemm{
      problem.m,
      problem.n,
      problem.k,
      problem.batch,
      input_of(operands.a, a_is_depth_major(problem), problem.lda, problem.stride_a, operands.a_array),
      input_of(operands.b, b_is_depth_major(problem), problem.ldb, problem.stride_b, operands.b_array),
      {operands.c, problem.ldc, problem.stride_c, operands.alpha, operands.beta, operands.device_alpha,
       operands.device_beta, operands.c_array,
       kernels::Bias{operands.bias, operands.bias_row_stride, operands.bias_column_stride, operands.bias_batch_stride},
       static_cast<kernels::Activation>(operands.activation)},
      {operands.condition, operands.condition_value}};
  gemm.is_symmetric = has_one_operand_twice(gemm) ? 1 : 0;
  return gemm;
}

// In the type that atomicAdd takes. Null unless the caller asked for statistics.
inline unsigned long long* recomputed_counter(const Call& call) {
  gemmdock_counters* const counters = call.operands.counters;
  return counters == nullptr ? nullptr : reinterpret_cast<unsigned long long*>(&counters->recomputed_elements);
}

}  // namespace gemmdock::plugin
