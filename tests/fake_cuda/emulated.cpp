// A CUDA plugin for the fake driver, whose memory the host can read: a callback computes the product.
//   hungry  the lowest estimate, with 1 MiB of workspace for each 64 of k, a tensor map, a fill and a launch
//   lean    no workspace, and strict too
//   vendor  a baseline, with the lowest estimate when m = 1
// With k = 13 the callback writes one NaN and fails. Each call reports one recomputed element.
#include <cmath>
#include <gemmdock/plugin.hpp>
#include <string_view>

namespace gemmdock::plugin {
namespace {

struct Job {
  Problem problem;
  Operands operands;
};

float finish(const Operands& operands, int64_t batch, int64_t row, int64_t column, float value) {
  if (operands.bias != nullptr) {
    value += operands.bias[batch * operands.bias_batch_stride + row * operands.bias_row_stride +
                           column * operands.bias_column_stride];
  }
  if (operands.activation == GEMMDOCK_APPLY_RELU) return std::fmax(value, 0.0F);
  if (operands.activation == GEMMDOCK_APPLY_GELU)
    return value / (1 + std::exp(-1.5957691F * (value + 0.044715F * value * value * value)));
  return value;
}

int32_t multiply(gemmdock_callback_context* context) {
  const auto& [problem, operands] = *static_cast<const Job*>(context->payload);
  const float alpha = operands.device_alpha != nullptr ? *operands.device_alpha : operands.alpha;
  const float beta = operands.device_beta != nullptr ? *operands.device_beta : operands.beta;
  const bool arrays = operands.c_array != nullptr;
  for (int64_t batch = 0; batch < problem.batch; ++batch) {
    const float* a = arrays ? operands.a_array[batch] : operands.a + batch * problem.stride_a;
    const float* b = arrays ? operands.b_array[batch] : operands.b + batch * problem.stride_b;
    float* c = arrays ? operands.c_array[batch] : operands.c + batch * problem.stride_c;
    if (problem.k == 13) {
      *c = NAN;
      return 1;
    }
    for (int64_t column = 0; column < problem.n; ++column) {
      for (int64_t row = 0; row < problem.m; ++row) {
        float sum = 0;
        for (int64_t p = 0; alpha != 0 && p < problem.k; ++p) {
          sum += a[problem.transpose_a != 0 ? row * problem.lda + p : p * problem.lda + row] *
                 b[problem.transpose_b != 0 ? p * problem.ldb + column : column * problem.ldb + p];
        }
        float& element = c[column * problem.ldc + row];
        element = finish(operands, batch, row, column, alpha * sum + (beta != 0 ? beta * element : 0));
      }
    }
  }
  if (operands.counters != nullptr) __atomic_add_fetch(&operands.counters->recomputed_elements, 1, __ATOMIC_RELAXED);
  return 0;
}

struct Emulated {
  static Answer query(const Problem& problem, const Device& /*device*/, const Variant& variant) {
    const std::string_view name = variant.name;
    if (name == "hungry") return accept(2e-9, static_cast<uint64_t>(ceil_div(problem.k, 64)) << 20U);
    return accept(name == "lean" ? 3e-9 : (problem.m == 1 ? 1e-9 : 4e-9));
  }

  static void record(const Call& call, Recorder& recorder) {
    if (call.workspace != nullptr) {
      gemmdock_tensor_layout layout{};
      layout.element = GEMMDOCK_ELEMENT_FP32;
      layout.rank = 1;
      layout.address = call.workspace;
      layout.extents[0] = layout.box[0] = 64;
      const gemmdock_tensor_map map = recorder.tensor_map(layout);
      recorder.fill(call.workspace + (ceil_div(call.problem.k, 64) << 20U) - 4, 0, 1);
      recorder.launch({.kernel = "nothing"}, map);
    }
    recorder.callback(multiply, Job{call.problem, call.operands});
  }
};

constexpr uint32_t kFeatures =
    GEMMDOCK_FEATURE_DEVICE_SCALARS | GEMMDOCK_FEATURE_BIAS_ACTIVATION | GEMMDOCK_FEATURE_POINTER_ARRAYS;
constexpr uint32_t kBothClasses = GEMMDOCK_CLASS_STRICT | GEMMDOCK_CLASS_FP32;
constexpr std::array kVariants{variant("hungry", GEMMDOCK_CLASS_FP32, {.features = kFeatures}),
                               variant("lean", kBothClasses, {.features = kFeatures}),
                               variant("vendor", kBothClasses, {.flags = GEMMDOCK_VARIANT_BASELINE})};
constexpr std::array kImages{gemmdock_image{sizeof(gemmdock_image), GEMMDOCK_IMAGE_PTX, 80, 0, ".version 7.0", 12}};

}  // namespace
}  // namespace gemmdock::plugin

GEMMDOCK_PLUGIN(gemmdock::plugin::Emulated, "emulated", "1", GEMMDOCK_BACKEND_CUDA, gemmdock::plugin::kVariants,
                gemmdock::plugin::kImages)
