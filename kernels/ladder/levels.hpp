// The ladder's block shapes, which its kernels and launch policies share. Compiled for both host and device.
#pragma once

#include <algorithm>
#include <cstdint>

#include "kernels/common/panel.hpp"

namespace gemmdock::kernels::ladder {

struct Level {
  int rows, columns;  // Of C, for one block.
  int depth;          // Values of k in one step of the main loop.
  int threads;
  uint32_t dynamic_shared_bytes = 0;
};

inline constexpr int kCopyStages = 3;

inline constexpr Level kNaive{32, 32, 1, 1024};
inline constexpr Level kCoalesced{32, 32, 1, 1024};
inline constexpr Level kTiled{32, 32, 32, 1024};
inline constexpr Level kRegisterBlocked{128, 128, 8, 256};
inline constexpr Level kDoubleBuffered{128, 128, 8, 256};

constexpr Level with_copy_ring(int rows, int columns, int depth, int threads) {
  const int floats = kCopyStages * (panel_floats(rows, depth) + panel_floats(columns, depth));
  return {rows, columns, depth, threads, static_cast<uint32_t>(floats * sizeof(float))};
}

inline constexpr Level kAsyncCopy = with_copy_ring(128, 128, 16, 256);
inline constexpr Level kWarpTiled = with_copy_ring(256, 128, 16, 256);
inline constexpr Level kTf32Mma = with_copy_ring(128, 128, 32, 128);
inline constexpr Level kTf32x3Mma = with_copy_ring(128, 64, 32, 128);

// One step's operands, as TMA delivers them and wgmma reads them.
struct BoxStage {
  static constexpr int kLines = 128, kDepth = 32;
  static constexpr int kSwizzleBytes = kDepth * sizeof(float);
  static constexpr int kAlignment = 8 * kSwizzleBytes;

  // Threads read A, in whichever order it is stored. Its box is a little too wide, which pads it against bank
  // conflicts.
  static constexpr int kPaddedDepth = kDepth + 4, kPaddedLines = kLines + 8;

  float b[kLines * kDepth];  // [line][k], swizzled. The split leaves the high parts here.
  float b_low[kLines * kDepth];
  float a[std::max(kLines * kPaddedDepth, kPaddedLines* kDepth)];
};

inline constexpr int kBoxStages = 4;
inline constexpr uint32_t kBoxBarrierBytes = 128;
inline constexpr uint32_t kBoxSharedBytes = kBoxBarrierBytes + BoxStage::kAlignment + kBoxStages * sizeof(BoxStage);

inline constexpr Level kTmaWgmma{BoxStage::kLines, BoxStage::kLines, BoxStage::kDepth, 256, kBoxSharedBytes};
inline constexpr Level kWarpSpecialized{BoxStage::kLines, BoxStage::kLines, BoxStage::kDepth, 384, kBoxSharedBytes};

}  // namespace gemmdock::kernels::ladder
