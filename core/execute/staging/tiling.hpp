// How a product in host memory is cut up to pass through a GPU's memory. Pure arithmetic.
//
// C is cut into tiles, and the tiles are grouped into blocks. A block stays on the GPU while A and B stream past it one
// slice of k at a time, so each panel that is sent serves a whole row or column of tiles.
#pragma once

#include <gemmdock/plugin.h>

#include <algorithm>
#include <cstdint>
#include <optional>

namespace gemmdock::core {

// An extent cut into steps, of which the last may be short.
struct Axis {
  int64_t extent = 1, step = 1;

  [[nodiscard]] int64_t count() const { return (extent + step - 1) / step; }
  [[nodiscard]] int64_t start(int64_t index) const { return index * step; }
  [[nodiscard]] int64_t size(int64_t index) const { return std::min(step, extent - start(index)); }
};

// Indices along the tiling's axes.
struct Tile {
  int64_t row, column, group;
};

struct Block {
  Tile first;
  int64_t rows, columns;  // In tiles.
};

struct Tiling {
  Axis rows, columns, depth;
  Axis groups;                     // Small matrices of a batch travel together.
  Axis block_rows, block_columns;  // These two count tiles.

  [[nodiscard]] int64_t block_count() const { return block_rows.count() * block_columns.count() * groups.count(); }
  [[nodiscard]] Block block(int64_t index) const;

  [[nodiscard]] int64_t tile_count() const { return rows.count() * columns.count() * groups.count(); }
  [[nodiscard]] int64_t index_of(const Tile& tile) const;
  [[nodiscard]] Tile tile(int64_t index) const;

  // The room for one panel or tile. Each is a multiple of the widest alignment that a kernel can use.
  [[nodiscard]] int64_t a_floats() const { return room(rows, depth); }
  [[nodiscard]] int64_t b_floats() const { return room(depth, columns); }
  [[nodiscard]] int64_t c_floats() const { return room(rows, columns); }

  // A block of C, and two slices of A and B: one is multiplied while the next arrives.
  [[nodiscard]] int64_t device_floats() const;

  [[nodiscard]] double floats_sent() const;
  [[nodiscard]] double floats_returned() const;

 private:
  [[nodiscard]] int64_t room(const Axis& first, const Axis& second) const;
};

// Gives each worker a block where C is large enough. Returns nothing if no tiling fits `device_bytes`.
std::optional<Tiling> choose_tiling(const gemmdock_problem& problem, uint64_t device_bytes, int64_t workers);

// The same blocks, each with one row of tiles if that stays short enough. It suits pinned matrices: they need no buffer
// as large as a tile, and while the GPU is busy, their copies lose a third of their speed in runs of 16 KiB.
Tiling with_tall_tiles(Tiling tiling);

}  // namespace gemmdock::core
