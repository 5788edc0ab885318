// The warp of Hopper's block that claims units, finds which of their slabs and parts hold anything, and loads those.
#pragma once

#include <cstdint>

#include "kernels/common/ring.cuh"
#include "kernels/fp16x3/arguments.hpp"
#include "kernels/fp16x3/hopper_orders.cuh"
#include "kernels/fp16x3/late_pack.cuh"
#include "kernels/fp16x3/schedule.cuh"
#include "kernels/ptx/hints.cuh"
#include "kernels/ptx/hopper_barrier.cuh"
#include "kernels/ptx/hopper_tensor_copy.cuh"

namespace gemmdock::kernels::fp16x3 {

struct SlabRings {
  static constexpr uint32_t kBytes =
      (kHopperSlabsOfA + kHopperSlabsOfB) * kSlabBytes + Ring<kHopperSlabsOfA>::kBytes + Ring<kHopperSlabsOfB>::kBytes;

  uint32_t a_slabs, b_slabs;
  Ring<kHopperSlabsOfA> a;
  Ring<kHopperSlabsOfB> b;

  __device__ __forceinline__ explicit SlabRings(uint32_t base)
      : a_slabs(base),
        b_slabs(base + kHopperSlabsOfA * kSlabBytes),
        a(b_slabs + kHopperSlabsOfB * kSlabBytes),
        b(b_slabs + kHopperSlabsOfB * kSlabBytes + Ring<kHopperSlabsOfA>::kBytes) {}

  [[nodiscard]] __device__ __forceinline__ uint32_t a_slab() const { return a_slabs + a.slot() * kSlabBytes; }
  [[nodiscard]] __device__ __forceinline__ uint32_t b_slab() const { return b_slabs + b.slot() * kSlabBytes; }
};

using Claims = Mailbox<2, 1>;  // From a cluster's first block to its second.

// Passes what the first lane of the cluster's first block has claimed to the feeding warps.
template <int ClusterBlocks>
__device__ __forceinline__ uint32_t share_claim(Claims& claims, uint32_t index, uint32_t rank) {
  static_assert(ClusterBlocks <= 2);
  if (ClusterBlocks > 1 && threadIdx.x % 32 == 0) {
    if (rank == 0) {
      claims.ring.wait_until_emptied();
      ptx::send_word(claims.words(), index, claims.ring.filled(), 1);
    } else {
      ptx::arrive_expecting(claims.ring.filled(), 4);
      claims.ring.wait_until_filled();
      index = ptx::load_word(claims.words());
    }
  }
  index = __shfl_sync(~0U, index, 0);
  if (ClusterBlocks > 1 && threadIdx.x % 32 == 0 && rank != 0) ptx::arrive_in_block(claims.ring.emptied(), 0);
  claims.ring.advance();
  return index;
}

// Of Count slabs that lie `step` apart.
template <int Count>
__device__ __forceinline__ uint32_t contents_of(const PackedOperand& operand, uint32_t first, uint32_t step) {
  uint64_t strips = 0;
#pragma unroll
  for (int i = 0; i < Count; ++i) strips |= *reinterpret_cast<const uint64_t*>(&operand.contents[first + i * step]);
  auto bits = static_cast<uint32_t>(strips | strips >> 32);
  bits |= bits >> 16;
  return bits | bits >> 8;
}

// Zero times Inf is NaN, so a slab of zeros is left out only if the other side is finite.
__device__ __forceinline__ LowParts low_parts(uint32_t a, uint32_t b) {
  if ((a & b & SlabContents::kNonzero) == 0 && ((a | b) & SlabContents::kNotFinite) == 0) return kNoProduct;
  return static_cast<LowParts>(((a & SlabContents::kLowPart) == 0 ? kLowOfB : kBothLows) |
                               ((b & SlabContents::kLowPart) == 0 ? kLowOfA : kBothLows));
}

// A slot of A's ring takes the same half of the tile's two slabs, one for each warpgroup. The blocks of a cluster need
// the same A: each reads one slab, for both.
template <int ClusterBlocks>
__device__ __forceinline__ void load_slab(SlabRings& rings, const Panel& panel, uint32_t a_slab, uint32_t b_slab,
                                          uint32_t lows, uint32_t rank) {
  constexpr uint32_t kHalfBytes = kLowOffset / 2;
  const uint32_t a_bytes = lows == kBothLows || lows == kLowOfA ? kSlabBytes : kLowOffset;
  const uint32_t b_bytes = lows == kBothLows || lows == kLowOfB ? kSlabBytes : kLowOffset;
  rings.b.wait_until_emptied();
  if (ptx::is_elected()) {
    ptx::arrive_expecting(rings.b.filled(), b_bytes);
    ptx::bulk_copy(rings.b_slab(), panel.b.slabs + uint64_t{b_slab} * kSlabBytes, b_bytes, rings.b.filled());
  }
  __syncwarp();
  rings.b.advance();
#pragma unroll 1
  for (uint32_t half = 0; half < 2; ++half, rings.a.advance()) {
    rings.a.wait_until_emptied();
    if (ptx::is_elected()) {
      ptx::arrive_expecting(rings.a.filled(), a_bytes);
#pragma unroll
      for (uint32_t i = 0; i < 4 / ClusterBlocks; ++i) {
        const uint32_t group = ClusterBlocks == 1 ? i / 2 : rank;
        const uint32_t part = i % 2 * kLowOffset;
        if (part >= a_bytes) continue;
        const uint8_t* source =
            panel.a.slabs + uint64_t{a_slab + group * panel.depth_slabs} * kSlabBytes + part + half * kHalfBytes;
        const uint32_t target = rings.a_slab() + part + group * kHalfBytes;
        if constexpr (ClusterBlocks == 1) {
          ptx::bulk_copy(target, source, kHalfBytes, rings.a.filled());
        } else {
          ptx::bulk_multicast(target, source, kHalfBytes, rings.a.filled(), (1 << ClusterBlocks) - 1);
        }
      }
    }
    __syncwarp();
  }
}

// Both blocks of a cluster look at the B of both, so that they agree on what to load of A.
//
// The rings barely last from one unit's last load to the next one's first. So near_end(), which is called once, runs
// between the last loads.
template <int ClusterBlocks, class NearEnd>
__device__ __forceinline__ void feed_unit(SlabRings& rings, Orders& orders, const Panel& panel, Unit unit,
                                          uint32_t rank, NearEnd near_end) {
  const uint32_t lane = threadIdx.x % 32;
  const uint32_t step = panel.depth_slabs;
  // The workspace holds far fewer than 2^32 slabs.
  const auto a = static_cast<uint32_t>(first_slab_of(panel.a, step, unit.matrix, unit.tile_row * kTileRows));
  const auto b = static_cast<uint32_t>(first_slab_of(panel.b, step, unit.matrix, unit.tile_column * kTileColumns));
  Order order{unit, 0};
#pragma unroll 1
  for (uint32_t first = unit.first_slab; first < unit.end_slab || order.has_exact_slabs(); first += kOrderSlabs) {
    const uint32_t slab = min(first + lane, unit.end_slab - 1);
    const uint32_t signs =
        contents_of<2>(panel.a, ptx::afresh(a), step) & contents_of<1>(panel.b, ptx::afresh(b), step);
    uint32_t own = low_parts(contents_of<2>(panel.a, a + slab, step),
                             contents_of<ClusterBlocks>(panel.b, b - rank * step + slab, step));
    if (first + lane >= unit.end_slab) own = kNoProduct;
    order.unit.first_slab = min(first, unit.end_slab - 1);
    order.counts = __reduce_add_sync(~0U, own == kNoProduct ? 0 : 1U << 8 * own) |
                   (__any_sync(~0U, (signs & SlabContents::kOneSign) != 0) ? Order::kOneSign : 0);
    give_order(orders, order);
    const uint32_t last_loads = order.slabs(kBothLows) < 4 ? 0 : 2;
#pragma unroll 1
    for (uint32_t loaded = 0;; ++loaded) {
      if (order.ends_unit() && loaded + last_loads == order.slabs(kBothLows)) near_end();
      const uint32_t next = __reduce_min_sync(~0U, 32 * own + lane);
      if (next / 32 == kNoProduct) break;
      if (next % 32 == lane) own = kNoProduct;
      load_slab<ClusterBlocks>(rings, panel, a + first + next % 32, b + first + next % 32, next / 32, rank);
    }
  }
}

// `index` is the first claim, in the thread that makes them.
template <int ClusterBlocks>
__device__ __forceinline__ void feed(SlabRings& rings, Orders& orders, Claims& claims, const Panel& panel,
                                     const Schedule& schedule, uint32_t index, bool packs_late) {
  const uint32_t rank = ptx::afresh(blockIdx.x) % ClusterBlocks;
#pragma unroll 1
  while ((index = share_claim<ClusterBlocks>(claims, index, rank)) < schedule.units) {
    const Unit unit = unit_at(schedule, panel.depth_slabs, index, rank);
    if (packs_late) wait_for_late_strips<ClusterBlocks>(panel, unit.tile_row, unit.tile_column - rank);
    feed_unit<ClusterBlocks>(rings, orders, panel, unit, rank, [&] {
      if (rank == 0 && threadIdx.x % 32 == 0) index = claim_unit(panel);
      Unit tile{};  // Afresh, or the compiler starts on its target before the first load.
      tile.matrix = ptx::afresh(unit.matrix);
      tile.tile_row = ptx::afresh(unit.tile_row), tile.tile_column = ptx::afresh(unit.tile_column);
      give_target(orders, Target::of_tile(panel, tile));
    });
  }
  give_order(orders, {});
}

}  // namespace gemmdock::kernels::fp16x3
