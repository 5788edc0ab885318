// A panel is the piece of one operand that a block holds in shared memory: some lines (rows of op(A), or columns of
// op(B)) by some values of k. Compiled for both host and device.
#pragma once

namespace gemmdock::kernels {

enum class PanelOrder {
  kLinesAdjacent,  // [k][line]: one 16-byte read gives four lines, as an outer product wants them.
  kDepthAdjacent   // [line][k]: an operand stored this way arrives in 16-byte copies.
};

// Each run of adjacent floats is padded to an odd number of 16-byte vectors, so that eight runs start in eight
// different groups of banks.
constexpr int padded_pitch(int floats) { return floats % 8 == 0 ? floats + 4 : floats; }

constexpr int panel_floats(int lines, int depth, PanelOrder order = PanelOrder::kLinesAdjacent) {
  return order == PanelOrder::kLinesAdjacent ? padded_pitch(lines) * depth : padded_pitch(depth) * lines;
}

template <int Lines, int Depth, PanelOrder Order = PanelOrder::kLinesAdjacent>
struct Panel {
  static_assert(Lines % 4 == 0 && Depth % 4 == 0, "panels are read in vectors of four");
  static constexpr int kLines = Lines;
  static constexpr int kDepth = Depth;
  static constexpr bool kLinesAdjacent = Order == PanelOrder::kLinesAdjacent;
  static constexpr int kLineStride = kLinesAdjacent ? 1 : padded_pitch(Depth);
  static constexpr int kDepthStride = kLinesAdjacent ? padded_pitch(Lines) : 1;
  static constexpr int kFloats = panel_floats(Lines, Depth, Order);
};

}  // namespace gemmdock::kernels
