// Products in which m or n is small. A variant is named for the width that it covers while it reads the large operand
// once. It takes wider problems too, and then reads that operand again for each further width.
#include <gemmdock/plugin.hpp>

#include "kernels/fp32/tile_shapes.hpp"
#include "plugins/common/tile_policy.hpp"

namespace gemmdock::plugin {
namespace {

namespace fp32 = kernels::fp32;

constexpr TileKernel kSkinny4Kernel{fp32::kSkinny4, {0.39, 680, 40}, "sgemm_skinny_4", "sgemm_skinny_4_depth_major"};
constexpr TileKernel kSkinny8Kernel{fp32::kSkinny8, {0.51, 760, 660}, "sgemm_skinny_8", "sgemm_skinny_8_depth_major"};
constexpr TileKernel kSkinny16Kernel{
    fp32::kSkinny16, {0.64, 1290, 1040}, "sgemm_skinny_16", "sgemm_skinny_16_depth_major"};
constexpr TileKernel kSkinny32Kernel{
    fp32::kSkinny32, {0.78, 1590, 2520}, "sgemm_skinny_32", "sgemm_skinny_32_depth_major"};

constexpr std::array kVariants{
    tile_variant("width4", kSkinny4Kernel, "tile 32x4x64, 4 stages, 4x4 sums a thread, 16 groups"),
    tile_variant("width8", kSkinny8Kernel, "tile 32x8x128, 3 stages, 4x4 sums a thread, 16 groups"),
    tile_variant("width16", kSkinny16Kernel, "tile 128x16x32, 4 stages, 4x8 sums a thread, 4 groups"),
    tile_variant("width32", kSkinny32Kernel, "tile 128x32x32, 3 stages, 8x8 sums a thread, 2 groups"),
};

}  // namespace

GEMMDOCK_CUDA_PLUGIN(TilePolicy, "skinny", "1.0", kVariants)

}  // namespace gemmdock::plugin
