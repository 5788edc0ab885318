// Multiplies packed operands on Hopper's tensor cores: persistent blocks, each with one warp that feeds shared memory
// by TMA and two warpgroups that multiply and store.
#pragma once

#include <cstdint>

#include "kernels/fp16x3/arguments.hpp"
#include "kernels/fp16x3/hopper_feed.cuh"
#include "kernels/fp16x3/hopper_multiply.cuh"
#include "kernels/fp16x3/patch_store.cuh"
#include "kernels/fp16x3/probe.cuh"
#include "kernels/fp16x3/schedule.cuh"
#include "kernels/ptx/dependent_launch.cuh"
#include "kernels/ptx/hints.cuh"
#include "kernels/ptx/hopper_cluster.cuh"
#include "kernels/ptx/named_barrier.cuh"
#include "kernels/ptx/shared_memory.cuh"

namespace gemmdock::kernels::fp16x3 {

constexpr uint32_t kPingPongBarrier = 1;

template <int ClusterBlocks>
__device__ __forceinline__ void multiply_and_store(SlabRings& rings, Orders& orders, const Panel& panel,
                                                   const Schedule& schedule) {
  const uint32_t warp = ptx::warp_number();
  const uint32_t group = warp / 4;
  bool takes_turns = schedule.ping_pong != 0;  // Once is enough, since the first warpgroup then stays ahead.
  PatchSums sums;
  clear(sums);
#pragma unroll 1
  for (Order order{}; (order = take_order(orders)).slabs_left() > 0;) {
    const PatchScales scales(panel, order.unit, warp);
    prefetch_patch(panel, order.unit, warp);
    multiply_full_slabs<ClusterBlocks>(sums, rings, order, group);
    if (ptx::placed_last(order.has_exact_slabs())) {
      multiply_exact_slabs<ClusterBlocks>(sums, rings, order, group);
    } else if (order.ends_unit()) {
      const Target tile = take_target(orders);
      if (takes_turns && group == 1) ptx::wait_for_warpgroup(kPingPongBarrier);
      if (completes_patch(sums, schedule, order.unit, tile, warp)) {
        guard_and_store(sums, scales, panel, schedule, order.unit, tile, warp);
      }
      __syncwarp();
      if (takes_turns && group == 0) ptx::signal_warpgroup(kPingPongBarrier);
      takes_turns = false;
      clear(sums);
    }
  }
}

template <int ClusterBlocks>
__device__ __forceinline__ void hopper_product(const Panel& panel, const Schedule& schedule) {
  if (is_called_off(panel.gemm)) return;
  constexpr uint32_t kRingBytes = SlabRings::kBytes + Orders::kBytes + Claims::kBytes;
  constexpr uint32_t kScratchOffset = kHopperSharedBytes - sizeof(LateScratch);
  static_assert(kRingBytes + 1024 <= kScratchOffset);
  const uint32_t base = (ptx::shared_address(ptx::dynamic_shared_floats()) + 1023) & ~1023U;
  SlabRings rings(base);
  Orders orders(base + SlabRings::kBytes);
  Claims claims(base + SlabRings::kBytes + Orders::kBytes);
  if (threadIdx.x == 0) {
    rings.a.init(1, kPatchesPerTile * ClusterBlocks);
    rings.b.init(1, kPatchesPerTile);
    orders.ring.init(1, 32 * kPatchesPerTile);
    claims.ring.init(1, 1);
    ptx::fence_for_async_units();
  }
  if constexpr (ClusterBlocks == 1) {
    __syncthreads();
  } else {
    ptx::cluster_arrive();
    ptx::cluster_wait();
  }
  ptx::wait_for_prior_grids();
  const bool claims_units = threadIdx.x == 32 * kPatchesPerTile && blockIdx.x % ClusterBlocks == 0;
  const uint32_t first_claim = claims_units ? claim_unit(panel) : 0;
  const bool packs_late = ptx::warp_number() >= kPatchesPerTile && has_late_strips(panel);  // Beside the probe.
  if (skips_first_tier(panel)) return;

  const auto leave = [] {
    // The other block may still be arriving at this one's barriers.
    if constexpr (ClusterBlocks > 1) ptx::cluster_leave(), ptx::cluster_wait();
    // With no barrier ahead, the assembler takes the spare warps for divergent, and they spill.
    if constexpr (ClusterBlocks == 1) ptx::sync_threads<4, kHopperThreads>();
  };
  if (ptx::warp_number() >= kPatchesPerTile) ptx::release_registers<40>();
  if (ptx::placed_last(ptx::warp_number() > kPatchesPerTile)) {
    auto& scratch = *reinterpret_cast<LateScratch*>(ptx::dynamic_shared_floats() + kScratchOffset / 4);
    if (packs_late) pack_late_strips(panel, ptx::warp_number() - kPatchesPerTile - 1, scratch);
    leave();
  } else if (ptx::placed_last(ptx::warp_number() < kPatchesPerTile)) {  // The feeding warp starts first.
    ptx::claim_registers<232>();
    multiply_and_store<ClusterBlocks>(rings, orders, panel, schedule);
    leave();
  } else {
    feed<ClusterBlocks>(rings, orders, claims, panel, schedule, first_claim, packs_late);
    leave();
  }
}

}  // namespace gemmdock::kernels::fp16x3
