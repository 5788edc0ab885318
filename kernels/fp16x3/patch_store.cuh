// What a warp does with its finished patch: guard the range, undo the scaling, and store by the fastest way that fits.
#pragma once

#include <cstdint>

#include "kernels/common/epilogue.cuh"
#include "kernels/common/store_elements.cuh"
#include "kernels/fp16x3/arguments.hpp"
#include "kernels/fp16x3/patch.cuh"
#include "kernels/fp16x3/patch_guard.cuh"
#include "kernels/fp16x3/range_guard.cuh"
#include "kernels/fp16x3/row_store.cuh"
#include "kernels/fp16x3/schedule.cuh"
#include "kernels/fp16x3/slices.cuh"
#include "kernels/fp16x3/target.cuh"
#include "kernels/fp16x3/vector_store.cuh"

namespace gemmdock::kernels::fp16x3 {

// The loop is rolled to keep the code small. It takes the next columns at its end, so that only three quarters of the
// sums wait in registers.
__device__ __forceinline__ void store_by_rows(PatchSums& sums, PatchScales scales, const Gemm& gemm,
                                              const PatchPlace& place, FlaggedPatch* flagged) {
  float row[32];
  const auto take_columns = [&] {
#pragma unroll
    for (int i = 0; i < 32; ++i) row[i] = sum_at(sums, i / 8, i % 8);
    drop_columns(sums);
  };
  take_columns();
#pragma unroll 1
  for (int done = 0; done < kTileColumns; done += 32) {
#pragma unroll
    for (int i = 0; i < 8; ++i) {
      float four[4] = {row[i], row[8 + i], row[16 + i], row[24 + i]};
      transpose_across_lanes(four);
#pragma unroll
      for (int t = 0; t < 4; ++t) row[8 * t + i] = four[t];
    }
    store_rows(gemm, place.batch, place.row, place.column + done, row, scales.row, scales.columns[0],
               flagged == nullptr ? nullptr : flagged->rows_of_column + done);
    take_columns();
    scales.drop_columns();
  }
}

// Takes the fastest store that fits. Only that by rows can leave out what is `flagged`.
__device__ __forceinline__ void store_patch(PatchSums& sums, const PatchScales& scales, const Gemm& gemm,
                                            const PatchPlace& place, const Target& patch, FlaggedPatch* flagged,
                                            uint64_t policy) {
  const Epilogue epilogue(gemm, place.batch);
  const bool is_fast = flagged == nullptr && gemm.is_symmetric == 0 && is_moderate_alpha(epilogue.alpha()) &&
                       has_moderate_scales(scales);
  const bool has_vectors = epilogue.has_aligned_columns() && patch.rows % 4 == 0;
  // Where memory sets the pace, it serves loads and stores faster than additions.
  const bool adds = is_fast && epilogue.only_adds() && (gemm.k > kMostStreamingDepth || !has_vectors) &&
                    can_be_added(sums, factors_of(scales, patch.alpha), patch.rows, patch.columns);
  if (is_fast && patch.is_plain()) {
    store_plainly<false>(sums, scales, gemm.c, patch, policy);
  } else if (adds) {
    if (gemm.k <= kMostStreamingDepth) prefetch_half(gemm, place, 1);
    store_plainly<true>(sums, scales, gemm.c, patch, policy);
  } else if (!is_fast || !has_vectors) {
    prefetch_half(gemm, place, 1);
    store_by_rows(sums, scales, gemm, place, flagged);
  } else {
    update_by_vectors(sums, scales, gemm, epilogue, place, patch, policy);
  }
}

__device__ __forceinline__ void prefetch_patch(const Panel& panel, const Unit& unit, uint32_t patch) {
  if (panel.prefetches_c == 0 || unit.sliced) return;
  const PatchPlace place(panel, unit, patch);
  prefetch_half(panel.gemm, place, 0);
}

__device__ __forceinline__ void guard_and_store(PatchSums& sums, const PatchScales& scales, const Panel& panel,
                                                const Schedule& schedule, const Unit& unit, const Target& tile,
                                                uint32_t patch) {
  const uint64_t policy = ptx::eviction_policy(schedule.streams_c != 0);
  const uint32_t doubtful = doubtful_rows(sums, scales);
  if (ptx::placed_last(!tile.is_plain() || doubtful != 0 || !has_moderate_scales(scales))) {
    const PatchPlace place(panel, unit, patch);
    const RefusedSums refused(sums, scales, doubtful);
    const uint32_t count = refused.count();
    const uint32_t lane = ptx::lane_number();
    if (count > panel.most_refused && fits_second_tier(sums, scales)) {
      if (lane == 0) defer_patch(panel, unit, patch);
      return;
    }
    FlaggedPatch* flagged = nullptr;
    if (count > 0) flagged = panel.flagged + __shfl_sync(~0U, lane == 0 ? flag_patch(panel, place) : 0, 0);
    // With no old C to keep, a fast store may write the refused elements too: their repair overwrites them.
    if (count > 0 && tile.is_plain()) refused.write_to(*flagged), flagged = nullptr;
    store_patch(sums, scales, panel.gemm, place, tile.of_patch(patch), flagged, policy);
  } else {
    store_plainly<false>(sums, scales, panel.gemm.c, tile.of_patch(patch), policy);
  }
}

// Whether this warp stores the patch. If so, `sums` then cover all of k.
__device__ __forceinline__ bool completes_patch(PatchSums& sums, const Schedule& schedule, const Unit& unit,
                                                const Target& tile, uint32_t patch) {
  return tile.wants(patch) && (!unit.sliced || join_slices(sums, schedule, unit, patch));
}

}  // namespace gemmdock::kernels::fp16x3
