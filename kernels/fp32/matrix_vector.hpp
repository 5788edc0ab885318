// What the launch policy and the matrix-vector kernels agree on. Compiled for both host and device.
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

// For a matrix with adjacent lines. A cluster, which runs along the grid's y axis, takes a band of lines, and each of
// its warps takes its turn at a chunk of k.
struct VectorBands {
  static constexpr int kLines = 128;
  static constexpr int kChunkDepth = 8;
  static constexpr int kBlockWarps = 12;
  static constexpr int kResidentBlocks = 2;
  static constexpr uint32_t kSharedBytes = sizeof(float) * kBlockWarps * kLines;

  Divisor matrix_bands;
  bool transposed;
};

}  // namespace gemmdock::kernels::fp32
