// General products on the FP32 units. The fastest tile on large problems has no registers left for two-level sums, and
// so keeps the strict promise alone.
#include <gemmdock/plugin.hpp>

#include "kernels/simt/tile_shapes.hpp"
#include "plugins/common/tile_policy.hpp"

namespace gemmdock::plugin {
namespace {

namespace simt = kernels::simt;

constexpr TileKernel kTile128x128StrictKernel{
    simt::kTile128x128Strict, {0.84, 1210, 2670}, "sgemm_tile_128x128_strict"};
constexpr TileKernel kTile128x128Kernel{simt::kTile128x128, {0.78, 1590, 1750}, "sgemm_tile_128x128"};
constexpr TileKernel kTile128x64Kernel{simt::kTile128x64, {0.80, 1330, 1570}, "sgemm_tile_128x64"};
constexpr TileKernel kTile64x64Kernel{simt::kTile64x64, {0.75, 350, 1780}, "sgemm_tile_64x64"};
constexpr TileKernel kTile64x32Kernel{simt::kTile64x32, {0.66, 520, 2070}, "sgemm_tile_64x32"};
constexpr TileKernel kTile32x32Kernel{simt::kTile32x32, {0.70, 300, 1900}, "sgemm_tile_32x32"};
constexpr TileKernel kTile32x32DeepKernel{simt::kTile32x32Deep, {0.57, 620, 1580}, "sgemm_tile_32x32_deep"};
constexpr TileKernel kTile16x16Kernel{simt::kTile16x16, {0.35, 940, 920}, "sgemm_tile_16x16"};
constexpr TileKernel kShallow64x64Kernel{
    .shape = simt::kShallow64x64, .speed = {0.80, 350, 1780}, .name = "sgemm_shallow_64x64", .shallow = true};
constexpr TileKernel kShallow128x64Kernel{
    .shape = simt::kShallow128x64, .speed = {0.88, 640, 3220}, .name = "sgemm_shallow_128x64", .shallow = true};

constexpr std::array kVariants{
    tile_variant("128x128_strict", kTile128x128StrictKernel, "tile 128x128x16, 3 stages, 8x8 sums a thread"),
    tile_variant("128x128", kTile128x128Kernel, "tile 128x128x16, 4 stages, 8x8 sums a thread"),
    tile_variant("128x64", kTile128x64Kernel, "tile 128x64x16, 4 stages, 8x8 sums a thread"),
    tile_variant("64x64", kTile64x64Kernel, "tile 64x64x16, 4 stages, 8x4 sums a thread"),
    tile_variant("64x32", kTile64x32Kernel, "tile 64x32x32, 4 stages, 8x4 sums a thread, 2 groups"),
    tile_variant("32x32", kTile32x32Kernel, "tile 32x32x32, 2 stages, 4x4 sums a thread, 2 groups"),
    tile_variant("32x32_deep", kTile32x32DeepKernel, "tile 32x32x64, 4 stages, 4x4 sums a thread, 4 groups"),
    tile_variant("16x16", kTile16x16Kernel, "tile 16x16x128, 4 stages, 4x2 sums a thread, 8 groups"),
    tile_variant("shallow_64x64", kShallow64x64Kernel, "tile 64x64x8, 3 stages, 8x4 sums a thread"),
    tile_variant("shallow_128x64", kShallow128x64Kernel, "tile 128x64x16, 3 stages, 8x8 sums a thread"),
};

}  // namespace

GEMMDOCK_CUDA_PLUGIN(TilePolicy, "fp32_tiled", "1.0", kVariants)

}  // namespace gemmdock::plugin
