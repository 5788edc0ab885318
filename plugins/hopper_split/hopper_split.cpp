// FP32 from three FP16 products on Hopper's tensor cores, after a pre-pass that packs both operands.
#include <gemmdock/plugin.hpp>

#include <array>

#include "kernels/fp16x3/arguments.hpp"
#include "plugins/common/split_policy.hpp"

namespace gemmdock::plugin {
namespace {

using kernels::fp16x3::kHopperSharedBytes;
using kernels::fp16x3::kHopperThreads;

constexpr split::Method kSingle{"split_single", 1, kHopperThreads, kHopperSharedBytes, true};
constexpr split::Method kPair{"split_pair", 2, kHopperThreads, kHopperSharedBytes, true};

struct HopperSplit {
  static Answer query(const Problem& problem, const Device& device, const Variant& variant) {
    if (device.compute_capability != 90) return decline("needs a Hopper GPU (compute capability 9.0)");
    return split::query(problem, device, data_of<split::Method>(variant));
  }

  static void record(const Call& call, Recorder& recorder) {
    split::record(call, data_of<split::Method>(call.variant), recorder);
  }
};

constexpr std::array kVariants{
    variant("pair", GEMMDOCK_CLASS_FP32,
            {.parameters = "tile 256x128x64, two blocks share A", .data = &kPair, .features = kConditionalFeatures}),
    variant("single", GEMMDOCK_CLASS_FP32,
            {.parameters = "tile 256x128x64", .data = &kSingle, .features = kConditionalFeatures})};

}  // namespace
}  // namespace gemmdock::plugin

GEMMDOCK_CUDA_PLUGIN(gemmdock::plugin::HopperSplit, "hopper_split", "1.0", gemmdock::plugin::kVariants)
