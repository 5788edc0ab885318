// Multiplies packed operands on Hopper's tensor cores: persistent blocks, each with one thread that feeds shared
// memory by TMA and two warpgroups that multiply.
//
// A tile is two slabs of A by one of B. A warpgroup takes 64 lines of each slab of A in turn. While it adds one partial
// product to its sums, the other warpgroup keeps the tensor cores busy.
#pragma once

#include <cstdint>

#include "kernels/common/ring.cuh"
#include "kernels/fp16x3/arguments.hpp"
#include "kernels/fp16x3/patch.cuh"
#include "kernels/fp16x3/patch_store.cuh"
#include "kernels/fp16x3/schedule.cuh"
#include "kernels/ptx/dependent_launch.cuh"
#include "kernels/ptx/hopper_barrier.cuh"
#include "kernels/ptx/hopper_cluster.cuh"
#include "kernels/ptx/hopper_descriptor.cuh"
#include "kernels/ptx/hopper_wgmma.cuh"
#include "kernels/ptx/shared_memory.cuh"

namespace gemmdock::kernels::fp16x3 {

struct SlabRings {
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

// The blocks of a cluster need the same A: each reads a share of it, for all of them.
template <int ClusterBlocks>
__device__ __forceinline__ void load_unit(SlabRings& rings, const Panel& panel, const Unit& unit, uint32_t rank) {
  constexpr uint32_t kShareBytes = kSlabBytes / ClusterBlocks;
  const uint8_t* a = slabs_of(panel.a, panel.depth_slabs, unit.matrix, unit.tile_row * kTileRows) + rank * kShareBytes;
  const uint8_t* b = slabs_of(panel.b, panel.depth_slabs, unit.matrix, unit.tile_column * kTileColumns);
#pragma unroll 1
  for (uint32_t slab = unit.first_slab; slab < unit.end_slab; ++slab) {
    rings.b.wait_until_emptied();
    ptx::arrive_expecting(rings.b.filled(), kSlabBytes);
    ptx::bulk_copy(rings.b_slab(), b + uint64_t{slab} * kSlabBytes, kSlabBytes, rings.b.filled());
    rings.b.advance();
#pragma unroll
    for (uint32_t half = 0; half < 2; ++half) {
      const uint8_t* source = a + uint64_t{half * panel.depth_slabs + slab} * kSlabBytes;
      rings.a.wait_until_emptied();
      ptx::arrive_expecting(rings.a.filled(), kSlabBytes);
      if constexpr (ClusterBlocks == 1) {
        ptx::bulk_copy(rings.a_slab(), source, kSlabBytes, rings.a.filled());
      } else {
        ptx::bulk_multicast(rings.a_slab() + rank * kShareBytes, source, kShareBytes, rings.a.filled(),
                            (1 << ClusterBlocks) - 1);
      }
      rings.a.advance();
    }
  }
}

using SlabOperand = ptx::SharedOperand<kGroupBytes>;
constexpr int kStepBytes = 32;  // One wgmma covers 16 halves of each line.

// Adds one slab's product to `sums`. The tensor core truncates as it adds, so it only ever adds `Run` values of k of
// the large high x high terms; the FP32 units, which round, add the rest. `meanwhile` runs beside the multiplies.
template <int Run, class Meanwhile, class Release>
__device__ __forceinline__ void multiply_slab(float (&sums)[64], float (&partial)[64], SlabOperand a, SlabOperand b,
                                              Meanwhile meanwhile, Release release) {
  ptx::start_multiplies(partial, [&] {
#pragma unroll
    for (int at = 0; at < kLineBytes; at += kStepBytes) {
      ptx::multiply_fp16(partial, a.at(kLowOffset + at), b.at(at), at != 0);
      ptx::multiply_fp16(partial, a.at(at), b.at(kLowOffset + at), true);
    }
  });
  meanwhile();
  ptx::finish_multiplies(partial);
#pragma unroll
  // NOLINTNEXTLINE(modernize-loop-convert): nvcc may not unroll a range loop.
  for (int i = 0; i < 64; ++i) partial[i] *= 1 / kLowScale;

  constexpr int kRunBytes = 2 * Run;
#pragma unroll
  for (int first = 0; first < kLineBytes; first += kRunBytes) {
    ptx::start_multiplies(partial, [&] {
#pragma unroll
      for (int at = first; at < first + kRunBytes; at += kStepBytes) {
        ptx::multiply_fp16(partial, a.at(at), b.at(at), first == 0 || at != first);
      }
    });
    ptx::finish_multiplies(partial);
    if (first + kRunBytes == kLineBytes) release();
#pragma unroll
    for (int i = 0; i < 64; ++i) sums[i] += partial[i];
  }
}

// The other warpgroup's multiplies barely cover the gap between two slabs, so the wait for the next is kept out of it.
template <int ClusterBlocks, int Run>
__device__ __forceinline__ void multiply_slabs(PatchSums& sums, SlabRings& rings, uint32_t slabs, uint32_t group) {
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
      const SlabOperand a(rings.a_slab() + group * (kSlabBytes / 2));
      multiply_slab<Run>(sums[half], partial, a, SlabOperand(rings.b_slab()), wait_for_next, release);
      rings.a.advance();
    }
    rings.b.advance();
  }
}

// Named barriers, one of each kind for each multiplying warpgroup.
constexpr uint32_t kFirstVoteBarrier = 1;
constexpr uint32_t kFirstPingPongBarrier = 3;

// Truncation errors cancel among terms of both signs. Among terms of one sign they add up, to about 10u in runs of 64
// and half that in runs of 32, which are slower. A shallow product starts with a slab of short runs whatever its
// signs, which hides the wait for the scales.
template <int ClusterBlocks>
__device__ __forceinline__ void multiply_unit(PatchSums& sums, SlabRings& rings, const Panel& panel, const Unit& unit,
                                              const PatchScales& scales, uint32_t group) {
  constexpr uint32_t kMostShallowSlabs = 4;
  uint32_t slabs = unit.end_slab - unit.first_slab;
  uint32_t careful = panel.depth_slabs <= kMostShallowSlabs ? 1 : 0;
#pragma unroll 1
  do {
    multiply_slabs<ClusterBlocks, 32>(sums, rings, careful, group);
    slabs -= careful;
    careful = ptx::any_in_warpgroup(kFirstVoteBarrier + group, scales.has_row_and_column_of_one_sign()) ? slabs : 0;
  } while (careful > 0);
  multiply_slabs<ClusterBlocks, 64>(sums, rings, slabs, group);
}

template <int ClusterBlocks>
__device__ __forceinline__ void hopper_product(const Panel& panel, const Schedule& schedule) {
  if (is_called_off(panel.gemm)) return;
  SlabRings rings((ptx::shared_address(ptx::dynamic_shared_floats()) + 1023) & ~1023U);
  if (threadIdx.x == 0) {
    rings.a.init(1, kPatchesPerTile * ClusterBlocks);
    rings.b.init(1, kPatchesPerTile);
    ptx::fence_for_async_units();
  }
  if constexpr (ClusterBlocks == 1) {
    __syncthreads();
  } else {
    ptx::cluster_arrive();
    ptx::cluster_wait();
  }
  ptx::wait_for_prior_grids();

  const uint32_t rank = blockIdx.x % ClusterBlocks;
  const auto for_each_unit = [&](auto work) {
    const uint32_t workers = gridDim.x / ClusterBlocks;
    for (uint32_t i = blockIdx.x / ClusterBlocks; i < unit_count(schedule); i = next_unit(schedule, i, workers)) {
      work(unit_at(schedule, panel.depth_slabs, i, rank));
    }
    // The other block may still be arriving at this one's barriers.
    if constexpr (ClusterBlocks > 1) ptx::cluster_leave(), ptx::cluster_wait();
  };
  // The shuffle tells the compiler that a warp agrees on this, which keeps the descriptors in uniform registers.
  const uint32_t warp = __shfl_sync(~0U, threadIdx.x / 32, 0);
  if (warp >= kPatchesPerTile) {
    ptx::release_registers<40>();
    for_each_unit([&](const Unit& unit) {
      if (threadIdx.x == 32 * kPatchesPerTile) load_unit<ClusterBlocks>(rings, panel, unit, rank);
      __syncwarp();
    });
  } else {
    ptx::claim_registers<232>();
    const uint32_t group = warp / 4;
    const auto wait_for_turn = [&] {
      if (schedule.ping_pong != 0) ptx::wait_for_warpgroup(kFirstPingPongBarrier + group);
    };
    const auto pass_turn = [&] {
      if (schedule.ping_pong != 0) ptx::signal_warpgroup(kFirstPingPongBarrier + 1 - group);
    };
    if (group == 1) pass_turn();
    for_each_unit([&](const Unit& unit) {
      const PatchScales scales(panel, unit, warp);
      PatchSums sums = {};
      multiply_unit<ClusterBlocks>(sums, rings, panel, unit, scales, group);
      wait_for_turn();
      finish_patch(sums, scales, panel, schedule, unit, warp);
      pass_turn();
    });
    if (group == 0) wait_for_turn();  // Leaves no barrier half full.
  }
}

}  // namespace gemmdock::kernels::fp16x3
