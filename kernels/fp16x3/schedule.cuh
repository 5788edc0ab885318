// Which part of the product a unit of the schedule stands for.
#pragma once

#include <cstdint>

#include "kernels/fp16x3/arguments.hpp"

namespace gemmdock::kernels::fp16x3 {

struct Unit {
  uint32_t matrix, tile_row, tile_column;  // Within the panel.
  uint32_t first_slab, end_slab;
  bool sliced;
  uint32_t slot;  // Of a slice, in Schedule::partial_sums.
};

__device__ __forceinline__ uint32_t unit_count(const Schedule& schedule) {
  return schedule.whole_tiles + schedule.split_k_tiles * schedule.split_k_slices +
         schedule.stream_k_tiles * (schedule.stream_k_slices - 1);
}

// The index of the unit that a worker takes after this one.
__device__ __forceinline__ uint32_t next_unit(const Schedule& schedule, uint32_t index, uint32_t workers) {
  if (schedule.stream_k_workers == 0 || index < schedule.whole_tiles) return index + workers;
  const bool is_helping = index >= schedule.whole_tiles + workers - schedule.stream_k_workers;
  return is_helping ? index + schedule.stream_k_workers : unit_count(schedule);
}

// The unit of block `rank` in a cluster.
__device__ __forceinline__ Unit unit_at(const Schedule& schedule, uint32_t depth_slabs, uint32_t index, uint32_t rank) {
  Unit unit{};
  unit.end_slab = depth_slabs;
  unit.sliced = index >= schedule.whole_tiles;
  uint32_t tile = index;
  if (unit.sliced) {
    const uint32_t offset = index - schedule.whole_tiles;
    const uint32_t first_piece = schedule.split_k_tiles * schedule.split_k_slices - schedule.stream_k_tiles;
    const bool is_piece = offset >= first_piece;
    const uint32_t place = is_piece ? offset - first_piece : offset;
    const uint32_t tiles = is_piece ? schedule.stream_k_tiles : schedule.split_k_tiles;
    const uint32_t slabs = is_piece ? schedule.stream_k_slabs : schedule.split_k_slabs;
    tile = schedule.whole_tiles + schedule.split_k_tiles - tiles + place % tiles;
    unit.slot = offset * schedule.cluster_blocks + rank;
    unit.first_slab = (is_piece ? (schedule.split_k_slices - 1) * schedule.split_k_slabs : 0) + place / tiles * slabs;
    unit.end_slab = min(unit.first_slab + slabs, depth_slabs);
  }
  const uint32_t tiles_per_matrix = schedule.tile_rows * schedule.tile_columns;
  unit.matrix = tile / tiles_per_matrix;
  tile %= tiles_per_matrix;

  // Bands of tile rows make a wave nearly square, so that it finds most of its operands in L2.
  constexpr uint32_t kBandRows = 8;
  const uint32_t band = tile / (kBandRows * schedule.tile_columns);
  const uint32_t in_band = tile % (kBandRows * schedule.tile_columns);
  const uint32_t rows = min(kBandRows, schedule.tile_rows - band * kBandRows);
  unit.tile_row = band * kBandRows + in_band % rows;
  unit.tile_column = in_band / rows * schedule.cluster_blocks + rank;
  return unit;
}

// The place, among all of an operand's packed lines, of a matrix's line.
__device__ __forceinline__ uint32_t packed_line(const PackedOperand& operand, uint32_t matrix, uint32_t line) {
  return (operand.matrices == 1 ? 0 : matrix * operand.padded_lines) + line;
}

// The slab at k = 0 that starts with this line.
__device__ __forceinline__ const uint8_t* slabs_of(const PackedOperand& operand, uint32_t depth_slabs, uint32_t matrix,
                                                   uint32_t line) {
  return operand.slabs + uint64_t{packed_line(operand, matrix, line) / kSlabLines} * depth_slabs * kSlabBytes;
}

__device__ __forceinline__ const LineScale* row_scales(const Panel& panel, const Unit& unit) {
  return panel.a.scales + packed_line(panel.a, unit.matrix, unit.tile_row * kTileRows);
}

__device__ __forceinline__ const LineScale* column_scales(const Panel& panel, const Unit& unit) {
  return panel.b.scales + packed_line(panel.b, unit.matrix, unit.tile_column * kTileColumns);
}

// How many slices and pieces add up to a sliced tile.
__device__ __forceinline__ uint32_t term_count(const Schedule& schedule, uint32_t sliced_tile) {
  return schedule.split_k_slices +
         (sliced_tile + schedule.stream_k_tiles >= schedule.split_k_tiles ? schedule.stream_k_slices - 1 : 0);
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

  [[nodiscard]] __device__ __forceinline__ bool touches(const Gemm& gemm) const {
    return row < gemm.m && column < gemm.n;
  }
};

}  // namespace gemmdock::kernels::fp16x3
