// What launch policies and the tile kernels on the FP32 units agree on. Compiled for both host and device.
#pragma once

#include <algorithm>
#include <cstdint>

#include "kernels/common/panel.hpp"
#include "kernels/common/tile_grid.hpp"

namespace gemmdock::kernels::simt {

// A sum of this many terms is about 3 units of roundoff from the truth. Longer ones are made of such runs.
inline constexpr int kRunTerms = 128;

// The largest cluster that every GPU with clusters can run.
inline constexpr int kMostClusterBlocks = 8;

struct TileShape {
  int rows, columns;                // Of C, for one block.
  int depth, stages;                // The pipeline has this many stages, each with this many values of k.
  int thread_rows, thread_columns;  // Sums that one thread keeps.
  int groups;                       // Groups of threads that cover the tile, each with its share of a stage's depth.
  int resident_blocks;              // How many must fit in a multiprocessor's registers.
  bool two_level;                   // Whether sums start again from zero after each run.
  bool paired_lanes = true;         // See ThreadTile.

  [[nodiscard]] constexpr int threads() const { return rows / thread_rows * (columns / thread_columns) * groups; }
  [[nodiscard]] constexpr int stage_floats(PanelOrder row_order) const {
    return panel_floats(rows, depth, row_order) + panel_floats(columns, depth);
  }

  // The sums leave through the pipeline's memory, in several passes if they do not fit at once.
  [[nodiscard]] constexpr int store_passes(PanelOrder row_order) const {
    const bool fits = groups * panel_floats(rows, columns) <= stages * stage_floats(row_order);
    return fits ? 1 : std::max(thread_columns / 4, 1);
  }
  [[nodiscard]] constexpr uint32_t shared_bytes(PanelOrder row_order) const {
    const int staged_floats = groups * panel_floats(rows, columns / store_passes(row_order));
    return sizeof(float) * std::max(stages * stage_floats(row_order), staged_floats);
  }
};

// How the work is shared out. Each block takes a tile and a slice of k. The blocks along the grid's y axis are a
// cluster, and add their sums into one partial. Partials run along z, and partial p of matrix b is written as matrix b
// * partials + p of the output.
struct Schedule {
  TileGrid grid;
  int32_t slice_depth;
  int32_t block_columns;  // How many columns of a pass each block of a cluster adds and stores.
  bool transposed;        // Whether a tile's rows run along the columns of C. Only the skinny kernels read it.
};

// Where the partials lie for the kernel that adds them: dense matrices whose columns are padded to whole vectors.
struct Partials {
  const float* data;
  int64_t column_stride;
  int32_t count;
  int32_t lane_bits;  // 2^lane_bits threads share the partials of one vector.
};

inline constexpr int kReductionThreads = 128;
inline constexpr int kPartialsInFlight = 8;  // For each thread.

}  // namespace gemmdock::kernels::simt
