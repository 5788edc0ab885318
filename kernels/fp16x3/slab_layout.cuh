// Where a line of an operand lies once it is packed.
#pragma once

#include <cstdint>

#include "kernels/fp16x3/arguments.hpp"

namespace gemmdock::kernels::fp16x3 {

// The place, among all of an operand's packed lines, of a matrix's line.
__device__ __forceinline__ uint32_t packed_line(const PackedOperand& operand, uint32_t matrix, uint32_t line) {
  return (operand.matrices == 1 ? 0 : matrix * operand.padded_lines) + line;
}

__device__ __forceinline__ uint32_t early_lines(const PackedOperand& operand) {
  return operand.padded_lines - operand.late_lines;
}

// The number of the slab at k = 0 that holds this line. Those further along k follow it.
__device__ __forceinline__ uint64_t first_slab_of(const PackedOperand& operand, uint32_t depth_slabs, uint32_t matrix,
                                                  uint32_t line) {
  return uint64_t{packed_line(operand, matrix, line) / kSlabLines} * depth_slabs;
}

// Where a line's values 8 vector to 8 vector + 7 lie in its slab. Lines are dealt so that a multiplying thread ends up
// with four consecutive rows and eight consecutive columns of C: line 32w + 4g + 2h + s takes place 64h + 16w + 8s + g.
__device__ __forceinline__ uint32_t offset_in_slab(uint32_t line, uint32_t vector) {
  const uint32_t place = line / 2 % 2 * 64 + line / 32 % 4 * 16 + line % 2 * 8 + line / 4 % 8;
  return place * kLineBytes + (vector ^ place) % 8 * 16;
}

}  // namespace gemmdock::kernels::fp16x3
