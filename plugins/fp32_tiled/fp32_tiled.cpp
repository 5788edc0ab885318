// General products on the FP32 units. The two largest tiles have no registers left for two-level sums, and so keep the
// strict promise alone.
#include <gemmdock/plugin.hpp>

#include "kernels/fp32/tile_shapes.hpp"
#include "plugins/common/tile_policy.hpp"

namespace gemmdock::plugin {
namespace {

namespace fp32 = kernels::fp32;

constexpr TileKernel kTile128x256Kernel{fp32::kTile128x256, {0.89, 5120, 4220}, "sgemm_tile_128x256"};
constexpr TileKernel kTile128x128StrictKernel{
    fp32::kTile128x128Strict, {0.93, 2250, 1170}, "sgemm_tile_128x128_strict"};
constexpr TileKernel kTile128x128Kernel{fp32::kTile128x128, {0.83, 2380, 720}, "sgemm_tile_128x128"};
constexpr TileKernel kTile128x64Kernel{fp32::kTile128x64, {0.90, 1620, 1760}, "sgemm_tile_128x64"};
constexpr TileKernel kTile64x64Kernel{fp32::kTile64x64, {0.84, 800, 1120}, "sgemm_tile_64x64"};
constexpr TileKernel kTile32x32Kernel{fp32::kTile32x32, {0.84, 590, 1110}, "sgemm_tile_32x32"};
constexpr TileKernel kTile32x32DeepKernel{fp32::kTile32x32Deep, {0.67, 1040, 1010}, "sgemm_tile_32x32_deep"};
constexpr TileKernel kTile16x16Kernel{fp32::kTile16x16, {0.41, 690, 770}, "sgemm_tile_16x16"};
constexpr TileKernel kShallow8Kernel{
    .shape = fp32::kShallow8, .speed = {0.71, 880, 1120}, .name = "sgemm_shallow_8", .shallow = true};
constexpr TileKernel kShallow16Kernel{
    .shape = fp32::kShallow16, .speed = {0.96, 1090, 3300}, .name = "sgemm_shallow_16", .shallow = true};

constexpr std::array kVariants{
    tile_variant("128x256", kTile128x256Kernel, "tile 128x256x8, 4 stages, 8x16 sums a thread"),
    tile_variant("128x128_strict", kTile128x128StrictKernel, "tile 128x128x8, 4 stages, 16x8 sums a thread"),
    tile_variant("128x128", kTile128x128Kernel, "tile 128x128x16, 4 stages, 8x8 sums a thread"),
    tile_variant("128x64", kTile128x64Kernel, "tile 128x64x16, 4 stages, 8x8 sums a thread"),
    tile_variant("64x64", kTile64x64Kernel, "tile 64x64x16, 4 stages, 8x4 sums a thread"),
    tile_variant("32x32", kTile32x32Kernel, "tile 32x32x32, 2 stages, 4x4 sums a thread, 2 groups"),
    tile_variant("32x32_deep", kTile32x32DeepKernel, "tile 32x32x64, 4 stages, 4x4 sums a thread, 4 groups"),
    tile_variant("16x16", kTile16x16Kernel, "tile 16x16x128, 4 stages, 4x2 sums a thread, 8 groups"),
    tile_variant("shallow_8", kShallow8Kernel, "tile 128x64x8, 3 stages, 8x4 sums a thread"),
    tile_variant("shallow_16", kShallow16Kernel, "tile 128x64x16, 2 stages, 8x8 sums a thread"),
};

}  // namespace

GEMMDOCK_CUDA_PLUGIN(TilePolicy, "fp32_tiled", "1.0", kVariants)

}  // namespace gemmdock::plugin
