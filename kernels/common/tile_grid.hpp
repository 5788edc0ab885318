// How the tiles of C are numbered. Launch policies make this, and kernels read it.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

namespace gemmdock::kernels {

// A GPU has no instruction for integer division. For n below 2^31, n / value is (high_word(n * multiplier) + n) >>
// shift (Granlund and Montgomery's method).
struct Divisor {
  uint32_t value, multiplier, shift;
};

constexpr Divisor divisor_of(uint64_t value) {
  const auto shift = static_cast<uint32_t>(std::bit_width(value - 1));
  const uint64_t multiplier = (((uint64_t{1} << shift) - value) << 32) / value + 1;
  return {static_cast<uint32_t>(value), static_cast<uint32_t>(multiplier), shift};
}

// Blocks walk a band of rows column by column before they take the next band. Those that run together then cover a
// patch that is nearly square, and find most of A and B in L2.
struct TileGrid {
  Divisor matrix_tiles, band_tiles;
  Divisor band_height, last_band_height;  // In tiles.
  uint32_t whole_bands;
};

// The matrix must have fewer than 2^31 tiles.
constexpr TileGrid tile_grid(int64_t rows, int64_t columns, int tile_rows, int tile_columns, int64_t band_rows = 2048) {
  const int64_t row_tiles = (rows - 1) / tile_rows + 1;
  const int64_t column_tiles = (columns - 1) / tile_columns + 1;
  const int64_t band_height = std::min(row_tiles, band_rows / tile_rows);
  return {divisor_of(row_tiles * column_tiles), divisor_of(band_height * column_tiles), divisor_of(band_height),
          divisor_of(std::max<int64_t>(row_tiles % band_height, 1)), static_cast<uint32_t>(row_tiles / band_height)};
}

}  // namespace gemmdock::kernels
