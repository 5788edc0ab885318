// Level 10 of the ladder: copies by TMA, and products by wgmma.
#include <gemmdock/plugin.hpp>

#include "plugins/ladder/tma_policy.hpp"

namespace gemmdock::plugin {
namespace {

constexpr LadderKernel kKernel = upper_level("sgemm_tma_wgmma", kernels::ladder::kTmaWgmma);
constexpr std::array kVariants{
    ladder_variant(kKernel, "tile 128x128x32, 64x128 a warpgroup, 4 stages", GEMMDOCK_CLASS_FP32, kTmaFeatures)};

}  // namespace

GEMMDOCK_CUDA_PLUGIN(TmaPolicy, "tma_wgmma", "1.0", kVariants)

}  // namespace gemmdock::plugin
