// Deals a launch's units to several rounds of blocks. The GPU starts a block wherever there is room, so a
// multiprocessor that another stream holds costs no more than the last round. Which block takes a unit stays fixed, and
// so do the bits.
#pragma once

#include <gemmdock/plugin.hpp>

#include <algorithm>
#include <cstdint>

#include "kernels/tf32x3/fused_arguments.hpp"

namespace gemmdock::plugin {

// Each round takes half of the whole waves that are left. Sets `fused.round_starts`, and returns the grid.
inline Dim3 deal_in_rounds(kernels::tf32x3::FusedProblem& fused, const kernels::tf32x3::FusedShape& shape,
                           int64_t units, int64_t workers, double seconds) {
  // Of a round, which takes 2 us to start. A neighbour on the multiprocessor hides part of that.
  const double least_seconds = 50e-6 / shape.blocks_per_multiprocessor;
  uint32_t* const starts = fused.round_starts;
  int rounds = 1;
  for (int64_t waves = units / workers; waves > 1 && rounds < kernels::tf32x3::kMostRounds; ++rounds) {
    if ((seconds /= 2) < least_seconds) break;
    starts[rounds] = starts[rounds - 1] + static_cast<uint32_t>(waves / 2 * workers);
    waves -= waves / 2;
  }
  starts[rounds] = static_cast<uint32_t>(units);
  return {std::min(units, workers), rounds};
}

}  // namespace gemmdock::plugin
