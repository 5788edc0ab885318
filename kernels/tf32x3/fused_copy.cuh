// The fused kernel's warpgroup that brings both tiles to shared memory.
//
// TMA takes each operand that it can. With cp.async a warp issues a copy only every 60 cycles or so, which sets the
// pace of the narrower tiles.
#pragma once

#include <cstdint>

#include "kernels/common/raw_tile.cuh"
#include "kernels/ptx/hints.cuh"
#include "kernels/ptx/hopper_barrier.cuh"
#include "kernels/ptx/hopper_tensor_copy.cuh"
#include "kernels/tf32x3/fused_arguments.hpp"
#include "kernels/tf32x3/fused_stage.cuh"
#include "kernels/tf32x3/fused_unit.cuh"

namespace gemmdock::kernels::tf32x3 {

// A box is a whole tile if its runs lie along k, and else a square of one.
template <int Lines>
class BoxCopier {
 public:
  __device__ __forceinline__ BoxCopier(const ptx::TensorMap* map, const Input& input, const FusedUnit& unit,
                                       int64_t line)
      : map_(map),
        depth_major_(input.depth_stride == 1),
        line_(static_cast<int>(line)),
        matrix_(input.batch_stride == 0 ? 0 : static_cast<int>(unit.batch)) {}

  __device__ __forceinline__ void copy(RawTile<Lines, RawLayout::kSwizzled>& tile, int depth, uint32_t barrier) const {
    const uint32_t target = ptx::shared_address(&tile);
    if (depth_major_) {
      ptx::copy_box(target, *map_, depth, line_, matrix_, barrier);
      return;
    }
#pragma unroll
    for (int i = 0; i < Lines / 32; ++i) {
      ptx::copy_box(target + i * kSquareFloats * 4, *map_, line_ + 32 * i, depth, matrix_, barrier);
    }
  }

 private:
  const ptx::TensorMap* map_;
  bool depth_major_;
  int line_, matrix_;
};

// For one warp, where both operands are mapped.
template <bool Packed, int Wide, int Narrow, int Stages>
__device__ __forceinline__ void copy_boxes(const FusedProblem& problem, TensorMaps maps, const FusedUnit& unit,
                                           FusedStage<Wide, Narrow>* stages, StageRings<Stages>& rings) {
  const BoxCopier<Wide> wide(maps.wide, wide_side(problem).input, unit, unit.wide_line);
  const BoxCopier<Narrow> narrow(maps.narrow, Packed ? problem.packed.lines : narrow_side(problem).input, unit,
                                 unit.narrow_line);
#pragma unroll 1
  for (auto depth = static_cast<int>(unit.depth); depth < unit.end_depth; depth += kFusedDepth, rings.advance()) {
    rings.copied.wait_until_emptied();
    FusedStage<Wide, Narrow>& stage = stages[rings.copied.slot()];
    if (ptx::is_elected()) {
      ptx::arrive_expecting(rings.copied.filled(), sizeof(stage.narrow.raw) + sizeof(stage.wide.swizzled));
      narrow.copy(stage.narrow.raw, depth, rings.copied.filled());
      wide.copy(stage.wide.swizzled, depth, rings.copied.filled());
    }
    __syncwarp();
  }
}

template <int Wide, int Narrow, int Stages>
__device__ __forceinline__ void copy_unit(const FusedProblem& problem, TensorMaps maps, const FusedUnit& unit,
                                          FusedStage<Wide, Narrow>* stages, StageRings<Stages>& rings) {
  Window wide = window_on(wide_side(problem), unit, unit.wide_line, Wide);
  Window narrow = window_on(narrow_side(problem), unit, unit.narrow_line, Narrow);
#pragma unroll 1
  for (; wide.depth_left > 0; wide.advance(), narrow.advance(), rings.advance()) {
    rings.copied.wait_until_emptied();
    FusedStage<Wide, Narrow>& stage = stages[rings.copied.slot()];
    const uint32_t thread = ptx::afresh(threadIdx.x) % kCopyThreads;  // What every layout makes of it would spill.
    const auto copy_by_tma = [&]<int Lines>(RawTile<Lines, RawLayout::kSwizzled>& tile, const ptx::TensorMap* map,
                                            const Side& side, int64_t line) {
      if (ptx::warp_number() % 4 != 0 || !ptx::is_elected()) return;
      ptx::expect_bytes(rings.copied.filled(), sizeof(tile));
      BoxCopier<Lines>(map, side.input, unit, line)
          .copy(tile, static_cast<int>(unit.end_depth) - wide.depth_left, rings.copied.filled());
    };
    if (problem.narrow_is_mapped != 0) {
      copy_by_tma(stage.narrow.raw, maps.narrow, narrow_side(problem), unit.narrow_line);
    } else {
      stage.narrow.raw.copy(narrow, thread);
    }
    if (problem.wide_is_mapped != 0) {
      copy_by_tma(stage.wide.swizzled, maps.wide, wide_side(problem), unit.wide_line);
    } else if (wide.has_vectors) {
      stage.wide.swizzled.template copy<true>(wide, thread);
    } else {
      stage.wide.shifted.copy(wide, thread);
    }
    ptx::arrive_after_copies(rings.copied.filled());
  }
}

}  // namespace gemmdock::kernels::tf32x3
