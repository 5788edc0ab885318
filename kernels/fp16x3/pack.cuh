// The pre-pass: finds each line's range, scales it into FP16's, and writes its two parts as slabs.
//
// A warp holds 16 lines x 64 values of k in registers, whatever the operand's layout. Enough warps share a strip of 16
// lines to hold all of k at once, so an operand is read only once. For twice that depth, each parks as much again in
// shared memory. Past that, the rest is read twice.
#pragma once

#include <cuda_fp16.h>

#include <cstdint>

#include "kernels/common/matrix.cuh"
#include "kernels/fp16x3/arguments.hpp"
#include "kernels/fp16x3/line_range.cuh"
#include "kernels/fp16x3/slab_layout.cuh"
#include "kernels/ptx/dependent_launch.cuh"
#include "kernels/ptx/halves.cuh"
#include "kernels/ptx/hints.cuh"
#include "kernels/ptx/hopper_cluster.cuh"
#include "kernels/ptx/shared_memory.cuh"

namespace gemmdock::kernels::fp16x3 {

// A thread's share: 4 consecutive lines x 8 consecutive values of k.
using Share = float[4][8];

// Which share of the warp's a lane holds. Neighbouring lanes hold neighbours in memory.
template <bool DepthMajor>
struct SharePlace {
  static constexpr uint32_t kLanesAlongK = DepthMajor ? 1 : 4;  // Between two that hold the same lines.

  __device__ __forceinline__ static uint32_t line() { return (DepthMajor ? threadIdx.x / 8 : threadIdx.x) % 4 * 4; }
  __device__ __forceinline__ static uint32_t vector() { return threadIdx.x / kLanesAlongK % 8; }  // Of a slab's depth.
};

struct ShareSource {
  const float* first;  // The share's first line, at k = 0.
  int64_t leading;     // The stride that is not 1.
  int lines;           // How many of the four exist.
  bool depth_major, aligned;
};

// Reads Runs runs of Length consecutive floats, with zeros past `runs` and `length`, and hands each to `put`.
template <int Runs, int Length, class Put>
__device__ __forceinline__ void load_runs(const float* run, const ShareSource& source, int runs, int length, Put put) {
  const int64_t leading = ptx::afresh(source.leading);
  if (source.aligned && runs >= Runs && length >= Length) {
#pragma unroll
    for (int i = 0; i < Runs; ++i, run += leading) {
#pragma unroll
      for (int j = 0; j < Length; j += 4) {
        const float4 four = ptx::load_with_line(reinterpret_cast<const float4*>(run + j));
        put(i, j, four.x), put(i, j + 1, four.y), put(i, j + 2, four.z), put(i, j + 3, four.w);
      }
    }
    return;
  }
#pragma unroll
  for (int i = 0; i < Runs; ++i, run += leading) {
#pragma unroll
    for (int j = 0; j < Length; ++j) put(i, j, i < runs && j < length ? ptx::load_with_line(run + j) : 0.0F);
  }
}

__device__ __forceinline__ void load_share(Share& share, const ShareSource& source, int depth, int k) {
  const int depths = k - depth;
  if (source.depth_major) {
    load_runs<4, 8>(source.first + depth, source, source.lines, depths,
                    [&](int line, int p, float value) { share[line][p] = value; });
  } else {
    load_runs<8, 4>(source.first + depth * source.leading, source, depths, source.lines,
                    [&](int p, int line, float value) { share[line][p] = value; });
  }
}

// Only its own thread touches a parked share, so it needs no barrier.
__device__ __forceinline__ float4& parked_four(int index) {
  return reinterpret_cast<float4*>(ptx::dynamic_shared_floats())[index * 32 * kMaxPackWarps + threadIdx.x];
}

// The four values that one load brought, which lie in neighbouring registers.
template <bool DepthMajor>
__device__ __forceinline__ float& in_four(Share& share, int index, int part) {
  return DepthMajor ? share[index / 2][index % 2 * 4 + part] : share[part][index];
}

template <bool DepthMajor>
__device__ __forceinline__ void park(Share& share) {
#pragma unroll
  for (int i = 0; i < 8; ++i) {
    const auto value = [&](int part) { return in_four<DepthMajor>(share, i, part); };
    parked_four(i) = {value(0), value(1), value(2), value(3)};
  }
}

template <bool DepthMajor>
__device__ __forceinline__ void unpark(Share& share) {
#pragma unroll
  for (int i = 0; i < 8; ++i) {
    const auto value = [&](int part) -> float& { return in_four<DepthMajor>(share, i, part); };
    const float4 four = parked_four(i);
    value(0) = four.x, value(1) = four.y, value(2) = four.z, value(3) = four.w;
  }
}

// A bit for each of the strip's lines.
__device__ __forceinline__ uint32_t lines_with_both_signs(const Share& share, uint32_t first_line) {
  uint32_t signs = 0;
#pragma unroll
  for (int i = 0; i < 32; ++i) {
    const float value = share[i / 8][i % 8];
    signs |= (value > 0 ? 1U : 0U) << i / 8 | (value < 0 ? 0x10000U : 0U) << i / 8;
  }
  signs = __reduce_or_sync(~0U, signs << first_line);
  return signs & signs >> 16;
}

// Returns the bits of SlabContents.
//
// Of a line that is not finite only the signs matter. Its Inf goes into the low part, which meets only the other line's
// high parts. Those have the signs and the zeros of their values, so the tensor cores give what FP32 would.
__device__ __forceinline__ uint32_t store_split(uint8_t* high_part, float (&values)[8], float scale) {
  if (scale != 0) {
#pragma unroll
    // NOLINTNEXTLINE(modernize-loop-convert): nvcc may not unroll a range loop.
    for (int i = 0; i < 8; ++i) values[i] *= scale;
  } else {
#pragma unroll
    // NOLINTNEXTLINE(modernize-loop-convert): as above.
    for (int i = 0; i < 8; ++i) values[i] = values[i] != 0 && isfinite(values[i]) ? copysignf(1, values[i]) : values[i];
  }
  alignas(16) __half2 high[4];
  alignas(16) __half2 low[4];
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    high[i] = ptx::to_finite_halves(values[2 * i], values[2 * i + 1]);
    const float2 kept = __half22float2(high[i]);
    low[i] = __floats2half2_rn((values[2 * i] - kept.x) * kLowScale, (values[2 * i + 1] - kept.y) * kLowScale);
  }
  const auto store = [](uint8_t* target, const __half2* halves) {
    const uint4 bits = *reinterpret_cast<const uint4*>(halves);
    *reinterpret_cast<uint4*>(target) = bits;
    return ((bits.x | bits.y | bits.z | bits.w) & 0x7FFF7FFF) != 0;
  };
  return (store(high_part, high) ? SlabContents::kNonzero : 0) |
         (store(high_part + kLowOffset, low) ? SlabContents::kNonzero | SlabContents::kLowPart : 0) |
         (scale == 0 ? SlabContents::kNotFinite : 0);
}

__device__ __forceinline__ void clear_progress(const Panel& panel) {
  if (blockIdx.x == 0 && threadIdx.x == 0) *panel.progress = {};
  const uint32_t tiles =
      panel.matrices * (panel.a.padded_lines / kSecondTierLines) * (panel.b.padded_lines / kSecondTierLines);
#pragma unroll 1
  for (uint64_t i = uint64_t{blockIdx.x} * blockDim.x + threadIdx.x; i < tiles; i += uint64_t{gridDim.x} * blockDim.x) {
    panel.deferred_patches[i] = 0;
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
  if (geometry.cluster_blocks > 1) {
    __shared__ LineRange of_block[kMaxPackWarps][kStripLines];
    if (warp == first_warp && lane < 16) of_block[warp][lane] = range;
    ptx::cluster_arrive();
    ptx::cluster_wait();
#pragma unroll 4
    for (uint32_t rank = lane / 16; rank < geometry.cluster_blocks; rank += 2) {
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
  const uint32_t lane = threadIdx.x % 32;
  const uint32_t warp = __shfl_sync(~0U, threadIdx.x / 32, 0);  // Lets what follows from it use uniform registers.

  // Find this warp's strip.
  const uint32_t block = blockIdx.x - (is_a ? 0 : geometry.a_blocks);
  const uint32_t strip = (block / geometry.cluster_blocks * (blockDim.x / 32) + warp) >> geometry.depth_warp_bits;
  const uint32_t depth_warps = 1U << geometry.depth_warp_bits;
  const PackedOperand& packed = is_a ? panel.a : panel.b;
  const Input& input = is_a ? panel.gemm.a : panel.gemm.b;
  const uint32_t matrix = strip / (packed.padded_lines / kStripLines);
  const bool exists = matrix < packed.matrices;
  const int64_t line = packed.first_line + (strip * kStripLines - matrix * packed.padded_lines + Place::line());
  const uint32_t first_slab = block % geometry.cluster_blocks * depth_warps + (warp & (depth_warps - 1));
  const uint32_t slab_step = geometry.cluster_blocks * depth_warps;
  const uint32_t end_slab = exists ? panel.depth_slabs : 0;

  ptx::wait_for_prior_grids();
  const float* first = matrix_of(input, panel.first_batch + (exists ? matrix : 0)) + line * input.line_stride +
                       panel.first_depth * input.depth_stride;
  const int64_t leading = DepthMajor ? input.line_stride : input.depth_stride;
  const auto lines = static_cast<int>(min((is_a ? panel.gemm.m : panel.gemm.n) - line, int64_t{4}));
  const ShareSource source{first, leading, lines, DepthMajor, is_aligned<4>(first) && leading % 4 == 0};
  const auto k = static_cast<int>(panel.gemm.k - panel.first_depth);
  const auto depth_of = [&](uint32_t slab) { return static_cast<int>(slab * kSlabDepth + Place::vector() * 8); };

  // Measure.
  uint32_t mixed = 0;
  Share share;
  LineRange ranges[4] = {LineRange::empty(), LineRange::empty(), LineRange::empty(), LineRange::empty()};
  uint32_t slab = first_slab;
#pragma unroll 1
  while (slab < end_slab) {
    load_share(share, source, depth_of(slab), k);
    if (slab == 0) mixed = lines_with_both_signs(share, Place::line());
#pragma unroll
    for (int i = 0; i < 4; ++i) {
#pragma unroll
      for (int p = 0; p < 8; ++p) ranges[i].add(share[i][p]);
    }
    if (!OnePass && slab == first_slab) park<DepthMajor>(share);
    slab += slab_step;
    if (OnePass) break;
  }
  const LineRange range = merge_strip<Place>(ranges, geometry);
  if (exists && first_slab == 0 && lane < kStripLines) {
    packed.scales[strip * kStripLines + lane] = range.line_scale(geometry.limit, (mixed >> lane & 1) != 0);
  }
  float scales[4];
#pragma unroll
  for (int i = 0; i < 4; ++i) scales[i] = __shfl_sync(~0U, range.scale(), Place::line() + i);

    // Split, backwards: the last share is still in registers, and those before it are the likeliest to be in L2.
#pragma unroll 1
  while (slab != first_slab) {
    slab -= slab_step;
    const uint32_t own_line = ptx::afresh(strip) * kStripLines + Place::line();
    const uint64_t index = uint64_t{own_line / kSlabLines} * panel.depth_slabs + slab;
    uint32_t contents = 0;
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      contents |= store_split(packed.slabs + index * kSlabBytes + offset_in_slab(own_line / 4 * 4 + i, Place::vector()),
                              share[i], scales[i]);
    }
    contents = __reduce_or_sync(~0U, contents);
    if (ptx::lane_number() == 0)
      packed.contents[index].strips[own_line % kSlabLines / kStripLines] = static_cast<uint8_t>(contents);
    if (OnePass || slab == first_slab) break;
    if (slab - slab_step == first_slab) {
      unpark<DepthMajor>(share);
    } else {
      load_share(share, source, depth_of(slab - slab_step), k);
    }
  }
#if __CUDA_ARCH__ >= 900
  if (geometry.cluster_blocks > 1) ptx::cluster_wait();
#endif
}

template <bool OnePass>
__device__ __forceinline__ void pack(const Panel& panel, const PackGeometry& geometry) {
  if (is_called_off(panel.gemm)) return;
  const bool is_a = blockIdx.x < geometry.a_blocks;
  if ((is_a ? panel.gemm.a : panel.gemm.b).depth_stride == 1) {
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
extern "C" __global__ __launch_bounds__(32 * kMaxPackWarps,
                                        kFullPackBlocks) void split_pack(const __grid_constant__ Panel panel,
                                                                         const PackGeometry geometry) {
  pack<true>(panel, geometry);
}

extern "C" __global__ __launch_bounds__(32 * kMaxPackWarps,
                                        kFullPackBlocks) void split_pack_deep(const __grid_constant__ Panel panel,
                                                                              const PackGeometry geometry) {
  pack<false>(panel, geometry);
}
// NOLINTEND(misc-definitions-in-headers)

}  // namespace gemmdock::kernels::fp16x3
