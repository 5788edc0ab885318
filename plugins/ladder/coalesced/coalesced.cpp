// Level 2 of the ladder: neighbouring lanes take neighbouring rows.
#include <gemmdock/plugin.hpp>

#include "plugins/ladder/ladder_policy.hpp"

namespace gemmdock::plugin {
namespace {

constexpr LadderKernel kKernel{.name = "sgemm_coalesced",
                               .level = kernels::ladder::kCoalesced,
                               .share_of_peak = 0.054,
                               .waiting_cycles_per_step = 150};
constexpr std::array kVariants{ladder_variant(kKernel, "one element a thread, lanes along the rows")};

}  // namespace

GEMMDOCK_CUDA_PLUGIN(LadderPolicy, "coalesced", "1.0", kVariants)

}  // namespace gemmdock::plugin
