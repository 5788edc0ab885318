// Level 3 of the ladder: panels of A and B in shared memory.
#include <gemmdock/plugin.hpp>

#include "plugins/ladder/ladder_policy.hpp"

namespace gemmdock::plugin {
namespace {

constexpr LadderKernel kKernel{"sgemm_tiled", kernels::ladder::kTiled, &LadderShares::tiled};
constexpr std::array kVariants{ladder_variant(kKernel, "tile 32x32x32")};

}  // namespace

GEMMDOCK_CUDA_PLUGIN(LadderPolicy, "tiled", "1.0", kVariants)

}  // namespace gemmdock::plugin
