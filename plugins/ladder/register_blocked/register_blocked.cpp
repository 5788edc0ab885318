// Level 4 of the ladder: many sums for each thread.
#include <gemmdock/plugin.hpp>

#include "plugins/ladder/ladder_policy.hpp"

namespace gemmdock::plugin {
namespace {

constexpr LadderKernel kKernel{"sgemm_register_blocked", kernels::ladder::kRegisterBlocked,
                               &LadderShares::register_blocked};
constexpr std::array kVariants{ladder_variant(kKernel, "tile 128x128x8, 8x8 sums a thread")};

}  // namespace

GEMMDOCK_CUDA_PLUGIN(LadderPolicy, "register_blocked", "1.0", kVariants)

}  // namespace gemmdock::plugin
