// The constants of the GPU cost models. A table holds their values for one architecture: see docs/calibration.md.
// "Cycles" are a multiprocessor's, in which it does nothing else. A "latency" counts cycles too, but of waiting.
// tools/calibrate keeps whatever is named "share" at most 1, and treats a table as an array of doubles.
#pragma once

namespace gemmdock::plugin {

// What a main loop reaches of the FP32 rate, copies aside.
struct TileShares {
  double tile_128x128_strict, tile_128x128, tile_128x64, tile_64x64, tile_64x32, tile_32x32, tile_32x32_deep,
      tile_16x16, shallow_64x64, shallow_128x64, skinny_4, skinny_4_tall, skinny_8, skinny_16, skinny_32;
};
struct LadderShares {
  double naive, coalesced, tiled, register_blocked, double_buffered, async_copy;
};
// Cycles for one tile and 32 values of k, in a block that is alone on its multiprocessor.
struct FusedSteps {
  double tile_128x128, tile_128x64, tile_128x32, tile_64x64, tile_64x32, shallow;  // Where threads copy.
  double tma_128x128, tma_128x64, tma_128x32, tma_64x64, tma_64x32, tma_shallow;
  double packed_128x128, packed_shallow;
};

struct Costs {
  struct {
    double memory_share;  // Of the peak rate.
  } all;
  struct {
    double latency, passes;  // Over the partial sums, at the memory's rate.
  } reduction;
  struct {
    double scalar_copy_cycles, staging_cycles, store_cycles, cluster_sum_cycles;  // For each float.
    double start_latency, cluster_latency, refill_latency, beta_latency;  // The last two for each stage, and load of C.
    double update_latency;                                                // Before the first value of C arrives.
    double wave_latency;    // Between two waves. The launch ahead hides that of the first.
    double unhidden_share;  // Of the shorter of work and traffic: a block's first loads overlap nothing of its own.
  } tile;
  TileShares tile_shares;
  struct {
    double block_cycles, latency, step_latency, beta_latency;
    double row_cycles, depth_latency;  // For each value of k: to bring rows into registers, and in each step.
    double extra_writes;  // For each column of a tile, since wide tiles scatter the writes under way at one time.
  } shallow;
  struct {
    double warp_cycles, start_latency, chunk_latency, cluster_latency, unhidden_share;
    double crowding_latency;  // A full multiprocessor has no room to start the next launch early.
    double run_floats;        // What an unaligned run of a band costs beyond its own floats.
  } vector;
  struct {
    double warp_cycles, line_cycles;  // For a warp's indices and store, and for each cache line that a load touches.
    double round_latency, shuffle_latency, beta_latency;
  } direct;
  struct {
    double warp_cycles, copy_cycles, start_latency, beta_latency;
    double column_cycles;      // A column that is stored float by float fills its sectors only in part.
    double straddling_writes;  // Extra, where two tiles share a sector of C.
  } warp_tile;
  struct {
    double start_latency, gain_of_two_blocks;
    double conflict_cycles, copy_latency, copy_cycles;  // In a step, for an unaligned operand. Cycles are for a line.
    double store_latency, staged_store_cycles, plain_store_cycles, store_cycles, transposing_cycles,
        beta_cycles;                             // Cycles are for a float.
    double extra_writes, extra_updates;          // Unless they are staged, its stores fill lines only in part.
    double extra_reads;                          // Where tiles share an operand, L2 does not keep all of it for them.
    double straddling_writes;                    // More where two tiles share a sector of C.
    double cluster_latency, cluster_sum_cycles;  // For each block, and each float.
    double cluster_piece_cycles;                 // More for each float, unless A is wide and the store plain.
    double last_wave_latency;                    // Of its own launch.
    double prepare_latency, prepare_passes;      // Over what is aligned or packed, at the memory's rate.
  } fused;
  FusedSteps fused_steps;
  struct {
    double wgmma_share, mma_share;       // Of the peak FP16 rate.
    double single_share;                 // Of that, what a block keeps with no other to share its reads of L2.
    double kernel_latency, pack_cycles;  // To fill and drain each kernel; for each byte of the pre-pass.
    double late_share;                   // What a byte packed beside the product costs, of that.
    double store_cycles, unaligned_stores, beta_stores;  // For a tile's epilogue, and how many times more.
    double reduction_latency, reduction_passes;
    double publication_latency, term_latency;  // Where slices meet within the launch: to hand one over, and to add one.
    double owner_share;  // Of an epilogue, what does not shrink with the patches that a block owns.
  } split;
  struct {
    double block_cycles;
  } ladder;
  LadderShares ladder_shares;
  struct {
    double launch_seconds, depth_latency;  // The latter for each doubling of k.
    double vector_memory_share;
  } cublas;
  struct {
    double share_of_peak, copy_cycles, store_cycles, beta_cycles;  // Cycles are for a float.
    double depth_latency, unsplit_depth;  // For each value of k, up to the depth past which split-K takes over.
  } cublas_tile;
};

}  // namespace gemmdock::plugin
