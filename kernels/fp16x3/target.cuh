// Where a tile lies in C, and what its fast stores need to know of the epilogue. Working that out is a long chain of
// instructions, which on Hopper the feeding warp runs while the tensor cores are busy.
#pragma once

#include <cstdint>

#include "kernels/common/epilogue.cuh"
#include "kernels/fp16x3/arguments.hpp"
#include "kernels/fp16x3/schedule.cuh"
#include "kernels/ptx/hints.cuh"

namespace gemmdock::kernels::fp16x3 {

constexpr int kColumnGroup = 4;

__device__ __forceinline__ bool is_within(float value, float most) {
  return fabsf(value) <= most && fabsf(value) >= 1 / most;
}

// See has_moderate_scales().
__device__ __forceinline__ bool is_moderate_alpha(float alpha) { return is_within(alpha, 0x1p20F); }

struct Target {
  // Its columns are aligned, and they and its rows come in fours.
  static constexpr uint32_t kHasGroups = 1 << kPatchesPerTile;
  // C gets the product, at most a bias of rows, and a ReLU only where it has groups.
  static constexpr uint32_t kIsPlain = 2 << kPatchesPerTile;

  float* corner;
  const float* row_biases;  // May be null.
  float alpha;
  int rows, columns;  // Inside C.
  uint32_t flags;     // Those above, and a bit for each patch that is wanted.

  // For a whole warp.
  __device__ __forceinline__ static Target of_tile(const Panel& panel, const Unit& unit) {
    const Gemm& gemm = panel.gemm;
    const PatchPlace place(panel, unit, 0);
    const Epilogue epilogue(gemm, place.batch);
    const auto rows = static_cast<int>(min(gemm.m - place.row, int64_t{kTileRows}));
    const auto columns = static_cast<int>(min(gemm.n - place.column, int64_t{kTileColumns}));
    const bool has_groups = epilogue.has_aligned_columns() && rows % 4 == 0 && columns % kColumnGroup == 0;
    const Activation function = gemm.c.activation;
    const bool is_plain = gemm.is_symmetric == 0 && is_moderate_alpha(epilogue.alpha()) && !epilogue.reads_c() &&
                          !epilogue.biases_columns() &&
                          (function == Activation::kNone || (function != Activation::kGelu && has_groups));
    const uint32_t lane = ptx::lane_number();
    const uint32_t wanted = __ballot_sync(~0U, lane < kPatchesPerTile && PatchPlace(panel, unit, lane).is_wanted(gemm));
    return {epilogue.address(place.row, place.column),
            epilogue.row_biases(place.row),
            epilogue.alpha(),
            rows,
            columns,
            wanted | (has_groups ? kHasGroups : 0) | (is_plain ? kIsPlain : 0)};
  }

  [[nodiscard]] __device__ __forceinline__ bool wants(uint32_t patch) const { return (flags >> patch & 1) != 0; }
  [[nodiscard]] __device__ __forceinline__ bool has_groups() const { return (flags & kHasGroups) != 0; }
  [[nodiscard]] __device__ __forceinline__ bool is_plain() const { return (flags & kIsPlain) != 0; }

  // With no bias this is -0, the one term that changes no sum.
  [[nodiscard]] __device__ __forceinline__ float row_bias(int row) const {
    return row_biases != nullptr && row < rows ? in_global_memory(row_biases)[row] : -0.0F;
  }

  [[nodiscard]] __device__ __forceinline__ Target of_patch(uint32_t patch) const {
    const auto row = static_cast<int>(patch * kPatchRows);
    return {corner + row, row_biases != nullptr ? row_biases + row : nullptr,
            alpha,        min(rows - row, kPatchRows),
            columns,      flags};
  }
};

}  // namespace gemmdock::kernels::fp16x3
