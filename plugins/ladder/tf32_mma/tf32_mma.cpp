// Level 8 of the ladder: TF32 on the tensor cores, with mma.sync.
#include <gemmdock/plugin.hpp>

#include "plugins/ladder/ladder_policy.hpp"

namespace gemmdock::plugin {
namespace {

constexpr LadderKernel kKernel = upper_level("sgemm_tf32_mma", kernels::ladder::kTf32Mma);
constexpr std::array kVariants{ladder_variant(kKernel, "tile 128x128x32, 64x64 a warp, 3 stages", GEMMDOCK_CLASS_TF32)};

}  // namespace

GEMMDOCK_CUDA_PLUGIN(LadderPolicy, "tf32_mma", "1.0", kVariants)

}  // namespace gemmdock::plugin
