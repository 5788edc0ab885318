// Packs the lines that the first wave of tiles does not need. A warp has few registers for this, so a strip is read
// twice, half a slab at a time.
#pragma once

#include <cstdint>

#include "kernels/fp16x3/arguments.hpp"
#include "kernels/fp16x3/line_range.cuh"
#include "kernels/fp16x3/share.cuh"
#include "kernels/fp16x3/slab_layout.cuh"
#include "kernels/ptx/hints.cuh"

namespace gemmdock::kernels::fp16x3 {

using StripRanges = LineRange[kStripLines];

__device__ __forceinline__ uint32_t late_strips(const Panel& panel) {
  return (panel.a.late_lines + panel.b.late_lines) / kStripLines;
}

// They count in the order in which tiles need them: B's along the first band, and then A's.
struct LateStrip {
  bool is_a;
  uint32_t number;  // In its operand.

  __device__ __forceinline__ LateStrip(const Panel& panel, uint32_t index)
      : is_a(index >= panel.b.late_lines / kStripLines),
        number(index - (is_a ? late_strips(panel) : panel.b.late_lines / kStripLines) +
               (is_a ? panel.a : panel.b).padded_lines / kStripLines) {}
};

// `ranges_of_warp` is shared memory, and sync() a barrier for the `warps` that take part.
template <bool DepthMajor, class Sync>
__device__ __forceinline__ void pack_in_two_passes(const Panel& panel, bool is_a, uint32_t strip, uint32_t warp,
                                                   uint32_t warps, StripRanges* ranges_of_warp, Sync sync) {
  constexpr uint32_t kLanesAlongK = DepthMajor ? 1 : 8;  // Between two that hold the same lines.
  const auto line = [] { return ptx::lane_number() / (DepthMajor ? 4 : 1) % 8 * 2; };
  const auto vector = [](uint32_t half) { return half * 4 + ptx::lane_number() / kLanesAlongK % 4; };
  const auto after = [&](uint32_t half) { return half + (half % 2 == 0 ? 1 : 2 * warps - 1); };
  const PackedOperand& packed = is_a ? panel.a : panel.b;
  const ShareSource<2, DepthMajor> source(panel, is_a, 0, strip * kStripLines + line());

  // Measure.
  Share<2> share;
  LineRange ranges[2] = {LineRange::empty(), LineRange::empty()};
#pragma unroll 1
  for (uint32_t half = 2 * warp; half < 2 * panel.depth_slabs; half = after(half)) {
    source.load(share, static_cast<int>(8 * vector(half)));
    measure(share, ranges);
  }
#pragma unroll
  for (uint32_t i = 0; i < 2; ++i) {
    ranges[i].merge_with_lane(kLanesAlongK), ranges[i].merge_with_lane(2 * kLanesAlongK);
    if (vector(0) == 0) ranges_of_warp[warp][line() + i] = ranges[i];
  }
  sync();
  LineRange range = LineRange::empty();
  for (uint32_t i = 0; i < warps; ++i) range.merge(ranges_of_warp[i][ptx::lane_number() % kStripLines]);
  if (warp == 0) store_scales(panel, packed, strip, range);
  const float scales[2] = {__shfl_sync(~0U, range.scale(), line()), __shfl_sync(~0U, range.scale(), line() + 1)};

  // Split.
  uint32_t contents = 0;
  uint32_t signs = signs_of_zero_lines(range);
#pragma unroll 1
  for (uint32_t half = 2 * warp; half < 2 * panel.depth_slabs; half = after(half)) {
    source.load(share, static_cast<int>(8 * vector(half)));
    if (half < 2) signs |= signs_of(share, line());
    const uint64_t index = first_slab_of(packed, panel.depth_slabs, 0, strip * kStripLines) + half / 2;
    contents |=
        store_share(share, scales, packed.slabs + index * kSlabBytes, strip * kStripLines + line(), vector(half % 2));
    if (half % 2 == 0) continue;
    store_contents(packed.contents[index], strip * kStripLines, contents | (half == 1 ? contents_by_signs(signs) : 0));
    contents = 0;
    __syncwarp();
  }
}

template <class Sync>
__device__ __forceinline__ void pack_late_strip(const Panel& panel, LateStrip strip, uint32_t warp, uint32_t warps,
                                                StripRanges* ranges_of_warp, Sync sync) {
  if ((strip.is_a ? panel.gemm.a : panel.gemm.b).depth_stride == 1) {
    pack_in_two_passes<true>(panel, strip.is_a, strip.number, warp, warps, ranges_of_warp, sync);
  } else {
    pack_in_two_passes<false>(panel, strip.is_a, strip.number, warp, warps, ranges_of_warp, sync);
  }
  sync();
}

}  // namespace gemmdock::kernels::fp16x3
