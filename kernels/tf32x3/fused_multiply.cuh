// The fused kernel's multiplying warpgroups.
#pragma once

#include <cstdint>

#include "kernels/ptx/hopper_cluster.cuh"
#include "kernels/ptx/hopper_descriptor.cuh"
#include "kernels/ptx/hopper_wgmma.cuh"
#include "kernels/ptx/named_barrier.cuh"
#include "kernels/tf32x3/exact_step.cuh"
#include "kernels/tf32x3/fused_stage.cuh"
#include "kernels/tf32x3/fused_store.cuh"
#include "kernels/tf32x3/fused_unit.cuh"
#include "kernels/tf32x3/staged_store.cuh"
#include "kernels/tf32x3/tf32_split.cuh"

namespace gemmdock::kernels::tf32x3 {

// Where a thread's first value lies in the wide tile. Its others lie a multiple of four runs from that, so all of them
// are shifted alike, in every step.
template <int Wide>
struct WidePlace {
  using Swizzled = RawTile<Wide, RawLayout::kSwizzled>;
  using Shifted = RawTile<Wide, RawLayout::kShifted>;

  bool depth_major, is_swizzled = true;
  uint32_t first;

  __device__ __forceinline__ WidePlace(const FusedProblem& problem, const FusedUnit& unit, int warp)
      : depth_major(wide_side(problem).input.depth_stride == 1) {
    const uint32_t line = 16 * warp + ptx::lane_number() / 4;
    const uint32_t depth = depth_of_lane(ptx::lane_number());
    // NOLINTNEXTLINE(misc-redundant-expression): the templates' arguments differ.
    first = depth_major ? Swizzled::template place<true>(line, depth) : Swizzled::template place<false>(line, depth);
    if (problem.wide_is_mapped != 0) return;
    const Window window = window_on(wide_side(problem), unit, unit.wide_line, Wide);
    if (window.has_vectors) return;
    is_swizzled = false;
    first = line * Shifted::line_stride(depth_major) + depth * Shifted::depth_stride(depth_major) +
            shift_of(window.corner, window.leading, depth_major ? line : depth);
  }
};

// A thread's share of one step of the wide tile, as [8 values of k][the registers of one multiply].
struct WideValues {
  float values[16];
  float warning;

  template <int Wide, int Narrow>
  __device__ __forceinline__ void load(const FusedStage<Wide, Narrow>& stage, WidePlace<Wide> place,
                                       uint32_t warning_address) {
    warning = __uint_as_float(ptx::load_word(warning_address));
    const auto load_from = [&](const auto& tile) {
      if (place.depth_major) {
        load_from_tile<true>(tile, place.first);
      } else {
        load_from_tile<false>(tile, place.first);
      }
    };
    if (place.is_swizzled) {
      load_from(stage.wide.swizzled);
    } else {
      load_from(stage.wide.shifted);
    }
  }

 private:
  template <bool DepthMajor, class Tile>
  __device__ __forceinline__ void load_from_tile(const Tile& tile, uint32_t first) {
    first = ptx::afresh(first);
    constexpr int kFourDepths = DepthMajor ? 4 : 4 * Tile::template kPitch<false>;
    const uint32_t second = (ptx::lane_number() & 2) == 0 ? first + kFourDepths : first - kFourDepths;
#pragma unroll
    for (uint32_t i = 0; i < 16; ++i) {
      const uint32_t lines = i % 2 * 8, flip = i / 2 % 2 * 4, depths = i / 4 * 8;
      if constexpr (Tile::kIsSwizzled) {
        // Within eight runs, the swizzle turns a sum of offsets into their exclusive or.
        const float* const runs = tile.values + (DepthMajor ? lines : depths) * kRawDepth;
        values[i] = runs[first ^ (DepthMajor ? depths + flip : Tile::template place<false>(lines, flip))];
      } else {
        values[i] = (tile.values + (flip == 0 ? first : second))[Tile::template place<DepthMajor>(lines, depths)];
      }
    }
  }
};

struct WideParts {
  float high[4][4], low[4][4];
  bool may_overflow;  // Judged from the operands: a look at the sums would delay the next multiplies.

  __device__ __forceinline__ void split(const WideValues& wide) {
    float squares[2] = {wide.warning, 0};
#pragma unroll
    for (int i = 0; i < 16; ++i) squares[i % 2] = fmaf(wide.values[i], wide.values[i], squares[i % 2]);
    may_overflow = __any_sync(~0U, !(squares[0] + squares[1] < kSafeSquares));
#pragma unroll
    for (int i = 0; i < 16; ++i) {
      const Tf32Parts parts = split_tf32(wide.values[i]);
      high[i / 4][i % 4] = parts.high;
      low[i / 4][i % 4] = parts.low;
    }
#pragma unroll
    for (int i = 0; i < 4; ++i) ptx::pin(high[i]), ptx::pin(low[i]);
  }
};

// Left alone, two warpgroups drift into step, and the tensor cores idle while both add and split.
template <int Wide>
struct Turns {
  static constexpr uint32_t kFirstBarrier = 3;

  __device__ __forceinline__ static void take(uint32_t warp) {
    if constexpr (Wide > 64) ptx::wait_for_warpgroup(kFirstBarrier + warp / 4);
  }
  __device__ __forceinline__ static void pass(uint32_t warp) {
    if constexpr (Wide > 64) ptx::signal_warpgroup(kFirstBarrier + 1 - warp / 4);
  }
};

// The tensor core truncates as it adds. So the small cross terms go first, and the FP32 units add up the steps.
template <int Wide, int Narrow>
__device__ __forceinline__ void start_step(float (&partial)[Narrow / 2], const WideParts& wide,
                                           const FusedStage<Wide, Narrow>& stage) {
  const ptx::SharedOperand<1024> narrow(ptx::shared_address(&stage.narrow));
  constexpr int kLowPart = sizeof(stage.narrow.parts[0]);
  ptx::start_multiplies(partial, [&] {
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      ptx::multiply_tf32(partial, wide.low[i], narrow.at(32 * i), i != 0);
      ptx::multiply_tf32(partial, wide.high[i], narrow.at(kLowPart + 32 * i), true);
    }
#pragma unroll
    for (int i = 0; i < 4; ++i) ptx::multiply_tf32(partial, wide.high[i], narrow.at(32 * i), true);
  });
}

// Returns a bit for each piece that needed the full-range path.
template <int Wide, int Narrow, int Stages>
__device__ __forceinline__ uint32_t multiply_steps(float (&sums)[Narrow / 2], const FusedProblem& problem,
                                                   const FusedUnit& unit, int warp,
                                                   const FusedStage<Wide, Narrow>* stages, StageRings<Stages>& rings) {
  const WidePlace<Wide> place(problem, unit, warp);
  WideValues next;
  WideParts wide;
  float partial[Narrow / 2];
  const auto load_next = [&] {
    rings.split.wait_until_filled();
    next.load(stages[rings.split.slot()], place, rings.warning(threadIdx.x % 4));
  };
  uint32_t exact_pieces = 0;
  uint32_t steps = unit.steps();
  load_next();
#pragma unroll 1
  do {
    wide.split(next);
    Turns<Wide>::take(warp);
    start_step(partial, wide, stages[rings.split.slot()]);
    Turns<Wide>::pass(warp);
    const uint32_t emptied = rings.copied.emptied();
    rings.advance();
    if (--steps > 0) load_next();  // Beside the multiplies.
    ptx::finish_multiplies(partial);
    ptx::arrive(emptied);
    if (!wide.may_overflow) [[likely]] {
#pragma unroll
      for (int i = 0; i < Narrow / 2; ++i) sums[i] = fmaf(partial[i], kTf32Unscale, sums[i]);
    } else if (const uint32_t spoiled = add_sound_pieces(sums, partial); spoiled != 0) {
      add_exact_pieces(sums, spoiled, problem, unit, static_cast<int>(ptx::warp_number()), unit.steps() - steps - 1);
      exact_pieces |= spoiled;
      // Loading again lends the next step's registers to the exact sums.
      next = {};
      if (steps > 0) load_next();
    }
  } while (steps > 0);
  return exact_pieces;
}

// Any staged tile of C follows the stages.
template <bool StagesC, int Wide, int Narrow, int Stages>
__device__ __forceinline__ void multiply_unit(const FusedProblem& problem, TensorMaps maps, const FusedUnit& unit,
                                              FusedStage<Wide, Narrow>* stages, StageRings<Stages>& rings) {
  auto warp = static_cast<int>(ptx::warp_number());
  prefetch_for_store<Narrow>(problem, unit, warp);
  float sums[Narrow / 2] = {};
  const uint32_t exact_pieces = multiply_steps(sums, problem, unit, warp, stages, rings);
  warp = static_cast<int>(ptx::warp_number());  // The main loop has no register to keep it in.
  count_exact_pieces(exact_pieces, problem, unit, warp);
  if (StagesC && problem.c_is_mapped != 0) {
    store_staged(sums, problem, unit, warp, *maps.c, reinterpret_cast<float*>(stages + Stages));
    return;
  }

  // In a cluster this is the block's only unit, so the stages are free once all its warps are here.
  float4* published = reinterpret_cast<float4*>(stages) + warp * Narrow * 4 + ptx::lane_number();
  if (problem.cluster_blocks.value > 1) {
    ptx::sync_threads<2, 2 * Wide>();
    publish_sums(sums, published);
  }
  store_unit(sums, problem, unit, warp, published);
}

}  // namespace gemmdock::kernels::tf32x3
