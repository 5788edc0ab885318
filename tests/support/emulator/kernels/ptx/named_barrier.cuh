// Stands in for the header of the same name.
#pragma once

#include <array>
#include <cstdint>

#include "tests/support/emulator/emulator.hpp"

namespace gemmdock::kernels::ptx {

inline bool vote_at_named_barrier(uint32_t number, uint32_t threads, bool vote, bool waits = true) {
  struct State {
    uint32_t arrived, openings;
    bool any, last_any;
  };
  static std::array<std::array<State, 16>, 8> of_block;
  State& state = of_block[shim::cluster_rank()][number];
  const uint32_t opening = state.openings + 1;
  state.any = state.any || vote;
  if (++state.arrived == threads) state = {0, opening, false, state.any};
  if (waits) shim::wait_until([&] { return state.openings == opening; });
  return state.last_any;
}

template <int Number, int Threads>
void sync_threads() {
  vote_at_named_barrier(Number, Threads, false);
}

inline void sync_warpgroup(uint32_t number) { vote_at_named_barrier(number, 128, false); }
inline void wait_for_warpgroup(uint32_t number) { vote_at_named_barrier(number, 256, false); }
inline void signal_warpgroup(uint32_t number) { vote_at_named_barrier(number, 256, false, false); }
inline bool any_in_warpgroup(uint32_t number, bool vote) { return vote_at_named_barrier(number, 128, vote); }

}  // namespace gemmdock::kernels::ptx
