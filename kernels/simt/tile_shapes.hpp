// The tile shapes that are built. Each fits in the 99 KiB of shared memory that every GPU from sm_80 on gives a block.
// How ptxas spreads the sums over the register banks changes with small edits, and can cost much speed, so
// time every shape again after changing a kernel.
#pragma once

#include "kernels/simt/tile_shape.hpp"

namespace gemmdock::kernels::simt {

// clang-format off
//                                             rows  columns  depth  stages  thread  groups  resident  two_level, paired_lanes
inline constexpr TileShape kTile128x128Strict {128,  128,     16,    3,      8, 8,   1,      2,        false, false};
inline constexpr TileShape kTile128x128       {128,  128,     16,    4,      8, 8,   1,      1,        true};
inline constexpr TileShape kTile128x64        {128,  64,      16,    4,      8, 8,   1,      2,        true};
inline constexpr TileShape kTile64x64         {64,   64,      16,    4,      8, 4,   1,      4,        true};
inline constexpr TileShape kTile64x32         {64,   32,      32,    4,      8, 4,   2,      4,        true};
inline constexpr TileShape kTile32x32         {32,   32,      32,    2,      4, 4,   2,      6,        true};
inline constexpr TileShape kTile32x32Deep     {32,   32,      64,    4,      4, 4,   4,      3,        true};
inline constexpr TileShape kTile16x16         {16,   16,      128,   4,      4, 2,   8,      2,        true};
inline constexpr TileShape kShallow64x64      {64,   64,      8,     3,      8, 4,   1,      6,        false};
inline constexpr TileShape kShallow128x64     {128,  64,      16,    3,      8, 8,   1,      4,        false};
inline constexpr TileShape kSkinny4           {32,   4,       64,    4,      4, 4,   16,     4,        true};
inline constexpr TileShape kSkinny4Tall       {256,  4,       16,    4,      4, 4,   4,      2,        true};
inline constexpr TileShape kSkinny8           {64,   8,       32,    4,      4, 4,   4,      4,        true};
inline constexpr TileShape kSkinny16          {128,  16,      32,    4,      4, 8,   4,      2,        true};
inline constexpr TileShape kSkinny32          {128,  32,      32,    3,      8, 8,   2,      2,        true};
// clang-format on

}  // namespace gemmdock::kernels::simt
