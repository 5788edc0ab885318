// Level 4 of the ladder: many sums for each thread.
#include <gemmdock/plugin.hpp>

#include "plugins/ladder/ladder_policy.hpp"

namespace gemmdock::plugin {
namespace {

constexpr LadderKernel kKernel{.name = "sgemm_register_blocked",
                               .level = kernels::ladder::kRegisterBlocked,
                               .share_of_peak = 0.44,
                               .waiting_cycles_per_step = 1000};
constexpr std::array kVariants{ladder_variant(kKernel, "tile 128x128x8, 8x8 sums a thread")};

}  // namespace

GEMMDOCK_CUDA_PLUGIN(LadderPolicy, "register_blocked", "1.0", kVariants)

}  // namespace gemmdock::plugin
