// What a warp does with its finished patch: guard the range, undo the scaling, and store by the fastest way that fits.
#pragma once

#include <cstdint>

#include "kernels/common/epilogue.cuh"
#include "kernels/common/store_elements.cuh"
#include "kernels/fp16x3/arguments.hpp"
#include "kernels/fp16x3/patch.cuh"
#include "kernels/fp16x3/range_guard.cuh"
#include "kernels/fp16x3/row_store.cuh"
#include "kernels/fp16x3/schedule.cuh"
#include "kernels/fp16x3/slices.cuh"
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

// Where a patch goes, and the stores that fit there.
class PatchStore {
 public:
  __device__ __forceinline__ PatchStore(const Gemm& gemm, const PatchPlace& place, const PatchScales& scales,
                                        bool streams)
      : gemm_(gemm),
        place_(place),
        scales_(scales),
        epilogue_(gemm, place.batch),
        rows_(static_cast<int>(min(gemm.m - place.row, int64_t{kPatchRows}))),
        columns_(static_cast<int>(min(gemm.n - place.column, int64_t{kTileColumns}))),
        streams_(streams),
        needs_rows_(gemm.is_symmetric != 0 || !has_moderate_scales(scales, epilogue_.alpha())) {}

  // Whether C gets the product, at most a bias of rows, and a ReLU only where it is stored by vectors.
  [[nodiscard]] __device__ __forceinline__ bool is_plain() const {
    const Activation function = gemm_.c.activation;
    return !needs_rows_ && !epilogue_.reads_c() && !epilogue_.biases_columns() &&
           (function == Activation::kNone || (function != Activation::kGelu && has_groups()));
  }

  template <bool Adds>
  __device__ __forceinline__ void store_plainly(PatchSums& sums) const {
    const Finish finish(scales_, epilogue_, place_.row, rows_);
    if (ptx::placed_last(!has_groups())) {
      store_by_floats<Adds>(sums, finish, corner(), gemm_.c.column_stride, rows_, columns_, policy());
    } else {
      store_by_vectors<Adds>(sums, finish, gemm_.c.activation, corner(), gemm_.c.column_stride, rows_, columns_,
                             policy());
    }
  }

  // Only the store by rows can leave out what is `flagged`.
  __device__ __forceinline__ void store_otherwise(PatchSums& sums, FlaggedPatch* flagged) const {
    const bool is_fast = flagged == nullptr && !needs_rows_;
    // Where memory sets the pace, it serves loads and stores faster than additions.
    const bool adds = is_fast && epilogue_.only_adds() && (gemm_.k > kMostStreamingDepth || !has_vectors()) &&
                      can_be_added(sums, factors_of(scales_, epilogue_.alpha()), rows_, columns_);
    if (is_fast && is_plain()) {
      store_plainly<false>(sums);
    } else if (adds) {
      if (gemm_.k <= kMostStreamingDepth) prefetch_half(gemm_, place_, 1);
      store_plainly<true>(sums);
    } else if (!is_fast || !has_vectors()) {
      prefetch_half(gemm_, place_, 1);
      store_by_rows(sums, scales_, gemm_, place_, flagged);
    } else {
      update_by_vectors(sums, scales_, gemm_, epilogue_, place_, rows_, columns_, policy());
    }
  }

 private:
  [[nodiscard]] __device__ __forceinline__ bool has_vectors() const {
    return epilogue_.has_aligned_columns() && rows_ % 4 == 0;
  }
  [[nodiscard]] __device__ __forceinline__ bool has_groups() const {
    return has_vectors() && columns_ % kColumnGroup == 0;
  }
  [[nodiscard]] __device__ __forceinline__ float* corner() const {
    return epilogue_.address(place_.row, place_.column);
  }
  [[nodiscard]] __device__ __forceinline__ uint64_t policy() const { return ptx::eviction_policy(streams_); }

  const Gemm& gemm_;
  const PatchPlace& place_;
  const PatchScales& scales_;
  Epilogue epilogue_;
  int rows_, columns_;
  bool streams_, needs_rows_;
};

// A long sum would let C leave L2 again.
__device__ __forceinline__ void prefetch_patch(const Panel& panel, const Unit& unit, uint32_t patch) {
  constexpr uint32_t kMostSlabs = 16;
  if (unit.sliced || panel.depth_slabs > kMostSlabs) return;
  if (panel.gemm.c.beta == 1 && panel.gemm.k > kMostStreamingDepth) return;  // L2 will add.
  const PatchPlace place(panel, unit, patch);
  prefetch_half(panel.gemm, place, 0);
}

__device__ __forceinline__ void guard_and_store(PatchSums& sums, const PatchScales& scales, const Panel& panel,
                                                const Schedule& schedule, const Unit& unit, uint32_t patch) {
  const PatchPlace place(panel, unit, patch);
  const PatchStore store(panel.gemm, place, scales, schedule.streams_c != 0);
  if (ptx::placed_last(has_limits(scales) || !store.is_plain())) {
    const uint32_t refused = has_limits(scales) ? count_refused(sums, scales) : 0;
    const uint32_t lane = ptx::lane_number();
    if (refused > panel.most_refused && fits_second_tier(sums, scales)) {
      if (lane == 0) defer_patch(panel, unit, patch);
      return;
    }
    FlaggedPatch* flagged = nullptr;
    if (refused > 0) flagged = panel.flagged + __shfl_sync(~0U, lane == 0 ? flag_patch(panel, place) : 0, 0);
    store.store_otherwise(sums, flagged);
  } else {
    store.store_plainly<false>(sums);
  }
}

// Whether this warp stores the patch. If so, `sums` then cover all of k.
__device__ __forceinline__ bool completes_patch(PatchSums& sums, const Panel& panel, const Schedule& schedule,
                                                const Unit& unit, uint32_t patch) {
  return PatchPlace(panel, unit, patch).is_wanted(panel.gemm) &&
         (!unit.sliced || join_slices(sums, schedule, unit, patch));
}

}  // namespace gemmdock::kernels::fp16x3
