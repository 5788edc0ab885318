// Written by tools/calibrate from timings on: NVIDIA H100 80GB HBM3. See docs/calibration.md.
#pragma once

#include "plugins/costs/costs.hpp"

// clang-format off
inline constexpr gemmdock::plugin::Costs kSm90Costs{
    .all = {.memory_share = 0.952},
    .reduction = {.latency = 3920, .passes = 1.73},
    .tile = {.scalar_copy_cycles = 0.047, .staging_cycles = 0.114, .store_cycles = 0.0975,
        .cluster_sum_cycles = 0.276, .start_latency = 1840, .cluster_latency = 839, .refill_latency = 1090,
        .beta_latency = 548, .wave_latency = 1780, .unhidden_share = 0.195},
    .tile_shares = {.tile_128x128_strict = 0.824, .tile_128x128 = 0.721, .tile_128x64 = 0.71, .tile_64x64 = 0.678,
        .tile_64x32 = 0.537, .tile_32x32 = 0.566, .tile_32x32_deep = 0.475, .tile_16x16 = 0.297,
        .shallow_64x64 = 0.771, .shallow_128x64 = 0.835, .skinny_4 = 0.206, .skinny_4_tall = 0.15, .skinny_8 = 0.322,
        .skinny_16 = 0.44, .skinny_32 = 0.547},
    .shallow = {.block_cycles = 398, .latency = 2540, .beta_latency = 1000, .row_cycles = 10.1, .depth_latency = 21,
        .extra_writes = 0.00118},
    .vector = {.warp_cycles = 39.7, .start_latency = 914, .chunk_latency = 1720, .cluster_latency = 805,
        .unhidden_share = 0.684, .crowding_latency = 2330, .run_floats = 7.33},
    .direct = {.warp_cycles = 97.1, .line_cycles = 1.22, .round_latency = 2110, .shuffle_latency = 97.4},
    .warp_tile = {.warp_cycles = 35.6, .copy_cycles = 5.63, .start_latency = 2160, .beta_latency = 400,
        .column_cycles = 3.52},
    .fused = {.start_latency = 2150, .gain_of_two_blocks = 1.46, .conflict_cycles = 2.49, .copy_latency = 596,
        .copy_cycles = 14.5, .store_latency = 781, .store_cycles = 0.341, .transposed_store_cycles = 0.773,
        .beta_cycles = 0.426, .extra_writes = 0.312, .cluster_latency = 545, .cluster_sum_cycles = 0.312},
    .fused_steps = {.tile_128x128 = 2230, .tile_128x64 = 1390, .tile_128x32 = 1140, .tile_64x64 = 1320,
        .tile_64x32 = 944},
    .split = {.wgmma_share = 0.793, .mma_share = 0.668, .kernel_latency = 5960, .pack_cycles = 0.0162,
        .store_cycles = 8230, .unaligned_stores = 0.661, .beta_stores = 1.71, .reduction_latency = 2350,
        .reduction_passes = 1.4},
    .ladder = {.block_cycles = 2760},
    .ladder_shares = {.naive = 0.023, .coalesced = 0.0389, .tiled = 0.0953, .register_blocked = 0.431,
        .double_buffered = 0.617, .async_copy = 0.697},
    .cublas = {.launch_seconds = 3.32e-06, .depth_latency = 210, .share_of_peak = 0.791, .tiled_memory_share = 0.787,
        .vector_memory_share = 0.93}};
// clang-format on
