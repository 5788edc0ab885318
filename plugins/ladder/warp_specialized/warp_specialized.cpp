// Level 11 of the ladder: warps that each copy, split or multiply.
#include <gemmdock/plugin.hpp>

#include "plugins/ladder/tma_policy.hpp"

namespace gemmdock::plugin {
namespace {

constexpr LadderKernel kKernel = upper_level("sgemm_warp_specialized", kernels::ladder::kWarpSpecialized);
constexpr std::array kVariants{
    ladder_variant(kKernel, "tile 128x128x32, 4 stages, 3 jobs", GEMMDOCK_CLASS_FP32, kTmaFeatures)};

}  // namespace

GEMMDOCK_CUDA_PLUGIN(TmaPolicy, "warp_specialized", "1.0", kVariants)

}  // namespace gemmdock::plugin
