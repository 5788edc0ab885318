// A warp's tile on the tensor cores, and the values of A and B that feed it, for levels 8 and 9.
//
// mma.sync fixes which lane gives which row, column and k of an instruction, but not which of the panel's those are.
// They are dealt out so that lane 4g + t reads lines 4g to 4g + 3 of every 32, at depths 2t and 2t + 1: in vectors of
// 16 bytes, and with no bank conflict.
#pragma once

#include "kernels/ptx/warp_mma.cuh"

namespace gemmdock::kernels::ladder {

inline constexpr int kMmaDepth = 8;

// A lane's share of `Lines` lines by eight values of k.
template <int Lines, class Panel>
struct MmaFragment {
  static constexpr int kCount = Lines / 8;

  __device__ __forceinline__ void load(const float* lines, int lane) {
    const float* own = lines + lane % 4 * 2 * Panel::kDepthStride + lane / 4 * 4;
#pragma unroll
    for (int i = 0; i < 2 * kCount; i += 4) {
      *reinterpret_cast<float4*>(values + i) =
          *reinterpret_cast<const float4*>(own + i / kCount * Panel::kDepthStride + i % kCount * 8);
    }
  }

  template <class Function>
  [[nodiscard]] __device__ __forceinline__ MmaFragment map(Function function) const {
    MmaFragment result;
#pragma unroll
    for (int i = 0; i < 2 * kCount; ++i) result.values[i] = function(values[i]);
    return result;
  }

  alignas(16) float values[2 * kCount];  // [depth][line]
};

// Of every 32 x 32 sums, a lane keeps four adjacent rows of eight adjacent columns.
template <int Rows, int Columns, class PanelA, class PanelB>
struct MmaTile {
  using FragmentA = MmaFragment<Rows, PanelA>;
  using FragmentB = MmaFragment<Columns, PanelB>;
  static constexpr int kRows = Rows / 8;
  static constexpr int kColumns = Columns / 4;

  __device__ __forceinline__ static int row(int i) { return i / 4 * 32 + threadIdx.x % 32 / 4 * 4 + i % 4; }
  __device__ __forceinline__ static int column(int j) { return j / 8 * 32 + threadIdx.x % 4 * 8 + j % 8; }

  // One instruction for every 16 x 8 sums.
  __device__ __forceinline__ void add_product(const FragmentA& a, const FragmentB& b) {
#pragma unroll
    for (int line = 0; line < FragmentB::kCount; ++line) {
      const int j = line / 4 * 8 + line % 4;
#pragma unroll
      for (int i = 0; i < kRows; i += 2) {
        float four[4] = {sums[j][i], sums[j + 4][i], sums[j][i + 1], sums[j + 4][i + 1]};
        ptx::warp_multiply_tf32(four, {a.values[i], a.values[i + 1], a.values[kRows + i], a.values[kRows + i + 1]},
                                {b.values[line], b.values[FragmentB::kCount + line]});
        sums[j][i] = four[0], sums[j + 4][i] = four[1], sums[j][i + 1] = four[2], sums[j + 4][i + 1] = four[3];
      }
    }
  }

  [[nodiscard]] __device__ __forceinline__ float4 chunk(int i, int j) const {
    return {sums[j][i], sums[j][i + 1], sums[j][i + 2], sums[j][i + 3]};
  }

  int row_position = threadIdx.x % 32, column_position = row_position;  // What the fragments take: the lane.
  float sums[kColumns][kRows] = {};
};

}  // namespace gemmdock::kernels::ladder
