// Turns a call from the host into the argument block of the kernels.
#pragma once

#include <gemmdock/plugin.hpp>

#include "kernels/common/gemm.hpp"

namespace gemmdock::plugin {

// Whether consecutive values of k are adjacent in memory.
constexpr bool a_is_depth_major(const Problem& problem) { return problem.transpose_a != 0; }
constexpr bool b_is_depth_major(const Problem& problem) { return problem.transpose_b == 0; }

constexpr kernels::Input input_of(const float* data, bool depth_major, int64_t leading, int64_t batch_stride,
                                  const float* const* matrices = nullptr) {
  return {data, depth_major ? leading : 1, depth_major ? 1 : leading, batch_stride, matrices};
}

constexpr kernels::Gemm gemm_of(const Call& call) {
  const Problem& problem = call.problem;
  const Operands& operands = call.operands;
  return {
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
}

// In the type that atomicAdd takes. Null unless the caller asked for statistics.
inline unsigned long long* recomputed_counter(const Call& call) {
  gemmdock_counters* const counters = call.operands.counters;
  return counters == nullptr ? nullptr : reinterpret_cast<unsigned long long*>(&counters->recomputed_elements);
}

}  // namespace gemmdock::plugin
