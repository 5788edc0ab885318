// Level 1 of the ladder: one thread for each element of C.
#include <gemmdock/plugin.hpp>

#include "plugins/ladder/ladder_policy.hpp"

namespace gemmdock::plugin {
namespace {

constexpr LadderKernel kKernel{"sgemm_naive", kernels::ladder::kNaive, &LadderShares::naive};
constexpr std::array kVariants{ladder_variant(kKernel, "one element a thread")};

}  // namespace

GEMMDOCK_CUDA_PLUGIN(LadderPolicy, "naive", "1.0", kVariants)

}  // namespace gemmdock::plugin
