// Written by tools/calibrate from timings on: NVIDIA H200. See docs/calibration.md.
#pragma once

#include "plugins/costs/costs.hpp"

// clang-format off
inline constexpr gemmdock::plugin::Costs kSm90Costs{
    .all = {.memory_share = 0.926},
    .reduction = {.latency = 3590, .passes = 2.16},
    .tile = {.scalar_copy_cycles = 0.0477, .staging_cycles = 0.108, .store_cycles = 0.0951,
        .cluster_sum_cycles = 0.256, .start_latency = 1620, .cluster_latency = 892, .refill_latency = 1090,
        .beta_latency = 835, .wave_latency = 1780, .unhidden_share = 0.233},
    .tile_shares = {.tile_128x128_strict = 0.822, .tile_128x128 = 0.724, .tile_128x64 = 0.71, .tile_64x64 = 0.675,
        .tile_64x32 = 0.537, .tile_32x32 = 0.542, .tile_32x32_deep = 0.478, .tile_16x16 = 0.296,
        .shallow_64x64 = 0.759, .shallow_128x64 = 0.872, .skinny_4 = 0.221, .skinny_4_tall = 0.169, .skinny_8 = 0.341,
        .skinny_16 = 0.446, .skinny_32 = 0.546},
    .shallow = {.block_cycles = 546, .latency = 2310, .beta_latency = 726, .row_cycles = 8.49, .depth_latency = 22.6,
        .extra_writes = 0.00127},
    .vector = {.warp_cycles = 61.3, .start_latency = 520, .chunk_latency = 1540, .cluster_latency = 845,
        .unhidden_share = 0.651, .crowding_latency = 2280, .run_floats = 12.5},
    .direct = {.warp_cycles = 93.3, .line_cycles = 1.16, .round_latency = 1880, .shuffle_latency = 111},
    .warp_tile = {.warp_cycles = 45.4, .copy_cycles = 4.77, .start_latency = 2010, .beta_latency = 851,
        .column_cycles = 3.3},
    .fused = {.start_latency = 1720, .gain_of_two_blocks = 1.49, .conflict_cycles = 2.27, .copy_latency = 632,
        .copy_cycles = 13.5, .store_latency = 666, .store_cycles = 0.341, .transposed_store_cycles = 0.701,
        .beta_cycles = 0.45, .extra_writes = 0.386, .cluster_latency = 542, .cluster_sum_cycles = 0.311},
    .fused_steps = {.tile_128x128 = 2330, .tile_128x64 = 1330, .tile_128x32 = 1010, .tile_64x64 = 1340,
        .tile_64x32 = 866},
    .split = {.wgmma_share = 0.765, .mma_share = 0.668, .kernel_latency = 3910, .pack_cycles = 0.0167,
        .store_cycles = 7880, .unaligned_stores = 0.354, .beta_stores = 3.04, .reduction_latency = 2640,
        .reduction_passes = 1.42},
    .ladder = {.block_cycles = 2710},
    .ladder_shares = {.naive = 0.0164, .coalesced = 0.0483, .tiled = 0.105, .register_blocked = 0.416,
        .double_buffered = 0.609, .async_copy = 0.687},
    .cublas = {.launch_seconds = 2.79e-06, .depth_latency = 266, .share_of_peak = 0.78, .tiled_memory_share = 0.656,
        .vector_memory_share = 0.885}};
// clang-format on
