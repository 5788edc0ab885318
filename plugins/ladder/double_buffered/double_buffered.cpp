// Level 5 of the ladder: loads overlap arithmetic.
#include <gemmdock/plugin.hpp>

#include "plugins/ladder/ladder_policy.hpp"

namespace gemmdock::plugin {
namespace {

constexpr LadderKernel kKernel{"sgemm_double_buffered", kernels::ladder::kDoubleBuffered,
                               &LadderShares::double_buffered};
constexpr std::array kVariants{ladder_variant(kKernel, "tile 128x128x8, 8x8 sums a thread, 2 buffers")};

}  // namespace

GEMMDOCK_CUDA_PLUGIN(LadderPolicy, "double_buffered", "1.0", kVariants)

}  // namespace gemmdock::plugin
