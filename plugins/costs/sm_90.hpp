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
    .warp_tile = {.warp_cycles = 37.9, .copy_cycles = 5.51, .start_latency = 2120, .beta_latency = 375,
        .column_cycles = 3.57},
    .fused = {.start_latency = 2130, .gain_of_two_blocks = 1.46, .conflict_cycles = 2.48, .copy_latency = 598,
        .copy_cycles = 14.5, .store_latency = 783, .plain_store_cycles = 0.25, .store_cycles = 0.34, .transposing_cycles = 0.2,
        .beta_cycles = 0.422, .extra_writes = 0.307, .cluster_latency = 550, .cluster_sum_cycles = 0.314},
    .fused_steps = {.tile_128x128 = 2230, .tile_128x64 = 1390, .tile_128x32 = 1140, .tile_64x64 = 1320,
        .tile_64x32 = 943},
    .split = {.wgmma_share = 0.793, .mma_share = 0.668, .kernel_latency = 5960, .pack_cycles = 0.0156, .late_share = 0.35,
        .store_cycles = 8150, .unaligned_stores = 0.678, .beta_stores = 1.71, .reduction_latency = 2340,
        .reduction_passes = 1.4},
    .ladder = {.block_cycles = 2600},
    .ladder_shares = {.naive = 0.0225, .coalesced = 0.0369, .tiled = 0.0938, .register_blocked = 0.43,
        .double_buffered = 0.622, .async_copy = 0.698},
    .cublas = {.launch_seconds = 2.78e-06, .depth_latency = 359, .share_of_peak = 0.783, .tiled_memory_share = 0.751,
        .vector_memory_share = 0.946}};
// clang-format on
