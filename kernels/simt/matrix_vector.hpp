// What the launch policy and the matrix-vector kernels agree on. Compiled for both host and device.
#pragma once

#include <cstdint>

#include "kernels/common/tile_grid.hpp"

namespace gemmdock::kernels::simt {

inline constexpr int kVectorLoads = 32;  // Floats of the matrix that each lane has in flight.

// For a matrix with adjacent depth. A team of warps takes a few lines, and each warp takes its turn at a chunk of k.
struct VectorTeams {
  static constexpr int kLines = 4;
  static constexpr int kChunkDepth = 32 * kVectorLoads / kLines;
  static constexpr int kResidentWarps = 24;  // Also the most in a block.

  Divisor matrix_teams, team_warps;
  uint32_t block_teams;
  bool transposed;  // Whether B is the matrix and A the vector.
};

// For a matrix with adjacent lines. A cluster, which runs along the grid's y axis, takes a band of lines, and each of
// its warps takes its turn at a chunk of k. A block needs a thread for each line, and a float for each line and warp.
struct VectorBands {
  static constexpr int kResidentWarps = 32;  // Also the most in a block.

  Divisor matrix_bands;
  bool transposed;
};

}  // namespace gemmdock::kernels::simt
