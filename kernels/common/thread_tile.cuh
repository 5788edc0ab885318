// The sums that one thread keeps in registers, and the values of A and B that feed them.
#pragma once

namespace gemmdock::kernels {

// `Count` of a panel's lines, at one k. They lie in chunks of up to four, spread evenly over the panel, so that
// neighbouring threads read neighbouring vectors and meet no bank conflict.
template <int PanelLines, int Count>
struct Fragment {
  static_assert(Count == 2 || Count % 4 == 0, "a fragment is read in vectors of two or four");
  static constexpr int kPositions = PanelLines / Count;
  static constexpr int kChunk = Count == 2 ? 2 : 4;

  __device__ __forceinline__ static int line(int position, int index) {
    return (index / kChunk * kPositions + position) * kChunk + index % kChunk;
  }

  __device__ __forceinline__ void load(const float* lines, int position) {
    if constexpr (kChunk == 2) {
      *reinterpret_cast<float2*>(values) = *reinterpret_cast<const float2*>(lines + line(position, 0));
    } else {
#pragma unroll
      for (int index = 0; index < Count; index += 4) {
        *reinterpret_cast<float4*>(values + index) = *reinterpret_cast<const float4*>(lines + line(position, index));
      }
    }
  }

  alignas(16) float values[Count];
};

// A thread's `Rows` x `Columns` share of a tile of `TileRows` x `TileColumns`.
template <int TileRows, int TileColumns, int Rows, int Columns, bool PairedLanes = true>
struct ThreadTile {
  using FragmentA = Fragment<TileRows, Rows>;
  using FragmentB = Fragment<TileColumns, Columns>;
  static constexpr int kRows = Rows;
  static constexpr int kColumns = Columns;
  static constexpr int kThreads = FragmentA::kPositions * FragmentB::kPositions;

  // Paired lanes share their rows and alternate columns. Shared memory then serves their 16-byte reads twice as fast,
  // which pays unless the tile leaves it time to spare.
  __device__ __forceinline__ explicit ThreadTile(unsigned thread) {
    constexpr int kPair = PairedLanes && FragmentB::kPositions > 1 ? 2 : 1;
    row_position = thread / kPair % FragmentA::kPositions;
    column_position = thread / (kPair * FragmentA::kPositions) * kPair + thread % kPair;
  }

  [[nodiscard]] __device__ __forceinline__ int row(int index) const { return FragmentA::line(row_position, index); }
  [[nodiscard]] __device__ __forceinline__ int column(int index) const {
    return FragmentB::line(column_position, index);
  }

  // The zigzag lets every multiply-add take one operand from the one before it, which spares a register read.
  __device__ __forceinline__ void add_outer_product(const float (&a)[Rows], const float (&b)[Columns]) {
#pragma unroll
    for (int j = 0; j < Columns; ++j) {
#pragma unroll
      for (int step = 0; step < Rows; ++step) {
        const int i = j % 2 == 0 ? step : Rows - 1 - step;
        sums[j][i] = fmaf(a[i], b[j], sums[j][i]);
      }
    }
  }

  // Adds the products of `Depth` values of k, from panels with adjacent lines.
  template <class PanelA, class PanelB, int Depth = PanelA::kDepth>
  __device__ __forceinline__ void add_panels(const float* panel_a, const float* panel_b) {
#pragma unroll
    for (int depth = 0; depth < Depth; ++depth) {
      FragmentA a;
      FragmentB b;
      a.load(panel_a + depth * PanelA::kDepthStride, row_position);
      b.load(panel_b + depth * PanelB::kDepthStride, column_position);
      add_outer_product(a.values, b.values);
    }
  }

  // Four consecutive rows of one column.
  [[nodiscard]] __device__ __forceinline__ float4 chunk(int i, int j) const {
    return {sums[j][i], sums[j][i + 1], sums[j][i + 2], sums[j][i + 3]};
  }

  int row_position, column_position;
  float sums[Columns][Rows] = {};
};

}  // namespace gemmdock::kernels
