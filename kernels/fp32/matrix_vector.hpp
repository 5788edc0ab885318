// What the launch policy and the matrix-vector kernel agree on. Compiled for both host and device.
#pragma once

#include <cstdint>

#include "kernels/common/tile_grid.hpp"

namespace gemmdock::kernels::fp32 {

// A team of warps takes a few lines of the matrix, and each warp takes its turn at a chunk of k.
struct VectorTeams {
  static constexpr int kLines = 4;
  static constexpr int kChunkDepth = 256;
  static constexpr int kBlockWarps = 8;
  static constexpr int kResidentBlocks = 3;

  Divisor matrix_teams;
  int32_t warp_bits;  // A team has 2^warp_bits warps.
  bool transposed;    // Whether B is the matrix and A the vector.
};

}  // namespace gemmdock::kernels::fp32
