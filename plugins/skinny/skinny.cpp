// Products in which m or n is small. A variant is named for the width that it covers while it reads the large operand
// once. It takes wider problems too, and then reads that operand again for each further width.
#include <gemmdock/plugin.hpp>

#include "kernels/fp32/tile_shapes.hpp"
#include "plugins/common/tile_policy.hpp"

namespace gemmdock::plugin {
namespace {

namespace fp32 = kernels::fp32;

constexpr TileKernel kWidth4{fp32::kSkinny4, {0.3, 600}, "sgemm_skinny_4", "sgemm_skinny_4_depth_major"};
constexpr TileKernel kWidth8{fp32::kSkinny8, {0.45, 600}, "sgemm_skinny_8", "sgemm_skinny_8_depth_major"};
constexpr TileKernel kWidth16{fp32::kSkinny16, {0.55, 600}, "sgemm_skinny_16", "sgemm_skinny_16_depth_major"};
constexpr TileKernel kWidth32{fp32::kSkinny32, {0.6, 1000}, "sgemm_skinny_32", "sgemm_skinny_32_depth_major"};

constexpr std::array kVariants{
    tile_variant("width4", kWidth4, "tile 64x4x64"),
    tile_variant("width8", kWidth8, "tile 64x8x64"),
    tile_variant("width16", kWidth16, "tile 64x16x64"),
    tile_variant("width32", kWidth32, "tile 128x32x32"),
};

}  // namespace

GEMMDOCK_CUDA_PLUGIN(TilePolicy, "skinny", "1.0", kVariants)

}  // namespace gemmdock::plugin
