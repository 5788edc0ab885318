// Level 6 of the ladder: a ring of stages, filled by asynchronous copies.
#include <gemmdock/plugin.hpp>

#include "plugins/ladder/ladder_policy.hpp"

namespace gemmdock::plugin {
namespace {

constexpr LadderKernel kKernel{"sgemm_async_copy", kernels::ladder::kAsyncCopy, &LadderShares::async_copy,
                               int64_t{1} << 30};
constexpr std::array kVariants{ladder_variant(kKernel, "tile 128x128x16, 8x8 sums a thread, 3 stages")};

}  // namespace

GEMMDOCK_CUDA_PLUGIN(LadderPolicy, "async_copy", "1.0", kVariants)

}  // namespace gemmdock::plugin
