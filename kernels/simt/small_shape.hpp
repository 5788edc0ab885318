// What the launch policy and the kernels for small matrices agree on. Compiled for both host and device.
#pragma once

#include <cstdint>

namespace gemmdock::kernels::simt {

// Each element of C gets a team of 2^lane_bits threads, at most a block's worth.
struct Teams {
  int32_t lane_bits;
};

inline constexpr int kMostTeamThreads = 1024;
inline constexpr int kLoadsInFlight = 8;  // Of each operand, for each thread of a team.

inline constexpr int kWarpTileDepth = 16;
inline constexpr int kWarpTileStep = 4;  // The multiplies stop at a multiple of this depth.
inline constexpr int kWarpTilesPerBlock = 4;
inline constexpr int kWarpTileThreads = 32 * kWarpTilesPerBlock;

}  // namespace gemmdock::kernels::simt
