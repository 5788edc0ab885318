// The fused kernel's full-range path. What no split can take shows as a step's product that is not finite, and only
// that step is computed again: from the original operands, on the FP64 tensor cores.
#pragma once

#include <cstdint>

#include "kernels/common/matrix.cuh"
#include "kernels/ptx/hints.cuh"
#include "kernels/ptx/warp_mma.cuh"
#include "kernels/tf32x3/careful_split.cuh"
#include "kernels/tf32x3/fp16_scales.cuh"
#include "kernels/tf32x3/fused_unit.cuh"
#include "kernels/tf32x3/tf32_split.cuh"

namespace gemmdock::kernels::tf32x3 {

// A lane's view of an operand: line g and depth t of a piece and a step, and what lies a multiple of 8 and 4 further
// on.
class LaneWindow {
 public:
  __device__ __forceinline__ LaneWindow(const Side& side, const FusedUnit& unit, int64_t line, int64_t depth)
      : input_(side.input) {
    const uint32_t lane = ptx::lane_number();
    line += lane / 4, depth += lane % 4;
    first_ = matrix_of(input_, ptx::afresh(unit.batch)) + line * input_.line_stride + depth * input_.depth_stride;
    lines_ = static_cast<int>(min(side.lines - line, int64_t{32}));
    depths_ = static_cast<int>(unit.end_depth - depth);
  }

  __device__ __forceinline__ double operator()(int line, int depth) const {
    const float* const value = first_ + line * input_.line_stride + depth * input_.depth_stride;
    return line < lines_ && depth < depths_ ? __ldg(value) : 0.0F;
  }

  __device__ __forceinline__ void advance() { first_ = ptx::afresh(first_ + 8 * input_.depth_stride), depths_ -= 8; }

 private:
  const Input& input_;
  const float* first_;
  int lines_, depths_;
};

// A warp's 16 x 32 sums over one step.
__device__ __forceinline__ void multiply_piece_exactly(double (&exact)[4][4], LaneWindow wide, LaneWindow narrow) {
#pragma unroll 1
  for (int done = 0; done < kFusedDepth; done += 8, wide.advance(), narrow.advance()) {
    const double a[4] = {wide(0, 0), wide(8, 0), wide(0, 4), wide(8, 4)};
#pragma unroll
    for (int j = 0; j < 4; ++j) ptx::warp_multiply_fp64(exact[j], a, {narrow(8 * j, 0), narrow(8 * j, 4)});
  }
}

// What a multiplying warp must remember of a step's careful splits, in one register.
struct StepRisk {
  static constexpr uint32_t kLoweredPieces = 0xF, kLoweredWide = 0x10, kMayOverflow = 0x20;

  uint32_t bits;

  // Lane l has the note of splitting warp l % 4.
  __device__ __forceinline__ static StepRisk of(const CarefulSplit& wide, StepNote narrow) {
    if (!__any_sync(~0U, wide.may_overflow || narrow.warning() != 0)) return {0};
    return {kMayOverflow | (wide.is_lowered ? kLoweredWide : 0) |
            (__ballot_sync(~0U, narrow.is_lowered()) & kLoweredPieces)};
  }

  [[nodiscard]] __device__ __forceinline__ bool may_overflow() const { return bits != 0; }
  [[nodiscard]] __device__ __forceinline__ bool is_lowered() const { return bits > kMayOverflow; }
  [[nodiscard]] __device__ __forceinline__ float unscale(int piece) const {
    const auto undo = [&](uint32_t bit) { return (bits & bit) != 0 ? 1 / kLowering : 1.0F; };
    return kTf32Unscale * undo(kLoweredWide) * undo(1U << piece);
  }
};

// For a whole warp. A sum that is NaN stays so, whatever is added.
template <int Count>
__device__ __forceinline__ bool has_spoiled_sums(const float (&sums)[Count], const float (&partial)[Count], int first,
                                                 int end) {
  bool is_spoiled = false;
#pragma unroll
  for (int i = first; i < end; ++i) is_spoiled |= !isfinite(partial[i]) && !isnan(sums[i]);
  return __any_sync(~0U, is_spoiled);
}

// Adds the pieces of `partial` that are sound, and returns a bit for each of the others.
template <int Count>
__device__ __forceinline__ uint32_t add_sound_pieces(float (&sums)[Count], const float (&partial)[Count],
                                                     StepRisk risk) {
  uint32_t spoiled = 0;
#pragma unroll
  for (int first = 0; first < Count; first += 16) {
    const bool is_spoiled = has_spoiled_sums(sums, partial, first, first + 16);
    spoiled |= is_spoiled ? 1U << first / 16 : 0;
    const float unscale = risk.unscale(first / 16);
#pragma unroll
    for (int i = first; i < first + 16; ++i) sums[i] = is_spoiled ? sums[i] : fmaf(partial[i], unscale, sums[i]);
  }
  return spoiled;
}

// Registers cannot be indexed, so the rolled loop works on the first piece, and rotates the sums.
template <int Count>
__device__ __forceinline__ void add_exact_pieces(float (&sums)[Count], uint32_t pieces, const FusedProblem& problem,
                                                 const FusedUnit& unit, int warp, uint32_t step) {
#pragma unroll 1
  for (int piece = 0; piece < Count / 16; ++piece) {
    double exact[4][4] = {};
    if ((pieces >> piece & 1) != 0) {
      const int64_t depth = unit.depth + int64_t{step} * kFusedDepth;
      multiply_piece_exactly(exact, {wide_side(problem), unit, unit.wide_line + 16 * warp, depth},
                             {narrow_side(problem), unit, unit.narrow_line + 32 * piece, depth});
    }
    float totals[16];
#pragma unroll
    for (int i = 0; i < 16; ++i) {
      // A product beyond FP32's range must not turn an Inf of the other sign into NaN.
      totals[i] = static_cast<float>(sums[i] + exact[i / 4][i % 4]);
    }
#pragma unroll
    for (int i = 0; i < Count; ++i) sums[i] = i + 16 < Count ? sums[(i + 16) % Count] : totals[i % 16];
  }
}

// Each slice of k counts for its share of an element.
__device__ __forceinline__ void count_exact_pieces(uint32_t pieces, const FusedProblem& problem, const FusedUnit& unit,
                                                   int warp) {
  if (pieces == 0 || problem.recomputed == nullptr || ptx::lane_number() != 0) return;
  const auto inside = [](const Side& side, int64_t first, int64_t most) {
    return static_cast<uint32_t>(max(min(side.lines - first, most), int64_t{0}));
  };
  uint32_t narrow_lines = 0;
  for (int piece = 0; pieces >> piece != 0; ++piece) {
    if ((pieces >> piece & 1) != 0) narrow_lines += inside(narrow_side(problem), unit.narrow_line + 32 * piece, 32);
  }
  const uint32_t elements = inside(wide_side(problem), unit.wide_line + 16 * warp, 16) * narrow_lines;
  const uint32_t slice = unit.partial + unit.rank;
  atomicAdd(problem.recomputed, (elements + slice) / (problem.partials.value * problem.cluster_blocks.value));
}

}  // namespace gemmdock::kernels::tf32x3
