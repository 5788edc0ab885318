// Multiplies packed operands with cp.async and mma.sync, which every GPU from Ampere on has. Two stages of half a slab
// each keep it within the 99 KiB of shared memory that the smallest of them offer.
#pragma once

#include <cstdint>

#include "kernels/fp16x3/arguments.hpp"
#include "kernels/fp16x3/patch.cuh"
#include "kernels/fp16x3/patch_store.cuh"
#include "kernels/fp16x3/probe.cuh"
#include "kernels/fp16x3/schedule.cuh"
#include "kernels/ptx/async_copy.cuh"
#include "kernels/ptx/dependent_launch.cuh"
#include "kernels/ptx/hints.cuh"
#include "kernels/ptx/shared_memory.cuh"
#include "kernels/ptx/warp_mma.cuh"

namespace gemmdock::kernels::fp16x3 {

// 32 values of k. Vectors 0 to 3 of a line are its high part and 4 to 7 its low part, swizzled by the line's number.
struct HalfSlab {
  uint4 vectors[kSlabLines][8];

  __device__ __forceinline__ void copy(const uint8_t* slabs, uint32_t step) {
    constexpr int kLineStep = kAmpereThreads / 8;
    const uint32_t vector = threadIdx.x % 8;
    const uint32_t line = threadIdx.x / 8;
    const uint8_t* source = slabs + uint64_t{step / 2} * kSlabBytes + vector / 4 * kLowOffset + line * kLineBytes +
                            ((step % 2 * 4 + vector % 4) ^ line % 8) * 16;
#pragma unroll
    for (int i = 0; i < kSlabLines; i += kLineStep) {
      ptx::copy_async_or_zero<16>(&vectors[line + i][vector ^ line % 8], source + i * kLineBytes, true);
    }
  }

  // This lane names one line and vector; `first_line` is a multiple of 8.
  __device__ __forceinline__ void load(uint32_t (&fragments)[4], uint32_t first_line, uint32_t vector) const {
    const uint32_t line = threadIdx.x % 8;
    ptx::load_matrices(fragments, &vectors[first_line + line][vector ^ line]);
  }
};

struct AmpereStage {
  HalfSlab a[2], b;
};
static_assert(2 * sizeof(AmpereStage) + sizeof(uint32_t) <= kAmpereSharedBytes);

// Ampere's tensor cores truncate more than Hopper's, so each adds only 16 of the large terms.
__device__ __forceinline__ void multiply_stage(PatchSums& sums, const AmpereStage& stage, uint32_t patch, int columns) {
  const uint32_t matrix = threadIdx.x % 32 / 8;
  uint32_t a[2][4][4];  // [half][high 0, high 1, low 0, low 1]
#pragma unroll
  for (int i = 0; i < 8; ++i) {
    stage.a[patch / 4].load(a[i / 4][i % 4], i / 4 * 64 + patch % 4 * 16 + matrix % 2 * 8, i % 4 * 2 + matrix / 2);
  }
#pragma unroll
  for (int done = 0; done < kTileColumns; done += 16) {
    // Besides sparing work at C's edge, the branch keeps the assembler from hoisting loads until it spills.
    if (done % 32 == 0 && done >= columns) return;
    const int j = done / 16 % 2 * 8 + done / 32 * 2;  // Where offset_in_slab() has dealt them, in eights.
    uint32_t b[2][2][4];                              // [eight columns][high, low]
#pragma unroll
    for (int i = 0; i < 4; ++i) stage.b.load(b[i / 2][i % 2], 8 * (j + i / 2), i % 2 * 4 + matrix);

    // Four independent chains hide a multiply's latency.
    using Chains = float[4][4];
    const auto multiply = [&](Chains& chains, int a_part, int b_part, int step) {
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        const uint32_t* pair = &b[i / 2][b_part][2 * step];
        ptx::warp_multiply_fp16(chains[i], a[i % 2][2 * a_part + step], pair[0], pair[1]);
      }
    };
    Chains first = {};
    Chains cross = {};
    Chains second = {};
    multiply(first, 0, 0, 0);
#pragma unroll
    for (int i = 0; i < 4; ++i) multiply(cross, i % 2, 1 - i % 2, i / 2);
    multiply(second, 0, 0, 1);
#pragma unroll
    for (int i = 0; i < 16; ++i) {
      float& sum = sums[i / 4 % 2][4 * (j + i / 8) + i % 4];
      sum += fmaf(cross[i / 4][i % 4], 1 / kLowScale, first[i / 4][i % 4]) + second[i / 4][i % 4];
    }
  }
}

__device__ __forceinline__ void ampere_product(const Panel& panel, const Schedule& schedule) {
  if (is_called_off(panel.gemm)) return;
  auto* stages = reinterpret_cast<AmpereStage*>(ptx::dynamic_shared_floats());
  const uint32_t patch = ptx::warp_number();
  ptx::wait_for_prior_grids();
  if (skips_first_tier(panel)) return;
  // A static variable would shift the stages off their lines, and cp.async would then fetch each sector twice.
  uint32_t& claimed = *reinterpret_cast<uint32_t*>(stages + 2);
#pragma unroll 1
  for (;;) {
    if (threadIdx.x == 0) claimed = claim_unit(panel);
    __syncthreads();
    const uint32_t index = __shfl_sync(~0U, claimed, 0);
    if (index >= schedule.units) return;
    const Unit unit = unit_at(schedule, panel.depth_slabs, index, 0);
    const uint8_t* a =
        panel.a.slabs + first_slab_of(panel.a, panel.depth_slabs, unit.matrix, unit.tile_row * kTileRows) * kSlabBytes;
    const uint8_t* b =
        panel.b.slabs +
        first_slab_of(panel.b, panel.depth_slabs, unit.matrix, unit.tile_column * kTileColumns) * kSlabBytes;
    const auto copy_step = [&](uint32_t step) {
      stages[step % 2].a[0].copy(a, step);
      stages[step % 2].a[1].copy(a + uint64_t{panel.depth_slabs} * kSlabBytes, step);
      stages[step % 2].b.copy(b, step);
      ptx::commit_copies();
    };

    copy_step(2 * unit.first_slab);
    prefetch_patch(panel, unit, patch);
    const auto columns =
        static_cast<int>(min(panel.gemm.n - PatchPlace(panel, unit, patch).column, int64_t{kTileColumns}));
    PatchSums sums = {};
#pragma unroll 1
    for (uint32_t step = 2 * unit.first_slab; step < 2 * unit.end_slab; ++step) {
      ptx::wait_for_copies<0>();
      __syncthreads();
      if (step + 1 < 2 * unit.end_slab) copy_step(step + 1);
      multiply_stage(sums, stages[step % 2], patch, columns);
    }
    const Unit finished = unit_at(schedule, panel.depth_slabs, ptx::afresh(index), 0);
    const Target tile = Target::of_tile(panel, finished);
    const uint32_t warp = ptx::warp_number();  // The main loop has no register to keep `patch` in.
    if (!completes_patch(sums, schedule, finished, tile, warp)) continue;
    guard_and_store(sums, PatchScales(panel, finished, warp), panel, schedule, finished, tile, warp);
  }
}

}  // namespace gemmdock::kernels::fp16x3
