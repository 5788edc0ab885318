// Level 7 of the ladder: a square tile for each warp.
#include <gemmdock/plugin.hpp>

#include "plugins/ladder/ladder_policy.hpp"

namespace gemmdock::plugin {
namespace {

constexpr LadderKernel kKernel = upper_level("sgemm_warp_tiled", kernels::ladder::kWarpTiled);
constexpr std::array kVariants{ladder_variant(kKernel, "tile 256x128x16, 64x64 a warp, 3 stages")};

}  // namespace

GEMMDOCK_CUDA_PLUGIN(LadderPolicy, "warp_tiled", "1.0", kVariants)

}  // namespace gemmdock::plugin
