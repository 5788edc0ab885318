// The main loop of Hopper's two multiplying warpgroups.
//
// A tile is two slabs of A by one of B. A warpgroup takes the two halves of one slab of A in turn. While it adds one
// partial product to its sums, the other warpgroup keeps the tensor cores busy.
#pragma once

#include <cstdint>

#include "kernels/fp16x3/arguments.hpp"
#include "kernels/fp16x3/hopper_feed.cuh"
#include "kernels/fp16x3/patch.cuh"
#include "kernels/ptx/hopper_barrier.cuh"
#include "kernels/ptx/hopper_descriptor.cuh"
#include "kernels/ptx/hopper_wgmma.cuh"

namespace gemmdock::kernels::fp16x3 {

using SlabOperand = ptx::SharedOperand<8 * kLineBytes>;
constexpr int kStepBytes = 32;  // One wgmma covers 16 halves of each line.

// Adds one slab's product to `sums`. The tensor core truncates as it adds, so it only ever adds `Run` values of k of
// the large high x high terms; the FP32 units, which round, add the rest. `meanwhile` runs beside the multiplies.
template <int Run, int Products, class Meanwhile, class Release>
__device__ __forceinline__ void multiply_slab(float (&sums)[64], float (&partial)[64], SlabOperand a, SlabOperand b,
                                              uint32_t lows, Meanwhile meanwhile, Release release) {
  if constexpr (Products > 1) {
    const uint32_t a_part = Products == 3 || lows == kLowOfA ? kLowOffset : 0;
    ptx::start_multiplies(partial, [&] {
#pragma unroll
      for (int at = 0; at < kLineBytes; at += kStepBytes) {
        ptx::multiply_fp16(partial, a.at(a_part + at), b.at(kLowOffset - a_part + at), at != 0);
        if constexpr (Products == 3) ptx::multiply_fp16(partial, a.at(at), b.at(kLowOffset + at), true);
      }
    });
    meanwhile();
    ptx::finish_multiplies(partial);
#pragma unroll
    // NOLINTNEXTLINE(modernize-loop-convert): nvcc may not unroll a range loop.
    for (int i = 0; i < 64; ++i) partial[i] *= 1 / kLowScale;
  }

  constexpr int kRunBytes = 2 * Run;
#pragma unroll
  for (int first = 0; first < kLineBytes; first += kRunBytes) {
    ptx::start_multiplies(partial, [&] {
#pragma unroll
      for (int at = first; at < first + kRunBytes; at += kStepBytes) {
        ptx::multiply_fp16(partial, a.at(at), b.at(at), (first == 0 && Products > 1) || at != first);
      }
    });
    if (first == 0 && Products == 1) meanwhile();
    ptx::finish_multiplies(partial);
    if (first + kRunBytes == kLineBytes) release();
#pragma unroll
    for (int i = 0; i < 64; ++i) sums[i] += partial[i];
  }
}

// The other warpgroup's multiplies barely cover the gap between two slabs, so the wait for the next is kept out of it.
template <int ClusterBlocks, int Run, int Products>
__device__ __forceinline__ void multiply_slabs(PatchSums& sums, SlabRings& rings, uint32_t slabs, uint32_t lows,
                                               uint32_t group) {
  const uint32_t lane = threadIdx.x % 32;
  float partial[64];
  if (slabs > 0) rings.b.wait_until_filled(), rings.a.wait_until_filled();
#pragma unroll 1
  for (; slabs > 0; --slabs) {
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      const auto wait_for_next = [&] {
        if (half == 1 && slabs == 1) return;
        if (half == 1) rings.b.next().wait_until_filled();
        rings.a.next().wait_until_filled();
      };
      const auto release = [&] {
        if constexpr (ClusterBlocks == 1) {
          if (lane == 0) ptx::arrive(rings.a.emptied());
        } else {
          if (lane < ClusterBlocks) ptx::arrive_in_block(rings.a.emptied(), lane);
        }
        if (half == 1 && lane == 0) ptx::arrive(rings.b.emptied());
      };
      const SlabOperand a(rings.a_slab() + group * (kLowOffset / 2));
      multiply_slab<Run, Products>(sums[half], partial, a, SlabOperand(rings.b_slab()), lows, wait_for_next, release);
      rings.a.advance();
    }
    rings.b.advance();
  }
}

// Calls multiply<Run>(). Truncation errors cancel among terms of both signs. Among terms of one sign they add up, to
// about 10u in runs of 64 and half that in runs of 32, which are slower.
template <class Multiply>
__device__ __forceinline__ void in_runs_for(const Order& order, Multiply multiply) {
  if (order.has_one_sign()) {
    multiply.template operator()<32>();
  } else {
    multiply.template operator()<64>();
  }
}

template <int ClusterBlocks>
__device__ __forceinline__ void multiply_full_slabs(PatchSums& sums, SlabRings& rings, Order order, uint32_t group) {
  in_runs_for(order, [&]<int Run>() {
    multiply_slabs<ClusterBlocks, Run, 3>(sums, rings, order.slabs(kBothLows), kBothLows, group);
  });
}

// Those that lack a low part.
template <int ClusterBlocks>
__device__ __forceinline__ void multiply_exact_slabs(PatchSums& sums, SlabRings& rings, Order order, uint32_t group) {
  in_runs_for(order, [&]<int Run>() {
#pragma unroll 1
    for (uint32_t lows = kLowOfA; lows <= kLowOfB; ++lows) {
      multiply_slabs<ClusterBlocks, Run, 2>(sums, rings, order.slabs(lows), lows, group);
    }
    multiply_slabs<ClusterBlocks, Run, 1>(sums, rings, order.slabs(kNoLows), kNoLows, group);
  });
}

}  // namespace gemmdock::kernels::fp16x3
