// The warp of Hopper's block that claims units, finds which of their slabs and parts hold anything, and loads those.
#pragma once

#include <cstdint>

#include "kernels/common/ring.cuh"
#include "kernels/fp16x3/arguments.hpp"
#include "kernels/fp16x3/late_pack.cuh"
#include "kernels/fp16x3/schedule.cuh"
#include "kernels/ptx/hints.cuh"
#include "kernels/ptx/hopper_barrier.cuh"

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

// Which low parts a slab's product needs. Slabs are loaded and multiplied in this order.
enum LowParts : uint32_t { kBothLows, kLowOfA, kLowOfB, kNoLows, kNoProduct };

// Tells the multiplying warps what is being loaded for the next 32 slabs of a unit, or fewer. The order that ends a
// unit has no exact slabs, so that their code need not lie between the usual multiplies and the store.
struct Order {
  static constexpr uint32_t kOneSign = 1U << 31;  // Some row and some column may each have one sign.

  Unit unit;        // From the first of those slabs on. With no slabs, it means the end.
  uint32_t counts;  // Of the slabs, in a byte for each of LowParts; and kOneSign.

  [[nodiscard]] __device__ __forceinline__ uint32_t slabs(uint32_t lows) const { return counts >> 8 * lows & 0x7F; }
  [[nodiscard]] __device__ __forceinline__ bool has_exact_slabs() const { return (counts & ~kOneSign) > 0xFF; }
  [[nodiscard]] __device__ __forceinline__ bool has_one_sign() const { return counts >= kOneSign; }
  [[nodiscard]] __device__ __forceinline__ uint32_t slabs_left() const { return unit.end_slab - unit.first_slab; }
};
constexpr uint32_t kOrderSlabs = 32;

// A ring whose slots are a few words each, which follow its barriers.
template <int Slots, int Words>
struct Mailbox {
  static constexpr uint32_t kBytes = Ring<Slots>::kBytes + 4 * Words * Slots;

  Ring<Slots> ring;
  uint32_t first_word;

  __device__ __forceinline__ explicit Mailbox(uint32_t address)
      : ring(address), first_word(address + Ring<Slots>::kBytes) {}
  [[nodiscard]] __device__ __forceinline__ uint32_t words() const { return first_word + 4 * Words * ring.slot(); }
};
constexpr int kOrderWords = 7;
using Orders = Mailbox<4, kOrderWords>;
using Claims = Mailbox<2, 1>;  // From a cluster's first block to its second.

__device__ __forceinline__ void give_order(Orders& orders, const Order& order) {
  if (threadIdx.x % 32 == 0) {
    const Unit& unit = order.unit;
    const uint32_t words[kOrderWords] = {order.counts,  order.slabs_left(), unit.matrix,
                                         unit.tile_row, unit.tile_column,   unit.sliced ? unit.first_slot : ~0U,
                                         unit.term};
    orders.ring.wait_until_emptied();
#pragma unroll
    for (int i = 0; i < kOrderWords; ++i) ptx::store_word(orders.words() + 4 * i, words[i]);
    ptx::arrive(orders.ring.filled());
  }
  orders.ring.advance();
  __syncwarp();
}

// The shuffles tell the compiler that a warp agrees, which keeps the loops' counts in uniform registers.
__device__ __forceinline__ Order take_order(Orders& orders) {
  const uint32_t lane = ptx::lane_number();
  orders.ring.wait_until_filled();
  const uint32_t own = ptx::load_word(orders.words() + 4 * min(lane, uint32_t{kOrderWords - 1}));
  const auto word = [&](uint32_t i) { return __shfl_sync(~0U, own, i); };
  const uint32_t slot = word(5);
  const Order order{{word(2), word(3), word(4), 0, word(1), slot != ~0U, slot, word(6)}, word(0)};
  __syncwarp();
  if (lane == 0) ptx::arrive(orders.ring.emptied());
  orders.ring.advance();
  return order;
}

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
__device__ __forceinline__ uint32_t contents_of(const SlabContents* first, uint32_t step) {
  uint64_t strips = 0;
#pragma unroll
  for (int i = 0; i < Count; ++i) strips |= *reinterpret_cast<const uint64_t*>(first + i * step);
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
__device__ __forceinline__ void load_slab(SlabRings& rings, const Panel& panel, uint64_t a_slab, uint64_t b_slab,
                                          uint32_t lows, uint32_t rank) {
  constexpr uint32_t kHalfBytes = kLowOffset / 2;
  const uint32_t a_bytes = lows == kBothLows || lows == kLowOfA ? kSlabBytes : kLowOffset;
  const uint32_t b_bytes = lows == kBothLows || lows == kLowOfB ? kSlabBytes : kLowOffset;
  rings.b.wait_until_emptied();
  ptx::arrive_expecting(rings.b.filled(), b_bytes);
  ptx::bulk_copy(rings.b_slab(), panel.b.slabs + b_slab * kSlabBytes, b_bytes, rings.b.filled());
  rings.b.advance();
#pragma unroll
  for (uint32_t half = 0; half < 2; ++half, rings.a.advance()) {
    rings.a.wait_until_emptied();
    ptx::arrive_expecting(rings.a.filled(), a_bytes);
#pragma unroll
    for (uint32_t i = 0; i < 4 / ClusterBlocks; ++i) {
      const uint32_t group = ClusterBlocks == 1 ? i / 2 : rank;
      const uint32_t part = i % 2 * kLowOffset;
      if (part >= a_bytes) continue;
      const uint8_t* source =
          panel.a.slabs + (a_slab + group * panel.depth_slabs) * kSlabBytes + part + half * kHalfBytes;
      const uint32_t target = rings.a_slab() + part + group * kHalfBytes;
      if constexpr (ClusterBlocks == 1) {
        ptx::bulk_copy(target, source, kHalfBytes, rings.a.filled());
      } else {
        ptx::bulk_multicast(target, source, kHalfBytes, rings.a.filled(), (1 << ClusterBlocks) - 1);
      }
    }
  }
}

// Both blocks of a cluster look at the B of both, so that they agree on what to load of A.
template <int ClusterBlocks>
__device__ __forceinline__ void feed_unit(SlabRings& rings, Orders& orders, const Panel& panel, Unit unit,
                                          uint32_t rank) {
  const uint32_t lane = threadIdx.x % 32;
  const uint32_t step = panel.depth_slabs;
  const uint64_t a = first_slab_of(panel.a, step, unit.matrix, unit.tile_row * kTileRows);
  const uint64_t b = first_slab_of(panel.b, step, unit.matrix, unit.tile_column * kTileColumns);
  wait_for_late_strips<ClusterBlocks>(panel, unit.tile_row, unit.tile_column - rank);
  const uint32_t signs = contents_of<2>(panel.a.contents + a, step) & contents_of<1>(panel.b.contents + b, step);
  Order order{unit, __any_sync(~0U, (signs & SlabContents::kOneSign) != 0) ? Order::kOneSign : 0};
#pragma unroll 1
  for (uint32_t first = unit.first_slab; first < unit.end_slab || order.has_exact_slabs(); first += kOrderSlabs) {
    uint32_t own = kNoProduct;
    if (first + lane < unit.end_slab) {
      own = low_parts(contents_of<2>(panel.a.contents + a + first + lane, step),
                      contents_of<ClusterBlocks>(panel.b.contents + (b - rank * step) + first + lane, step));
    }
    order.unit.first_slab = min(first, unit.end_slab - 1);
    order.counts = (order.counts & Order::kOneSign) | __reduce_add_sync(~0U, own == kNoProduct ? 0 : 1U << 8 * own);
    give_order(orders, order);
#pragma unroll 1
    for (uint32_t lows = kBothLows; lows < kNoProduct; ++lows) {
#pragma unroll 1
      for (uint32_t slabs = __ballot_sync(~0U, own == lows); lane == 0 && slabs != 0; slabs &= slabs - 1) {
        const uint32_t slab = first + __ffs(static_cast<int>(slabs)) - 1;
        load_slab<ClusterBlocks>(rings, panel, a + slab, b + slab, lows, rank);
      }
      __syncwarp();
    }
  }
}

// `index` is the first claim, in the thread that makes them.
template <int ClusterBlocks>
__device__ __forceinline__ void feed(SlabRings& rings, Orders& orders, Claims& claims, const Panel& panel,
                                     const Schedule& schedule, uint32_t index) {
  const uint32_t rank = ptx::afresh(blockIdx.x) % ClusterBlocks;
#pragma unroll 1
  while ((index = share_claim<ClusterBlocks>(claims, index, rank)) < schedule.units) {
    feed_unit<ClusterBlocks>(rings, orders, panel, unit_at(schedule, panel.depth_slabs, index, rank), rank);
    if (rank == 0 && threadIdx.x % 32 == 0) index = claim_unit(panel);
  }
  give_order(orders, {});
}

}  // namespace gemmdock::kernels::fp16x3
