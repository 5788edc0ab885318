// A CUDA plugin for the fake driver, whose callback computes the product at once.
//   hungry  the lowest estimate, with 1 MiB of workspace for each 64 of k, a tensor map, a fill and a launch
//   lean    no workspace, and strict too
//   vendor  a baseline, with the lowest estimate when m = 1
// With k = 13 the callback writes one NaN and fails. Each call reports one recomputed element.
#include <cmath>
#include <gemmdock/plugin.hpp>
#include <string_view>

#include "tests/support/fake_cuda/job.hpp"

namespace gemmdock::plugin {
namespace {

int32_t multiply(gemmdock_callback_context* context) {
  const auto& job = *static_cast<const fake::Job*>(context->payload);
  if (job.problem.k == 13) {
    *job.c_of(0) = NAN;
    return 1;
  }
  job.run();
  if (auto* counters = job.operands.counters) __atomic_add_fetch(&counters->recomputed_elements, 1, __ATOMIC_RELAXED);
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
    recorder.callback(multiply, fake::Job{call.problem, call.operands});
  }
};

constexpr uint32_t kFeatures = GEMMDOCK_FEATURE_DEVICE_SCALARS | GEMMDOCK_FEATURE_BIAS_ACTIVATION |
                               GEMMDOCK_FEATURE_POINTER_ARRAYS | GEMMDOCK_FEATURE_RELU_NAN_TO_ZERO;
constexpr uint32_t kBothClasses = GEMMDOCK_CLASS_STRICT | GEMMDOCK_CLASS_FP32;
constexpr std::array kVariants{variant("hungry", GEMMDOCK_CLASS_FP32, {.features = kFeatures}),
                               variant("lean", kBothClasses, {.features = kFeatures}),
                               variant("vendor", kBothClasses, {.flags = GEMMDOCK_VARIANT_BASELINE})};
constexpr std::array kImages{gemmdock_image{sizeof(gemmdock_image), GEMMDOCK_IMAGE_PTX, 80, 0, ".version 7.0", 12}};

}  // namespace
}  // namespace gemmdock::plugin

GEMMDOCK_PLUGIN(gemmdock::plugin::Emulated, "emulated", "1", GEMMDOCK_BACKEND_CUDA, gemmdock::plugin::kVariants,
                gemmdock::plugin::kImages)
