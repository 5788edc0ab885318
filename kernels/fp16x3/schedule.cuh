// Which part of the product a unit of the schedule stands for.
#pragma once

#include <cstdint>

#include "kernels/common/matrix.cuh"
#include "kernels/common/tile_grid.cuh"
#include "kernels/fp16x3/arguments.hpp"
#include "kernels/fp16x3/slab_layout.cuh"

namespace gemmdock::kernels::fp16x3 {

struct Unit {
  uint32_t matrix, tile_row, tile_column;  // Within the panel.
  uint32_t first_slab, end_slab;
  bool sliced;
  uint32_t first_slot, term;  // Of a slice: where its tile's first lies in Schedule::partial_sums, and its number.
};

// One thread of a worker calls this. An index of Schedule::units or more means that nothing is left.
__device__ __forceinline__ uint32_t claim_unit(const Panel& panel) {
  // After an atomicAdd, the assembler would wait for the result at once.
  return atomicInc(&panel.progress->claimed_units, INT32_MAX);
}

// A band is a rectangle, and then a triangle on the diagonal.
__device__ __forceinline__ void place_in_triangle(Unit& unit, const Schedule& schedule, uint32_t tile) {
  constexpr uint32_t kBandRows = 8;
  const uint32_t on_diagonal = schedule.cluster_blocks == 1 ? 2 : 1;  // In each row of tiles.
  uint32_t row = 0;
  uint32_t in_row = tile;
#pragma unroll 1
  while (in_row >= on_diagonal * (row + 1)) in_row -= on_diagonal * ++row;
  const uint32_t first_row = row / kBandRows * kBandRows;
  const uint32_t rows = min(kBandRows, schedule.triangle_rows - first_row);
  const uint32_t columns = on_diagonal * first_row;
  tile -= columns * (first_row + 1) / 2;
  if (tile < rows * columns) {
    unit.tile_row = first_row + tile % rows, unit.tile_column = tile / rows;
    return;
  }
  tile -= rows * columns;
  row = 0;
#pragma unroll 1
  while (tile >= on_diagonal * (row + 1)) tile -= on_diagonal * ++row;
  unit.tile_row = first_row + row, unit.tile_column = columns + tile;
}

// The unit of block `rank` in a cluster.
__device__ __forceinline__ Unit unit_at(const Schedule& schedule, uint32_t depth_slabs, uint32_t index, uint32_t rank) {
  Unit unit{};
  unit.end_slab = depth_slabs;
  unit.sliced = index >= schedule.whole_tiles;
  uint32_t tile = index;
  if (unit.sliced) {
    const uint32_t offset = index - schedule.whole_tiles;
    const uint32_t first_recut = schedule.split_k_tiles * schedule.split_k_slices - schedule.stream_k_tiles;
    const bool is_recut = offset >= first_recut;
    const uint32_t place = is_recut ? offset - first_recut : offset;
    const uint32_t tiles = is_recut ? schedule.stream_k_tiles : schedule.split_k_tiles;
    const uint32_t slabs = is_recut ? schedule.stream_k_slabs : schedule.split_k_slabs;
    const uint32_t sliced_tile = schedule.split_k_tiles - tiles + place % tiles;
    const uint32_t terms_before = is_recut ? schedule.split_k_slices - 1 : 0;
    tile = schedule.whole_tiles + sliced_tile;
    unit.first_slot = sliced_tile * schedule.cluster_blocks + rank;
    unit.term = terms_before + place / tiles;
    unit.first_slab = terms_before * schedule.split_k_slabs + place / tiles * slabs;
    unit.end_slab = min(unit.first_slab + slabs, depth_slabs);
  }
  if (schedule.triangle_rows == 0) {
    const TileOrigin origin = tile_at<1, 1>(tile, schedule.grid);
    unit.matrix = static_cast<uint32_t>(origin.batch);
    unit.tile_row = static_cast<uint32_t>(origin.row), unit.tile_column = static_cast<uint32_t>(origin.column);
  } else {
    unit.matrix = divide(tile, schedule.grid.matrix_tiles);
    place_in_triangle(unit, schedule, tile);
  }
  unit.tile_column = unit.tile_column * schedule.cluster_blocks + rank;
  return unit;
}

__device__ __forceinline__ const LineScale* row_scales(const Panel& panel, const Unit& unit) {
  return panel.a.scales + packed_line(panel.a, unit.matrix, unit.tile_row * kTileRows);
}

__device__ __forceinline__ const LineScale* column_scales(const Panel& panel, const Unit& unit) {
  return panel.b.scales + packed_line(panel.b, unit.matrix, unit.tile_column * kTileColumns);
}

// How many slices add up to a sliced tile.
__device__ __forceinline__ uint32_t term_count(const Schedule& schedule, uint32_t first_slot) {
  const bool is_recut = first_slot >= (schedule.split_k_tiles - schedule.stream_k_tiles) * schedule.cluster_blocks;
  return schedule.split_k_slices + (is_recut ? schedule.stream_k_slices - 1 : 0);
}

// The slot of one of them, from that of the first.
__device__ __forceinline__ uint32_t term_slot(const Schedule& schedule, uint32_t first_slot, uint32_t term) {
  const uint32_t slice = min(term, schedule.split_k_slices - 1);
  const uint32_t units = slice * schedule.split_k_tiles + (term - slice) * schedule.stream_k_tiles;
  return first_slot + units * schedule.cluster_blocks;
}

__device__ __forceinline__ float* partial_sums_of(const Schedule& schedule, uint32_t slot, uint32_t patch) {
  return schedule.partial_sums + uint64_t{slot * kPatchesPerTile + patch} * kPatchElements;
}

// Where a patch starts in C.
struct PatchPlace {
  int64_t batch, row, column;

  __device__ __forceinline__ PatchPlace(const Panel& panel, const Unit& unit, uint32_t patch)
      : batch(panel.first_batch + unit.matrix),
        row(panel.a.first_line + unit.tile_row * kTileRows + patch * kPatchRows),
        column(panel.b.first_line + unit.tile_column * kTileColumns) {}

  [[nodiscard]] __device__ __forceinline__ bool is_wanted(const Gemm& gemm) const {
    return has_work(gemm, row, kPatchRows, column);
  }
};

}  // namespace gemmdock::kernels::fp16x3
