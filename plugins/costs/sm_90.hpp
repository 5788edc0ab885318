// Written by tools/calibrate from timings on: NVIDIA H100 80GB HBM3, NVIDIA H200. See docs/calibration.md.
#pragma once

#include "plugins/costs/costs.hpp"

// clang-format off
inline constexpr gemmdock::plugin::Costs kSm90Costs{
    .all = {.memory_share = 0.944},
    .reduction = {.latency = 3860, .passes = 1.92},
    .tile = {.scalar_copy_cycles = 0.0444, .staging_cycles = 0.107, .store_cycles = 0.117,
        .cluster_sum_cycles = 0.271, .start_latency = 1600, .cluster_latency = 845, .refill_latency = 1220,
        .beta_latency = 383, .update_latency = 820, .wave_latency = 1700, .unhidden_share = 0.217},
    .tile_shares = {.tile_128x128_strict = 0.822, .tile_128x128 = 0.721, .tile_128x64 = 0.71, .tile_64x64 = 0.677,
        .tile_64x32 = 0.535, .tile_32x32 = 0.562, .tile_32x32_deep = 0.478, .tile_16x16 = 0.298,
        .shallow_64x64 = 0.736, .shallow_128x64 = 0.843, .skinny_4 = 0.212, .skinny_4_tall = 0.161, .skinny_8 = 0.331,
        .skinny_16 = 0.44, .skinny_32 = 0.551},
    .shallow = {.block_cycles = 471, .latency = 2000, .step_latency = 165, .beta_latency = 978, .row_cycles = 10.3,
        .depth_latency = 14.4, .extra_writes = 0.00127},
    .vector = {.warp_cycles = 48.1, .start_latency = 696, .chunk_latency = 1680, .cluster_latency = 963,
        .unhidden_share = 0.68, .crowding_latency = 3620, .run_floats = 4.66},
    .direct = {.warp_cycles = 92.3, .line_cycles = 1.5, .round_latency = 1870, .shuffle_latency = 101,
        .beta_latency = 432},
    .warp_tile = {.warp_cycles = 52.2, .copy_cycles = 5.47, .start_latency = 2110, .beta_latency = 46.4,
        .column_cycles = 2.83, .straddling_writes = 0.553},
    .fused = {.start_latency = 2640, .gain_of_two_blocks = 1.3, .conflict_cycles = 3.22, .copy_latency = 478,
        .copy_cycles = 15.9, .store_latency = 607, .staged_store_cycles = 0.135, .plain_store_cycles = 0.247,
        .store_cycles = 0.414, .transposing_cycles = 0.454, .beta_cycles = 0.28, .extra_writes = 0.198,
        .extra_updates = 0.0464, .extra_reads = 0.111, .straddling_writes = 0.715, .cluster_latency = 234,
        .cluster_sum_cycles = 0.232, .cluster_piece_cycles = 0.184, .last_wave_latency = 6370,
        .prepare_latency = 2040, .prepare_passes = 1.71},
    .fused_steps = {.tile_128x128 = 2230, .tile_128x64 = 1440, .tile_128x32 = 1150, .tile_64x64 = 1190,
        .tile_64x32 = 922, .shallow = 2810, .tma_128x128 = 1740, .tma_128x64 = 1230, .tma_128x32 = 912,
        .tma_64x64 = 1000, .tma_64x32 = 702, .tma_shallow = 2040, .packed_128x128 = 1420, .packed_shallow = 1710},
    .split = {.wgmma_share = 0.827, .mma_share = 0.674, .single_share = 0.929, .kernel_latency = 5320,
        .pack_cycles = 0.0221, .late_share = 0.301, .store_cycles = 8410, .unaligned_stores = 0.325,
        .beta_stores = 1.21, .reduction_latency = 3640, .reduction_passes = 1.33, .publication_latency = 1100,
        .term_latency = 4170, .owner_share = 0.61},
    .ladder = {.block_cycles = 2600},
    .ladder_shares = {.naive = 0.0225, .coalesced = 0.0369, .tiled = 0.0938, .register_blocked = 0.43,
        .double_buffered = 0.622, .async_copy = 0.698},
    .cublas = {.launch_seconds = 2.78e-06, .depth_latency = 359, .vector_memory_share = 0.946},
    .cublas_tile = {.share_of_peak = 0.873, .copy_cycles = 0.0502, .store_cycles = 0.261, .beta_cycles = 0.112,
        .depth_latency = 15, .unsplit_depth = 327}};
// clang-format on
