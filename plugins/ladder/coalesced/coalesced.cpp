// Level 2 of the ladder: neighbouring lanes take neighbouring rows.
#include <gemmdock/plugin.hpp>

#include "plugins/ladder/ladder_policy.hpp"

namespace gemmdock::plugin {
namespace {

constexpr LadderKernel kKernel{"sgemm_coalesced", kernels::ladder::kCoalesced, &LadderShares::coalesced};
constexpr std::array kVariants{ladder_variant(kKernel, "one element a thread, lanes along the rows")};

}  // namespace

GEMMDOCK_CUDA_PLUGIN(LadderPolicy, "coalesced", "1.0", kVariants)

}  // namespace gemmdock::plugin
