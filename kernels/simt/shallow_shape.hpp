// What the launch policy and the shallow kernel agree on. Compiled for both host and device.
#pragma once

#include <cstdint>

#include "kernels/common/panel.hpp"
#include "kernels/common/tile_grid.hpp"

namespace gemmdock::kernels::simt {

// Memory is written in sectors of this many floats. Columns that are as many apart start at the same place in theirs.
inline constexpr int kSectorFloats = 8;
inline constexpr int kShallowThreads = 128;

// One kernel: the longest k that it takes, and how many blocks must fit in a multiprocessor's registers.
struct ShallowShape {
  int depth, resident_blocks;
};

inline constexpr ShallowShape kShallow4{4, 6};
inline constexpr ShallowShape kShallow8{8, 5};
inline constexpr ShallowShape kShallow16{16, 4};
inline constexpr ShallowShape kShallow24{24, 3};
inline constexpr ShallowShape kShallow32{32, 3};

// A block's part of C. Its lines of A lie in shared memory as [line % 4][line / 4][k], and those of B likewise with 8,
// so that a warp reads adjacent slots.
struct ShallowTile {
  int32_t rows, columns;
  int32_t row_lane_bits;  // 2^bits lanes of a warp take four rows each, and the others take other columns.
  int32_t a_run, b_run;   // In slots. Odd numbers spread the copies over the banks.

  [[nodiscard]] constexpr uint32_t shared_bytes(int depth) const {
    return sizeof(float) * (4 * a_run + kSectorFloats * b_run) * padded_pitch(depth);
  }
};

// A tile may start up to a sector before its first row.
constexpr ShallowTile shallow_tile(int row_lane_bits, int columns) {
  const int rows = 4 << row_lane_bits;
  return {rows, columns, row_lane_bits, (rows + kSectorFloats) / 4 | 1,
          (columns + kSectorFloats - 1) / kSectorFloats | 1};
}

struct ShallowSchedule {
  ShallowTile tile;
  Divisor matrix_tiles, row_tiles;
};

}  // namespace gemmdock::kernels::simt
