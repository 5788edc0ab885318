// What the feeding warp of Hopper's block tells the multiplying ones: orders for a unit's slabs, and then its Target.
#pragma once

#include <cstdint>

#include "kernels/common/ring.cuh"
#include "kernels/fp16x3/schedule.cuh"
#include "kernels/fp16x3/target.cuh"
#include "kernels/ptx/hints.cuh"
#include "kernels/ptx/hopper_barrier.cuh"

namespace gemmdock::kernels::fp16x3 {

// Which low parts a slab's product needs. Slabs are loaded and multiplied in this order.
enum LowParts : uint32_t { kBothLows, kLowOfA, kLowOfB, kNoLows, kNoProduct };

constexpr uint32_t kOrderSlabs = 32;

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
  [[nodiscard]] __device__ __forceinline__ bool ends_unit() const {
    return !has_exact_slabs() && slabs_left() <= kOrderSlabs;
  }
};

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
constexpr int kOrderWords = 8;
using Orders = Mailbox<8, kOrderWords>;

__device__ __forceinline__ void give_words(Orders& orders, const uint32_t (&words)[kOrderWords]) {
  if (threadIdx.x % 32 == 0) {
    orders.ring.wait_until_emptied();
#pragma unroll
    for (int i = 0; i < kOrderWords; ++i) ptx::store_word(orders.words() + 4 * i, words[i]);
    ptx::arrive(orders.ring.filled());
  }
  orders.ring.advance();
  __syncwarp();
}

// The shuffles tell the compiler that a warp agrees, which keeps the loops' counts in uniform registers.
__device__ __forceinline__ void take_words(Orders& orders, uint32_t (&words)[kOrderWords]) {
  const uint32_t lane = ptx::lane_number();
  orders.ring.wait_until_filled();
  const uint32_t own = ptx::load_word(orders.words() + lane % kOrderWords * 4);
#pragma unroll
  for (int i = 0; i < kOrderWords; ++i) words[i] = __shfl_sync(~0U, own, i);
  ptx::arrive(orders.ring.emptied());
  orders.ring.advance();
}

__device__ __forceinline__ void give_order(Orders& orders, const Order& order) {
  const Unit& unit = order.unit;
  give_words(orders, {order.counts, order.slabs_left(), unit.matrix, unit.tile_row, unit.tile_column,
                      unit.sliced ? unit.first_slot : ~0U, unit.term});
}

__device__ __forceinline__ Order take_order(Orders& orders) {
  uint32_t words[kOrderWords];
  take_words(orders, words);
  return {{words[2], words[3], words[4], 0, words[1], words[5] != ~0U, words[5], words[6]}, words[0]};
}

__device__ __forceinline__ void give_target(Orders& orders, const Target& tile) {
  const auto half = [](const float* pointer, int high) {
    return static_cast<uint32_t>(reinterpret_cast<uintptr_t>(pointer) >> 32 * high);
  };
  give_words(orders, {half(tile.corner, 0), half(tile.corner, 1), half(tile.row_biases, 0), half(tile.row_biases, 1),
                      __float_as_uint(tile.alpha), static_cast<uint32_t>(tile.rows),
                      static_cast<uint32_t>(tile.columns), tile.flags});
}

__device__ __forceinline__ Target take_target(Orders& orders) {
  uint32_t words[kOrderWords];
  take_words(orders, words);
  const auto pointer = [&](int first) {
    return reinterpret_cast<float*>(uintptr_t{words[first + 1]} << 32 | words[first]);
  };
  return {in_global_memory(pointer(0)), pointer(2), __uint_as_float(words[4]), static_cast<int>(words[5]),
          static_cast<int>(words[6]),   words[7]};
}

}  // namespace gemmdock::kernels::fp16x3
