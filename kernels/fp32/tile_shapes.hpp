// The tile shapes that are built. Each fits in the 99 KiB of shared memory that every GPU from sm_80 on gives a block.
#pragma once

#include "kernels/fp32/tile_shape.hpp"

namespace gemmdock::kernels::fp32 {

// clang-format off
//                                          rows columns depth stages thread  groups resident two_level
inline constexpr TileShape kTile128x256    {128, 256,    16,   3,     8, 16,  1,     1,       false};
inline constexpr TileShape kTile128x128    {128, 128,    16,   3,     16, 8,  1,     2,       false};
inline constexpr TileShape kTile128x64     {128, 64,     16,   4,     8, 8,   1,     2,       true};
inline constexpr TileShape kTile64x64      {64,  64,     32,   3,     8, 4,   2,     2,       true};
inline constexpr TileShape kTile32x32      {32,  32,     64,   4,     4, 4,   4,     2,       true};
inline constexpr TileShape kTile16x16      {16,  16,     128,  4,     4, 2,   8,     2,       true};
inline constexpr TileShape kShallowTile    {128, 128,    8,    4,     8, 8,   1,     2,       false};

inline constexpr TileShape kSkinny4        {64,  4,      64,   4,     4, 4,   16,    2,       true};
inline constexpr TileShape kSkinny8        {64,  8,      64,   3,     4, 8,   8,     3,       true};
inline constexpr TileShape kSkinny16       {64,  16,     64,   3,     4, 8,   4,     3,       true};
inline constexpr TileShape kSkinny32       {128, 32,     32,   3,     8, 4,   2,     1,       true};
// clang-format on

}  // namespace gemmdock::kernels::fp32
