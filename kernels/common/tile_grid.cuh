// Which tile of C a block computes. Tiles of all matrices are numbered along the grid's x axis, the only one with room
// for more than 65535 blocks.
#pragma once

#include <cstdint>

namespace gemmdock::kernels {

struct TileOrigin {
  int64_t batch, row, column;
};

// Blocks walk a band of rows column by column before they take the next band. Those that run together then cover a
// patch that is nearly square, and find most of A and B in L2.
template <int Rows, int Columns>
__device__ __forceinline__ TileOrigin tile_of_block(int64_t rows, int64_t columns) {
  constexpr uint32_t kBandTiles = 2048 / Rows;
  const auto row_tiles = static_cast<uint32_t>(static_cast<uint64_t>(rows + Rows - 1) / Rows);
  const auto column_tiles = static_cast<uint32_t>(static_cast<uint64_t>(columns + Columns - 1) / Columns);
  const uint32_t batch = blockIdx.x / (row_tiles * column_tiles);
  const uint32_t in_matrix = blockIdx.x % (row_tiles * column_tiles);

  const uint32_t band_start = in_matrix / column_tiles / kBandTiles * kBandTiles;
  const uint32_t band_height = min(kBandTiles, row_tiles - band_start);
  const uint32_t in_band = in_matrix - band_start * column_tiles;
  return {batch, int64_t{band_start + in_band % band_height} * Rows, int64_t{in_band / band_height} * Columns};
}

// How much of a tile that starts at `first` lies inside a dimension of this size.
template <int Extent>
__device__ __forceinline__ int extent_inside(int64_t first, int64_t size) {
  return size - first < Extent ? static_cast<int>(size - first) : Extent;
}

}  // namespace gemmdock::kernels
