// Stands in for the header of the same name.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "tests/support/emulator/emulator.hpp"

namespace gemmdock::kernels::ptx {

inline void arrive_at_named_barrier(uint32_t number, uint32_t threads, bool waits = true) {
  struct State {
    uint32_t arrived, openings;
  };
  static std::array<std::array<State, 16>, 8> of_block;
  State& state = of_block[shim::cluster_rank()][number];
  const uint32_t opening = state.openings + 1;
  if (++state.arrived == threads) state = {0, opening};
  if (waits) shim::wait_until([&] { return state.openings == opening; });
}

template <int Number, int Threads>
void sync_threads() {
  arrive_at_named_barrier(Number, Threads);
}

template <int Number, int Threads>
bool all_threads(bool vote) {
  static std::array<std::array<bool, Threads>, 8> of_block;
  auto& votes = of_block[shim::cluster_rank()];
  votes[shim::thread_index.x % Threads] = vote;
  sync_threads<Number, Threads>();
  const bool all = std::ranges::count(votes, true) == Threads;
  sync_threads<Number, Threads>();
  return all;
}

inline void sync_two_warps(uint32_t number) { arrive_at_named_barrier(number, 64); }
inline void sync_warpgroup(uint32_t number) { arrive_at_named_barrier(number, 128); }
inline void wait_for_warpgroup(uint32_t number) { arrive_at_named_barrier(number, 256); }
inline void signal_warpgroup(uint32_t number) { arrive_at_named_barrier(number, 256, false); }

}  // namespace gemmdock::kernels::ptx
