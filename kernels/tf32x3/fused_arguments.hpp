// What the launch policy and the kernels of hopper_fused agree on.
//
// The kernel multiplies a "wide" operand, which feeds the tensor cores from registers, by a "narrow" one, which feeds
// them from shared memory. Either may be A.
#pragma once

#include <cstdint>

#include "kernels/common/gemm.hpp"
#include "kernels/common/tile_grid.hpp"

namespace gemmdock::kernels::tf32x3 {

constexpr int kFusedDepth = 32;
constexpr int kMostRounds = 7;

// How the tiles reach shared memory.
enum class Feed : uint8_t {
  kTma,
  kPacked,   // By TMA too, and the narrow ones from a PackedNarrow.
  kThreads,  // One or both by cp.async.
  kEither    // By TMA or threads, as the FusedProblem says.
};

// Only the largest tile waits for the tensor cores, and only TMA leaves it the registers for steps in FP16.
template <Feed Fed, int Narrow>
constexpr bool kTriesFp16 = (Fed == Feed::kTma || Fed == Feed::kPacked) && Narrow == 128;

struct FusedShape {
  int wide_lines, narrow_lines;
  int stages;
  int blocks_per_multiprocessor;
  bool stages_c = false;  // Whether a tile of C can wait in shared memory for TMA, while the next is summed.

  [[nodiscard]] constexpr int threads() const { return 256 + 2 * wide_lines; }
  // The wide tile as it lies, padded; and the narrow tile's two parts.
  [[nodiscard]] constexpr int stage_bytes() const { return (wide_lines * 36 + narrow_lines * 2 * kFusedDepth) * 4; }
  [[nodiscard]] constexpr int staged_c_bytes() const { return stages_c ? wide_lines * narrow_lines * 4 : 0; }
  // With the barriers, the words that go with them, and room to align.
  [[nodiscard]] constexpr int shared_bytes() const {
    return stages * (stage_bytes() + 48) + staged_c_bytes() + 32 + 1024;
  }
};

constexpr FusedShape kFused128x128{128, 128, 4, 1};
constexpr FusedShape kFusedShallow{128, 128, 3, 1, true};
constexpr FusedShape kFused128x64{128, 64, 6, 1};
constexpr FusedShape kFused128x32{128, 32, 8, 1};
constexpr FusedShape kFused64x64{64, 64, 4, 2};
constexpr FusedShape kFused64x32{64, 32, 6, 2};

// The narrow operand, split ahead where it meets so many wide tiles that this is less work. Each line's 32 values of a
// step give way to their FP16 parts, unless their tile has no scale.
struct PackedNarrow {
  static constexpr int kTileLines = 128, kThreads = kTileLines * kFusedDepth / 8;

  Input lines;     // Along k.
  int8_t* shifts;  // Of the scales, as [matrix][tile][step]. Null if the operand is not packed.
  Divisor matrix_tiles, tile_steps;
};

// A unit is one tile and one split-K slice. Slices are added either within a cluster, whose blocks then take one unit
// each, or by a second kernel. For that, gemm.c is a batch of partials: partial p of matrix b is its matrix b *
// partials + p.
struct FusedProblem {
  Gemm gemm;
  PackedNarrow packed;
  uint32_t b_is_wide;
  uint32_t first_tile;
  // Row y of the launch's grid takes the units from entry y up to the next, and its blocks take those in turn.
  uint32_t round_starts[kMostRounds + 1];
  TileGrid grid;            // Its rows are the wide lines.
  uint32_t triangle_tiles;  // Along the diagonal, if the grid holds only the triangle below it, folded. Else 0.
  Divisor cluster_blocks, partials;           // At most one of the two is over 1.
  uint32_t is_plain;                          // stores_plainly().
  uint32_t wide_is_mapped, narrow_is_mapped;  // Whether TMA brings it, through a tensor map.
  uint32_t c_is_mapped;                       // Likewise for a plain store, where the shape stages_c.
  uint32_t streams_c;                         // 1 if TMA should then have C leave L2 before the operands do.
  int64_t slice_depth;                        // A multiple of kFusedDepth.
  unsigned long long* recomputed;             // May be null.
};

// A copy of an operand that TMA can read. A run is what lies together in memory: a column of the stored matrix.
struct AlignedCopy {
  Input from;
  float* to;
  uint32_t length, pitch;  // Of a run, in floats.
  Divisor run_vectors, matrix_runs;
  uint32_t vectors;
};
constexpr int kAligningThreads = 256;

// Whether C gets just the product and a bias of rows, and can take them in pairs.
inline bool stores_plainly(const Gemm& gemm) {
  const Output& c = gemm.c;
  return c.device_alpha == nullptr && c.alpha != 0 && c.device_beta == nullptr && c.beta == 0 &&
         c.activation == Activation::kNone && (c.bias.data == nullptr || c.bias.row_stride == 1) &&
         gemm.is_symmetric == 0 && c.matrices == nullptr && reinterpret_cast<uintptr_t>(c.data) % 8 == 0 &&
         (gemm.m | c.column_stride | c.batch_stride) % 2 == 0;
}

}  // namespace gemmdock::kernels::tf32x3
