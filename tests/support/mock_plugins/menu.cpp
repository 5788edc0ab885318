// Variants of every class with fixed answers, to test selection. None is ever run.
#include <gemmdock/plugin.hpp>
#include <limits>

namespace gemmdock::plugin {
namespace {

struct Terms {
  double seconds;
  int64_t largest_m;
  uint64_t workspace_bytes = 0;
};

struct Menu {
  static Answer query(const Problem& problem, const Device& /*device*/, const Variant& variant) {
    const auto& terms = data_of<Terms>(variant);
    return problem.m > terms.largest_m ? decline("m is too large") : accept(terms.seconds, terms.workspace_bytes);
  }
  static void record(const Call& /*call*/, Recorder& /*recorder*/) {}
};

constexpr uint32_t kBothClasses = GEMMDOCK_CLASS_STRICT | GEMMDOCK_CLASS_FP32;
constexpr Terms kReduced{1, 100}, kVendor{2, 400}, kPlain{3, 300}, kSplit{4, 200, 1000}, kBoth{5, 300};
constexpr Terms kNonsense{std::numeric_limits<double>::quiet_NaN(), 1000};
constexpr std::array kVariants{variant("nonsense", kBothClasses, {.data = &kNonsense}),
                               variant("both", kBothClasses, {.data = &kBoth}),
                               variant("split", GEMMDOCK_CLASS_FP32, {.data = &kSplit}),
                               variant("plain", GEMMDOCK_CLASS_STRICT, {.data = &kPlain}),
                               variant("vendor", kBothClasses, {.data = &kVendor, .flags = GEMMDOCK_VARIANT_BASELINE}),
                               variant("reduced", GEMMDOCK_CLASS_TF32, {.data = &kReduced})};

}  // namespace
}  // namespace gemmdock::plugin

GEMMDOCK_PLUGIN(gemmdock::plugin::Menu, "menu", "1", GEMMDOCK_BACKEND_CUDA, gemmdock::plugin::kVariants)
