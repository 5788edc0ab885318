// The pre-pass: finds each line's range, scales it into FP16's, and writes its two parts as slabs.
//
// A warp holds 16 lines x 64 values of k in registers, whatever the operand's layout. Enough warps share a strip of 16
// lines to hold all of k at once, so an operand is read only once. For twice that depth, each parks as much again in
// shared memory. Past that, the rest is read twice.
#pragma once

#include <cstdint>

#include "kernels/common/matrix.cuh"
#include "kernels/common/tile_grid.cuh"
#include "kernels/fp16x3/arguments.hpp"
#include "kernels/fp16x3/light_slabs.cuh"
#include "kernels/fp16x3/line_range.cuh"
#include "kernels/fp16x3/share.cuh"
#include "kernels/ptx/dependent_launch.cuh"
#include "kernels/ptx/hints.cuh"
#include "kernels/ptx/hopper_cluster.cuh"
#include "kernels/ptx/shared_memory.cuh"

namespace gemmdock::kernels::fp16x3 {

// Which share of the warp's a lane holds. Neighbouring lanes hold neighbours in memory.
template <bool DepthMajor>
struct SharePlace {
  static constexpr uint32_t kLanesAlongK = DepthMajor ? 1 : 4;  // Between two that hold the same lines.

  __device__ __forceinline__ static uint32_t line() { return (DepthMajor ? threadIdx.x / 8 : threadIdx.x) % 4 * 4; }
  __device__ __forceinline__ static uint32_t vector() { return threadIdx.x / kLanesAlongK % 8; }  // Of a slab's depth.
};

// Only its own thread touches a parked share, so it needs no barrier.
__device__ __forceinline__ float4& parked_four(int index) {
  return reinterpret_cast<float4*>(ptx::dynamic_shared_floats())[index * 32 * kMaxPackWarps + threadIdx.x];
}

// The four values that one load brought, which lie in neighbouring registers.
template <bool DepthMajor>
__device__ __forceinline__ float& in_four(Share<4>& share, int index, int part) {
  return DepthMajor ? share[index / 2][index % 2 * 4 + part] : share[part][index];
}

template <bool DepthMajor>
__device__ __forceinline__ void park(Share<4>& share) {
#pragma unroll
  for (int i = 0; i < 8; ++i) {
    const auto value = [&](int part) { return in_four<DepthMajor>(share, i, part); };
    parked_four(i) = {value(0), value(1), value(2), value(3)};
  }
}

template <bool DepthMajor>
__device__ __forceinline__ void unpark(Share<4>& share) {
#pragma unroll
  for (int i = 0; i < 8; ++i) {
    const auto value = [&](int part) -> float& { return in_four<DepthMajor>(share, i, part); };
    const float4 four = parked_four(i);
    value(0) = four.x, value(1) = four.y, value(2) = four.z, value(3) = four.w;
  }
}

__device__ __forceinline__ void clear_progress(const Panel& panel) {
  auto* const words = reinterpret_cast<uint32_t*>(panel.progress);
#pragma unroll 1
  for (uint64_t i = uint64_t{blockIdx.x} * blockDim.x + threadIdx.x; i < panel.progress_words;
       i += uint64_t{gridDim.x} * blockDim.x) {
    words[i] = 0;
  }
}

// Merges the ranges of all who share the strip. Lane l gets that of line l % 16.
template <class Place>
__device__ __forceinline__ LineRange merge_strip(LineRange (&ranges)[4], const PackGeometry& geometry) {
  __shared__ LineRange of_warp[kMaxPackWarps][kStripLines];
  const uint32_t lane = threadIdx.x % 32;
  const uint32_t warp = threadIdx.x / 32;
#pragma unroll
  for (int line = 0; line < 4; ++line) {
#pragma unroll
    for (int distance = 1; distance < 8; distance *= 2) ranges[line].merge_with_lane(distance * Place::kLanesAlongK);
    if (Place::vector() == 0) of_warp[warp][Place::line() + line] = ranges[line];
  }
  __syncthreads();

  const uint32_t depth_warps = 1U << geometry.depth_warp_bits;
  const uint32_t first_warp = warp & ~(depth_warps - 1);
  LineRange range = LineRange::empty();
  for (uint32_t i = lane / 16; i < depth_warps; i += 2) range.merge(of_warp[first_warp + i][lane % 16]);
  range.merge_with_lane(16);

#if __CUDA_ARCH__ >= 900
  if (geometry.cluster_blocks.value > 1) {
    __shared__ LineRange of_block[kMaxPackWarps][kStripLines];
    if (warp == first_warp && lane < 16) of_block[warp][lane] = range;
    ptx::cluster_arrive();
    ptx::cluster_wait();
#pragma unroll 4
    for (uint32_t rank = lane / 16; rank < geometry.cluster_blocks.value; rank += 2) {
      const auto* local = reinterpret_cast<const float*>(&of_block[first_warp][lane % 16]);
      range.merge(*reinterpret_cast<const LineRange*>(ptx::in_cluster_block(local, static_cast<int>(rank))));
    }
    range.merge_with_lane(16);
    ptx::cluster_leave();  // The kernel waits at its end: a block must outlive the reads of its shared memory.
  }
#endif
  return range;
}

// With OnePass, no warp has more than one share.
template <bool OnePass, bool DepthMajor>
__device__ __forceinline__ void pack_strip(const Panel& panel, const PackGeometry& geometry, bool is_a) {
  using Place = SharePlace<DepthMajor>;
  const uint32_t warp = ptx::warp_number();

  // Find this warp's strip.
  uint32_t rank = blockIdx.x - (is_a ? 0 : geometry.a.blocks);
  const uint32_t cluster = divide(rank, geometry.cluster_blocks);
  const uint32_t strip = (cluster * (blockDim.x / 32) + warp) >> geometry.depth_warp_bits;
  const uint32_t depth_warps = 1U << geometry.depth_warp_bits;
  const PackedOperand& packed = is_a ? panel.a : panel.b;
  const bool exists = strip * kStripLines < packed.padded_lines * packed.matrices;
  const uint32_t first_slab = rank * depth_warps + (warp & (depth_warps - 1));
  const uint32_t slab_step = geometry.cluster_blocks.value * depth_warps;
  const uint32_t end_slab = exists ? panel.depth_slabs : 0;

  const auto load = [&](Share<4>& share, uint32_t slab) {
    uint32_t own_strip = ptx::afresh(strip);
    const uint32_t matrix = divide(own_strip, (is_a ? geometry.a : geometry.b).matrix_strips);
    ShareSource<4, DepthMajor>(panel, is_a, matrix, own_strip * kStripLines + Place::line())
        .load(share, static_cast<int>(slab * kSlabDepth + Place::vector() * 8));
  };
  ptx::wait_for_prior_grids();

  // Measure.
  Share<4> share;
  LineRange ranges[4] = {LineRange::empty(), LineRange::empty(), LineRange::empty(), LineRange::empty()};
  uint32_t slab = first_slab;
#pragma unroll 1
  while (slab < end_slab) {
    load(share, slab);
    measure(share, ranges);
    if (!OnePass && slab == first_slab) park<DepthMajor>(share);
    slab += slab_step;
    if (OnePass) break;
  }
  const LineRange range = merge_strip<Place>(ranges, geometry);
  if (exists && first_slab == 0) store_scales(panel, packed, strip, range);
  const uint32_t zero_lines = signs_of_zero_lines(range);
  float scales[4];
#pragma unroll
  for (int i = 0; i < 4; ++i) scales[i] = __shfl_sync(~0U, range.scale(), Place::line() + i);

    // Split, backwards: the last share is still in registers, and those before it are the likeliest to be in L2.
#pragma unroll 1
  while (slab != first_slab) {
    slab -= slab_step;
    const uint32_t own_line = ptx::afresh(strip) * kStripLines + Place::line();
    const uint64_t index = uint64_t{own_line / kSlabLines} * panel.depth_slabs + slab;
    const uint32_t signs = slab == 0 ? contents_by_signs(zero_lines | signs_of(share, Place::line())) : 0;
    store_contents(packed.contents[index], own_line,
                   signs | store_share(share, scales, packed.slabs + index * kSlabBytes, own_line, Place::vector()));
    if (OnePass || slab == first_slab) break;
    if (slab - slab_step == first_slab) {
      unpark<DepthMajor>(share);
    } else {
      load(share, slab - slab_step);
    }
  }
#if __CUDA_ARCH__ >= 900
  if (geometry.cluster_blocks.value > 1) ptx::cluster_wait();
#endif
}

template <bool OnePass>
__device__ __forceinline__ void pack(const Panel& panel, const PackGeometry& geometry) {
  if (is_called_off(panel.gemm)) return;
  const uint32_t early_blocks = geometry.a.blocks + geometry.b.blocks;
  const bool is_a = blockIdx.x < geometry.a.blocks;
  if (ptx::placed_last(blockIdx.x >= early_blocks)) {
    ptx::wait_for_prior_grids();
    pack_late_strips_if_light(panel, blockIdx.x - early_blocks, gridDim.x - early_blocks);
  } else if ((is_a ? panel.gemm.a : panel.gemm.b).depth_stride == 1) {
    pack_strip<OnePass, true>(panel, geometry, is_a);
  } else {
    pack_strip<OnePass, false>(panel, geometry, is_a);
  }
  clear_progress(panel);
}

// Two full blocks on a multiprocessor leave 64 registers a thread, which older targets exceed.
#if __CUDA_ARCH__ >= 900
constexpr int kFullPackBlocks = 2;
#else
constexpr int kFullPackBlocks = 1;
#endif

// NOLINTBEGIN(misc-definitions-in-headers): each plugin is one unit, and needs these kernels among its own.
extern "C" __global__ __launch_bounds__(32 * kMaxPackWarps, kFullPackBlocks) void split_pack(
    const __grid_constant__ Panel panel, const __grid_constant__ PackGeometry geometry) {
  pack<true>(panel, geometry);
}

extern "C" __global__ __launch_bounds__(32 * kMaxPackWarps, kFullPackBlocks) void split_pack_deep(
    const __grid_constant__ Panel panel, const __grid_constant__ PackGeometry geometry) {
  pack<false>(panel, geometry);
}
// NOLINTEND(misc-definitions-in-headers)

}  // namespace gemmdock::kernels::fp16x3
