// Level 9 of the ladder: three TF32 products, for FP32's accuracy.
#include <gemmdock/plugin.hpp>

#include "plugins/ladder/ladder_policy.hpp"

namespace gemmdock::plugin {
namespace {

constexpr LadderKernel kKernel = upper_level("sgemm_tf32x3_mma", kernels::ladder::kTf32x3Mma);
constexpr std::array kVariants{ladder_variant(kKernel, "tile 128x64x32, 64x32 a warp, 3 stages", GEMMDOCK_CLASS_FP32)};

struct CountingPolicy : LadderPolicy {
  static void record(const Call& call, Recorder& recorder) { launch(call, recorder, recomputed_counter(call)); }
};

}  // namespace

GEMMDOCK_CUDA_PLUGIN(CountingPolicy, "tf32x3_mma", "1.0", kVariants)

}  // namespace gemmdock::plugin
