// What the fake driver's plugins run in place of a kernel: plain loops, since the host can read the GPU's memory.
#pragma once

#include <gemmdock/plugin.h>

#include <cmath>

namespace gemmdock::fake {

struct Job {
  gemmdock_problem problem;
  gemmdock_operands operands;

  [[nodiscard]] float* c_of(int64_t batch) const {
    return operands.c_array != nullptr ? operands.c_array[batch] : operands.c + batch * problem.stride_c;
  }

  void run() const {
    const float alpha = operands.device_alpha != nullptr ? *operands.device_alpha : operands.alpha;
    const float beta = operands.device_beta != nullptr ? *operands.device_beta : operands.beta;
    const bool reads_c = operands.device_beta != nullptr ? beta != 0 : problem.beta_is_zero == 0;
    const bool arrays = operands.c_array != nullptr;
    for (int64_t batch = 0; batch < problem.batch; ++batch) {
      const float* a = arrays ? operands.a_array[batch] : operands.a + batch * problem.stride_a;
      const float* b = arrays ? operands.b_array[batch] : operands.b + batch * problem.stride_b;
      for (int64_t column = 0; column < problem.n; ++column) {
        for (int64_t row = 0; row < problem.m; ++row) {
          float sum = 0;
          for (int64_t p = 0; alpha != 0 && p < problem.k; ++p) {
            sum += a[problem.transpose_a != 0 ? row * problem.lda + p : p * problem.lda + row] *
                   b[problem.transpose_b != 0 ? p * problem.ldb + column : column * problem.ldb + p];
          }
          float& element = c_of(batch)[column * problem.ldc + row];
          element = finish(batch, row, column, alpha * sum + (reads_c ? beta * element : 0));
        }
      }
    }
  }

  [[nodiscard]] float finish(int64_t batch, int64_t row, int64_t column, float value) const {
    if (operands.bias != nullptr) {
      value += operands.bias[batch * operands.bias_batch_stride + row * operands.bias_row_stride +
                             column * operands.bias_column_stride];
    }
    if (operands.activation == GEMMDOCK_APPLY_RELU) return value < 0 ? 0 : value;
    if (operands.activation == GEMMDOCK_APPLY_RELU_NAN_TO_ZERO) return std::fmax(value, 0.0F);
    if (operands.activation == GEMMDOCK_APPLY_GELU)
      return value / (1 + std::exp(-1.5957691F * (value + 0.044715F * value * value * value)));
    return value;
  }
};

}  // namespace gemmdock::fake
