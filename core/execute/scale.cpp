#include "core/execute/scale.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <gemmdock/plugin.hpp>

#include "kernels/common/gemm_arguments.hpp"

namespace gemmdock::core {
namespace {

struct ScalePolicy {
  static plugin::Answer query(const plugin::Problem& problem, const plugin::Device& device,
                              const plugin::Variant& /*variant*/) {
    const double elements = static_cast<double>(problem.m * problem.n) * static_cast<double>(problem.batch);
    return plugin::accept(2 * sizeof(float) * elements / device.memory_bytes_per_second);
  }

  static void record(const plugin::Call& call, plugin::Recorder& recorder) {
    constexpr int64_t kThreads = 256;
    constexpr int64_t kColumnsPerThread = 8;
    constexpr int64_t kMaxGridSide = 65535;
    const plugin::Problem& problem = call.problem;
    const auto rows = static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(std::min(problem.m, kThreads))));
    const int64_t columns = kThreads / rows;
    const plugin::Dim3 grid{std::min(plugin::ceil_div(problem.m, rows), kMaxGridSide),
                            std::min(plugin::ceil_div(problem.n, columns * kColumnsPerThread), kMaxGridSide),
                            std::min(problem.batch, kMaxGridSide)};
    recorder.launch({.kernel = "scale", .grid = grid, .block = {rows, columns}}, plugin::gemm_of(call));
  }
};

float activate(float value, uint32_t activation) {
  if (activation == GEMMDOCK_APPLY_RELU) return value < 0 ? 0 : value;
  if (activation == GEMMDOCK_APPLY_RELU_NAN_TO_ZERO) return std::fmax(value, 0.0F);
  // x (1 + tanh(u)) / 2 = x / (1 + exp(-2u)), which does not cancel for negative x.
  if (activation == GEMMDOCK_APPLY_GELU)
    return value / (1 + std::exp(-value * (1.5957691F + 0.07135482F * value * value)));
  return value;
}

}  // namespace

const gemmdock_plugin& scale_plugin() {
  constexpr uint32_t kFeatures = GEMMDOCK_FEATURE_DEVICE_SCALARS | GEMMDOCK_FEATURE_BIAS_ACTIVATION |
                                 GEMMDOCK_FEATURE_POINTER_ARRAYS | GEMMDOCK_FEATURE_RELU_NAN_TO_ZERO;
  static constexpr std::array kVariants{
      plugin::variant("scale", GEMMDOCK_CLASS_STRICT | GEMMDOCK_CLASS_FP32, {.features = kFeatures})};
#if GEMMDOCK_HAS_CUDA
  const std::span images(&gemmdock_embedded_images[0], gemmdock_embedded_image_count);
#else
  const std::span<const gemmdock_image> images;
#endif
  static const gemmdock_plugin descriptor =
      plugin::describe<ScalePolicy>("host", "1", GEMMDOCK_BACKEND_CUDA, kVariants, images);
  return descriptor;
}

void scale_on_cpu(const gemmdock_problem& problem, const gemmdock_operands& operands) {
  const float beta = operands.beta;
  const bool has_epilogue = (problem.features & GEMMDOCK_FEATURE_BIAS_ACTIVATION) != 0;
  for (int64_t batch = 0; batch < problem.batch; ++batch) {
    float* matrix = operands.c_array != nullptr ? operands.c_array[batch] : operands.c + batch * problem.stride_c;
    for (int64_t column = 0; column < problem.n; ++column) {
      float* c = matrix + column * problem.ldc;
      if (beta == 0) {
        std::fill_n(c, problem.m, 0.0F);
      } else if (beta != 1) {
        for (int64_t row = 0; row < problem.m; ++row) c[row] *= beta;
      }
      if (!has_epilogue) continue;
      const int64_t first = batch * operands.bias_batch_stride + column * operands.bias_column_stride;
      for (int64_t row = 0; row < problem.m; ++row) {
        const float bias = operands.bias != nullptr ? operands.bias[first + row * operands.bias_row_stride] : 0;
        c[row] = activate(c[row] + bias, operands.activation);
      }
    }
  }
}

}  // namespace gemmdock::core
