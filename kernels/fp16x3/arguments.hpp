// What the launch policies and the kernels of the FP16 split agree on: the packed layout and the argument blocks.
//
// A "line" is a row of op(A) or a column of op(B). Each is scaled by a power of two, and each of its values v is stored
// as two FP16 numbers with v = high + low / 2^11, after Ootomo and Yokota (2022).
#pragma once

#include <cstdint>

#include "kernels/common/gemm.hpp"
#include "kernels/common/tile_grid.hpp"
#include "kernels/tf32x3/fused_arguments.hpp"

namespace gemmdock::kernels::fp16x3 {

// The packed operand is [matrix][128 lines][64 values of k] slabs, each an image of the shared memory that wgmma reads:
// [high, low][128 lines][64 halves], with a line's 16-byte vectors swizzled by the line's number.
constexpr int kSlabLines = 128;
constexpr int kSlabDepth = 64;
constexpr int kLineBytes = kSlabDepth * 2;
constexpr int kLowOffset = kSlabLines * kLineBytes;
constexpr int kSlabBytes = 2 * kLowOffset;
constexpr float kLowScale = 2048;

constexpr int kStripLines = 16;  // What one warp of the pre-pass packs.

// What a slab holds: a byte of these bits for each of its strips.
struct alignas(8) SlabContents {
  static constexpr uint32_t kNonzero = 1, kLowPart = 2, kNotFinite = 4;
  static constexpr uint32_t kOneSign = 8;  // Only at k = 0: some nonzero line has no values of both signs here.
  uint8_t strips[kSlabLines / kStripLines];
};

// A block of threads multiplies a tile of C, and each of its eight multiplying warps owns one patch.
constexpr int kTileRows = 2 * kSlabLines;
constexpr int kTileColumns = kSlabLines;
constexpr int kPatchRows = 32;
constexpr int kPatchElements = kPatchRows * kTileColumns;
constexpr int kPatchesPerTile = kTileRows / kPatchRows;

// Up to this depth, a product waits for C to pass through memory.
constexpr int64_t kMostStreamingDepth = 2 * kSlabDepth;

// Hopper's block: a warpgroup that loads and two that multiply; rings of slabs, barriers, and room to align.
constexpr int kHopperThreads = 384;
constexpr int kHopperSlabsOfA = 4;
constexpr int kHopperSlabsOfB = 3;
constexpr int kHopperSharedBytes = (kHopperSlabsOfA + kHopperSlabsOfB) * kSlabBytes + 1024 + 1024;

constexpr int kAmpereThreads = 32 * kPatchesPerTile;
constexpr int kAmpereSharedBytes = 3 * kSlabBytes + 16;

constexpr int kMaxPackWarps = 16;
constexpr int kDeepPackSharedBytes = kMaxPackWarps * kStripLines * kSlabDepth * 4;
constexpr int kJoinThreads = 256;

// A warpgroup repairs a patch. On Hopper all of a multiprocessor's are in one block, which then runs the second tier.
constexpr int kRepairStages = 3;
constexpr int kRepairSharedBytes = kRepairStages * 23552;
constexpr int kRepairThreads = 128;
constexpr int kRepairsPerMultiprocessor = 3;
constexpr tf32x3::FusedShape kSecondTier = tf32x3::kFused128x128;
constexpr int kSecondTierLines = 128;
constexpr int kPatchesPerDeferredTile = kSecondTierLines / kPatchRows;

struct alignas(8) LineScale {
  // The square root of the factor that undoes the scaling; the product of two never leaves FP32's range.
  float root;
  // A scaled sum below its row's limit plus its column's may have lost bits. Zero on ordinary lines, and
  // minus infinity on a line that settles its sums whatever it meets: one of zeros, or one with a NaN.
  float limit;
};

struct PackedOperand {
  uint8_t* slabs;
  SlabContents* contents;
  LineScale* scales;
  int64_t first_line;     // Of this panel, in the whole operand.
  uint32_t padded_lines;  // For each matrix.
  uint32_t matrices;      // 1 when the whole batch shares the operand.
  // The last lines, in whole slabs, may be left to Hopper's product kernel. Only with no batch.
  uint32_t late_lines;
  uint32_t* packed_strips;  // Counts them, for each slab's lines.
};

// The elements of one patch that the range guard refused.
struct FlaggedPatch {
  int64_t batch, row, column;
  uint32_t rows_of_column[kTileColumns];
};

// A tile of the second tier. Its place counts tiles of that size, within the panel.
struct DeferredTile {
  uint32_t matrix, row, column;
};

// What a panel's kernels tell each other. The pre-pass sets it to zero, with the words that follow it.
struct Progress {
  uint32_t claimed_units, claimed_strips, flagged_patches, deferred_tiles;
  uint32_t skips_first_tier;
};

// The part of the problem that fits the workspace, which is usually all of it.
struct Panel {
  static constexpr uint32_t kNeverDefers = ~0U;

  Gemm gemm;  // Its k is where this panel ends.
  PackedOperand a, b;
  int64_t first_batch, first_depth;
  uint32_t matrices, depth_slabs;
  uint32_t most_refused;  // A patch with more refused elements is deferred to the second tier.
  float limit;            // Of the guard, for lines with values too small to split exactly.
  uint32_t prefetches_c;  // 1 if the old C should be fetched while the sums are made.
  uint64_t progress_words;
  Progress* progress;
  uint32_t* is_all_packed;  // 1 if the pre-pass took the late lines too. Set only if there are any.
  FlaggedPatch* flagged;
  DeferredTile* deferred;
  uint32_t* deferred_patches;  // Bits, in a word for each tile of the second tier.
};

struct Repair {
  tf32x3::FusedProblem second_tier;
  TileGrid tile_grid;  // Of the second tier, for when it takes all of the panel's tiles.
  uint32_t tiles;
  // Panels that follow each other along k each count for their share of an element.
  unsigned long long* recomputed;  // May be null.
  uint32_t share, shares;
};

struct PackGeometry {
  // The grid has the blocks for A's early lines, then for B's, and then some that stand by for the late lines.
  struct Operand {
    uint32_t blocks;
    Divisor matrix_strips;
  } a, b;
  uint32_t depth_warp_bits;  // 2^bits warps of a block share a strip.
  Divisor cluster_blocks;    // Blocks that share it.
};

// Workers claim units of work in order, whenever they are free; which one takes a unit changes no sum. The first
// `whole_tiles` units are tiles. The other tiles would leave the last wave partly idle, so split-K cuts each into
// slices. A worker is a cluster, whose tiles lie side by side.
struct Schedule {
  TileGrid grid;
  uint32_t triangle_rows;  // Of tiles, if those above the diagonal are left out of grid.matrix_tiles; else 0.
  uint32_t units;
  uint32_t whole_tiles, split_k_tiles, split_k_slices;
  uint32_t split_k_slabs;  // In a slice; the last has the rest.
  // Under Stream-K the last slices are short, and a few workers share them while the others take one long slice each.
  // Those that would leave some of the few idle at the end are cut again, and come last.
  uint32_t stream_k_tiles, stream_k_slices, stream_k_slabs;
  uint32_t cluster_blocks;
  float* partial_sums;      // [unit][block of the cluster][patch][column][row]
  uint32_t* stored_slices;  // Counts them, for each patch of a sliced tile.
  uint32_t joins_later;     // 1 if a launch of its own adds the slices.
  uint32_t owner_of_patch;  // Or else, in four bits for each patch, the slice that should.
  uint32_t ping_pong;       // On Hopper, 1 if one warpgroup should lead, so that the two store at different times.
  uint32_t streams_c;       // 1 if C should leave L2 before the operands do.
};

}  // namespace gemmdock::kernels::fp16x3
