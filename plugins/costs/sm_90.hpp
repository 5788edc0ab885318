// Written by tools/calibrate from timings on: NVIDIA H100 80GB HBM3, NVIDIA H200. See docs/calibration.md.
#pragma once

#include "plugins/costs/costs.hpp"

// clang-format off
inline constexpr gemmdock::plugin::Costs kSm90Costs{
    .all = {.memory_share = 0.944},
    .reduction = {.latency = 3880, .passes = 1.63},
    .tile = {.scalar_copy_cycles = 0.0483, .staging_cycles = 0.114, .store_cycles = 0.106, .cluster_sum_cycles = 0.27,
        .start_latency = 1710, .cluster_latency = 917, .refill_latency = 1110, .beta_latency = 439,
        .wave_latency = 1680, .unhidden_share = 0.189},
    .tile_shares = {.tile_128x128_strict = 0.818, .tile_128x128 = 0.715, .tile_128x64 = 0.702, .tile_64x64 = 0.674,
        .tile_64x32 = 0.533, .tile_32x32 = 0.561, .tile_32x32_deep = 0.479, .tile_16x16 = 0.297,
        .shallow_64x64 = 0.756, .shallow_128x64 = 0.837, .skinny_4 = 0.211, .skinny_4_tall = 0.166, .skinny_8 = 0.327,
        .skinny_16 = 0.441, .skinny_32 = 0.541},
    .shallow = {.block_cycles = 456, .latency = 2380, .beta_latency = 970, .row_cycles = 9.88, .depth_latency = 23.9,
        .extra_writes = 0.00143},
    .vector = {.warp_cycles = 48.1, .start_latency = 696, .chunk_latency = 1680, .cluster_latency = 963,
        .unhidden_share = 0.68, .crowding_latency = 3620, .run_floats = 4.66},
    .direct = {.warp_cycles = 97.5, .line_cycles = 1.22, .round_latency = 1950, .shuffle_latency = 123},
    .warp_tile = {.warp_cycles = 51.3, .copy_cycles = 5.36, .start_latency = 2090, .beta_latency = 164,
        .column_cycles = 3.09},
    .fused = {.start_latency = 2190, .gain_of_two_blocks = 1.42, .conflict_cycles = 3.1, .copy_latency = 581,
        .copy_cycles = 15.1, .store_latency = 518, .staged_store_cycles = 0.159, .plain_store_cycles = 0.253,
        .store_cycles = 0.468, .transposing_cycles = 0.387, .beta_cycles = 0.263, .extra_writes = 0.0874,
        .extra_updates = 0.0744, .extra_reads = 0.102, .straddling_writes = 0.712, .cluster_latency = 621,
        .cluster_sum_cycles = 0.269, .last_wave_latency = 5830, .prepare_latency = 1920, .prepare_passes = 1.71},
    .fused_steps = {.tile_128x128 = 2200, .tile_128x64 = 1430, .tile_128x32 = 1150, .tile_64x64 = 1300,
        .tile_64x32 = 1020, .shallow = 2760, .tma_128x128 = 1720, .tma_128x64 = 1220, .tma_128x32 = 904,
        .tma_64x64 = 1080, .tma_64x32 = 751, .tma_shallow = 2030, .packed_128x128 = 1420, .packed_shallow = 1670},
    .split = {.wgmma_share = 0.789, .mma_share = 0.69, .kernel_latency = 5800, .pack_cycles = 0.0192,
        .late_share = 0.533, .store_cycles = 8580, .unaligned_stores = 0.386, .beta_stores = 1.24,
        .reduction_latency = 3550, .reduction_passes = 1.3, .publication_latency = 1480, .term_latency = 4340,
        .owner_share = 0.501},
    .ladder = {.block_cycles = 2600},
    .ladder_shares = {.naive = 0.0225, .coalesced = 0.0369, .tiled = 0.0938, .register_blocked = 0.43,
        .double_buffered = 0.622, .async_copy = 0.698},
    .cublas = {.launch_seconds = 2.78e-06, .depth_latency = 359, .vector_memory_share = 0.946},
    .cublas_tile = {.share_of_peak = 0.873, .copy_cycles = 0.0502, .store_cycles = 0.261, .beta_cycles = 0.112,
        .depth_latency = 15, .unsplit_depth = 327}};
// clang-format on
