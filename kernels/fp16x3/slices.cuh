// How the slices of a tile that was cut along k meet within the product's own launch.
//
// One slice owns each patch. It keeps its sums, and adds the others' once they are stored. If they take too long it
// stores its own as well, and whoever stores last adds them all. So no block depends on another's running, and since
// the order is the same either way, so are the bits.
#pragma once

#include <cstdint>

#include "kernels/common/epilogue.cuh"
#include "kernels/fp16x3/arguments.hpp"
#include "kernels/fp16x3/patch.cuh"
#include "kernels/fp16x3/schedule.cuh"
#include "kernels/ptx/global_counter.cuh"

namespace gemmdock::kernels::fp16x3 {

__device__ __forceinline__ float* own_partial_sums(const Schedule& schedule, const Unit& unit, uint32_t term,
                                                   uint32_t patch) {
  return partial_sums_of(schedule, term_slot(schedule, unit.first_slot, term), patch) +
         first_own_column() * kPatchRows + first_own_row();
}

__device__ __forceinline__ void store_slice(PatchSums& sums, float* first) {
#pragma unroll
  for (int i = 0; i < 32; ++i) {
    Epilogue::write(first + column_offset(i) * kPatchRows,
                    float4{sum_at(sums, 0, i), sum_at(sums, 1, i), sum_at(sums, 2, i), sum_at(sums, 3, i)});
  }
}

__device__ __forceinline__ void add_slice(PatchSums& sums, const float* first) {
#pragma unroll
  for (int i = 0; i < 32; ++i) {
    const float4 four = *reinterpret_cast<const float4*>(first + column_offset(i) * kPatchRows);
    sum_at(sums, 0, i) += four.x, sum_at(sums, 1, i) += four.y;
    sum_at(sums, 2, i) += four.z, sum_at(sums, 3, i) += four.w;
  }
}

__device__ __forceinline__ bool soon_reaches(const uint32_t* counter, uint32_t count) {
  constexpr int kMostLooks = 24;  // Some 10 us: what giving up would cost.
#pragma unroll 1
  for (int look = 0; look < kMostLooks; ++look) {
    if (!__any_sync(~0U, ptx::read_count(counter) != count)) return true;
  }
  return false;
}

// Returns whether `sums` are now those of the whole patch. If not, others will finish it.
__device__ __forceinline__ bool join_slices(PatchSums& sums, const Schedule& schedule, const Unit& unit,
                                            uint32_t patch) {
  const uint32_t owner = schedule.owner_of_patch >> 4 * patch & 0xF;
  const uint32_t terms = term_count(schedule, unit.first_slot);
  uint32_t* const stored = schedule.stored_slices + unit.first_slot * kPatchesPerTile + patch;
  uint32_t added = 1;
  if (schedule.joins_later != 0 || unit.term != owner || !soon_reaches(stored, terms - 1)) {
    store_slice(sums, own_partial_sums(schedule, unit, unit.term, patch));
    if (schedule.joins_later != 0) return false;
    __syncwarp();
    const uint32_t before = ptx::lane_number() == 0 ? ptx::exchange_count(stored) : 0;
    __syncwarp();
    if (__shfl_sync(~0U, before, 0) != terms - 1) return false;
    added = 0;
    clear(sums);
  }
#pragma unroll 1
  for (; added < terms; ++added) {
    const uint32_t term = owner + added;
    add_slice(sums, own_partial_sums(schedule, unit, term < terms ? term : term - terms, patch));
  }
  return true;
}

}  // namespace gemmdock::kernels::fp16x3
