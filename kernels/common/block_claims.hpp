// How graphs that may run at any time share one block of workspace, under a try-lock. None waits for the block, which
// could hang: a call that finds it taken runs a plan that needs none.
#pragma once

#include <cstdint>

namespace gemmdock::kernels {

// Of one captured call. Clones of its graph share it, and so must agree on the plan.
struct Claim {
  uint32_t has_block;
  uint32_t running_copies;
};

// All zeros at first.
struct ClaimTable {
  static constexpr uint32_t kClaims = 32767;

  uint32_t latch;  // Held for a few instructions, within one launch.
  uint32_t is_taken;
  Claim claims[kClaims];
};

}  // namespace gemmdock::kernels
