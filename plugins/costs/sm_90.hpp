// Written by tools/calibrate from timings on: NVIDIA H100 80GB HBM3, NVIDIA H200. See docs/calibration.md.
#pragma once

#include "plugins/costs/costs.hpp"

// clang-format off
inline constexpr gemmdock::plugin::Costs kSm90Costs{
    .all = {.memory_share = 0.944},
    .reduction = {.latency = 3800, .passes = 1.95},
    .tile = {.scalar_copy_cycles = 0.0421, .staging_cycles = 0.113, .store_cycles = 0.119,
        .cluster_sum_cycles = 0.319, .start_latency = 1700, .cluster_latency = 836, .refill_latency = 963,
        .beta_latency = 642, .wave_latency = 1600, .unhidden_share = 0.2},
    .tile_shares = {.tile_128x128_strict = 0.829, .tile_128x128 = 0.725, .tile_128x64 = 0.711, .tile_64x64 = 0.676,
        .tile_64x32 = 0.533, .tile_32x32 = 0.547, .tile_32x32_deep = 0.465, .tile_16x16 = 0.286,
        .shallow_64x64 = 0.779, .shallow_128x64 = 0.856, .skinny_4 = 0.203, .skinny_4_tall = 0.16, .skinny_8 = 0.318,
        .skinny_16 = 0.434, .skinny_32 = 0.548},
    .shallow = {.block_cycles = 493, .latency = 2290, .beta_latency = 888, .row_cycles = 8.32, .depth_latency = 23,
        .extra_writes = 0.00133},
    .vector = {.warp_cycles = 50.3, .start_latency = 779, .chunk_latency = 1550, .cluster_latency = 756,
        .unhidden_share = 0.698, .crowding_latency = 2190, .run_floats = 9.29},
    .direct = {.warp_cycles = 97.8, .line_cycles = 1.23, .round_latency = 2040, .shuffle_latency = 88.1},
    .warp_tile = {.warp_cycles = 58.2, .copy_cycles = 5.01, .start_latency = 2160, .beta_latency = 248,
        .column_cycles = 2.4},
    .fused = {.start_latency = 1770, .gain_of_two_blocks = 1.48, .conflict_cycles = 3, .copy_latency = 470,
        .copy_cycles = 18.6, .store_latency = 672, .staged_store_cycles = 0.06, .plain_store_cycles = 0.223, .store_cycles = 0.392,
        .transposing_cycles = 0.317, .beta_cycles = 0.338, .extra_writes = 0.285, .cluster_latency = 628,
        .cluster_sum_cycles = 0.288},
    .fused_steps = {.tile_128x128 = 2000, .tile_128x64 = 1270, .tile_128x32 = 960, .tile_64x64 = 1150,
        .tile_64x32 = 927, .shallow = 2150},
    .split = {.wgmma_share = 0.752, .mma_share = 0.668, .kernel_latency = 5470, .pack_cycles = 0.0165,
        .late_share = 0.346, .store_cycles = 8170, .unaligned_stores = 0.412, .beta_stores = 1.24,
        .reduction_latency = 2370, .reduction_passes = 1.52, .publication_latency = 1500, .term_latency = 2800, .owner_share = 0.3},
    .ladder = {.block_cycles = 2600},
    .ladder_shares = {.naive = 0.0225, .coalesced = 0.0369, .tiled = 0.0938, .register_blocked = 0.43,
        .double_buffered = 0.622, .async_copy = 0.698},
    .cublas = {.launch_seconds = 2.78e-06, .depth_latency = 359, .vector_memory_share = 0.946},
    .cublas_tile = {.share_of_peak = 0.873, .copy_cycles = 0.0502, .store_cycles = 0.261, .beta_cycles = 0.112,
        .depth_latency = 15, .unsplit_depth = 327}};
// clang-format on
