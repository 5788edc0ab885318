// FP32 from three FP16 products, for the tensor cores of every GPU from Ampere on. Its estimate follows the device's
// FP16 rate, so it loses the selection where that is under about four times the FP32 rate.
#include <gemmdock/plugin.hpp>

#include <array>

#include "kernels/fp16x3/arguments.hpp"
#include "plugins/common/cost_model.hpp"
#include "plugins/common/split_policy.hpp"

namespace gemmdock::plugin {
namespace {

constexpr split::Method kMethod{"split_product", 1, kernels::fp16x3::kAmpereThreads,
                                kernels::fp16x3::kAmpereSharedBytes, false};

struct AmpereSplit {
  static Answer query(const Problem& problem, const Device& device, const Variant& /*variant*/) {
    if (device.compute_capability < 80 || device.fp16_tensor_flops <= 0) {
      return decline("needs the tensor cores of compute capability 8.0 or later");
    }
    if (device.shared_bytes_per_block < kernels::fp16x3::kAmpereSharedBytes) return decline("too little shared memory");
    return split::query(problem, device, kMethod);
  }

  static void record(const Call& call, Recorder& recorder) { split::record(call, kMethod, recorder); }
};

constexpr std::array kVariants{variant("256x128", GEMMDOCK_CLASS_FP32,
                                       {.parameters = "tile 256x128x32, 2 stages", .features = kConditionalFeatures})};

}  // namespace
}  // namespace gemmdock::plugin

GEMMDOCK_CUDA_PLUGIN(gemmdock::plugin::AmpereSplit, "ampere_split", "1.0", gemmdock::plugin::kVariants)
