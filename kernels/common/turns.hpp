// How graphs that may run at any time take turns with one block of workspace. None waits for the block, which could
// hang: a call that finds it taken runs a plan that needs none.
#pragma once

#include <cstdint>

namespace gemmdock::kernels {

// Of one captured call. Clones of its graph share it, and so must agree on the plan.
struct Turn {
  uint32_t has_block;
  uint32_t running_copies;
};

// All zeros at first.
struct TurnTable {
  static constexpr uint32_t kTurns = 32767;

  uint32_t latch;  // Held for a few instructions, within one launch.
  uint32_t is_taken;
  Turn turns[kTurns];
};

}  // namespace gemmdock::kernels
