// General products on the FP32 units. The fastest tile on large problems has no registers left for two-level sums, and
// so keeps the strict promise alone.
#include <gemmdock/plugin.hpp>

#include "kernels/simt/tile_shapes.hpp"
#include "plugins/common/tile_policy.hpp"

namespace gemmdock::plugin {
namespace {

namespace simt = kernels::simt;

constexpr TileKernel k128x128Strict{simt::kTile128x128Strict, &TileShares::tile_128x128_strict,
                                    "sgemm_tile_128x128_strict"};
constexpr TileKernel k128x128{simt::kTile128x128, &TileShares::tile_128x128, "sgemm_tile_128x128"};
constexpr TileKernel k128x64{simt::kTile128x64, &TileShares::tile_128x64, "sgemm_tile_128x64"};
constexpr TileKernel k64x64{simt::kTile64x64, &TileShares::tile_64x64, "sgemm_tile_64x64"};
constexpr TileKernel k64x32{simt::kTile64x32, &TileShares::tile_64x32, "sgemm_tile_64x32"};
constexpr TileKernel k32x32{simt::kTile32x32, &TileShares::tile_32x32, "sgemm_tile_32x32"};
constexpr TileKernel k32x32Deep{simt::kTile32x32Deep, &TileShares::tile_32x32_deep, "sgemm_tile_32x32_deep"};
constexpr TileKernel k16x16{simt::kTile16x16, &TileShares::tile_16x16, "sgemm_tile_16x16"};
constexpr TileKernel kShallow64x64Kernel{.shape = simt::kShallow64x64,
                                         .share_of_peak = &TileShares::shallow_64x64,
                                         .name = "sgemm_shallow_64x64",
                                         .shallow = true};
constexpr TileKernel kShallow128x64Kernel{.shape = simt::kShallow128x64,
                                          .share_of_peak = &TileShares::shallow_128x64,
                                          .name = "sgemm_shallow_128x64",
                                          .shallow = true};

constexpr std::array kVariants{
    tile_variant("128x128_strict", k128x128Strict, "tile 128x128x16, 3 stages, 8x8 sums a thread"),
    tile_variant("128x128", k128x128, "tile 128x128x16, 4 stages, 8x8 sums a thread"),
    tile_variant("128x64", k128x64, "tile 128x64x16, 4 stages, 8x8 sums a thread"),
    tile_variant("64x64", k64x64, "tile 64x64x16, 4 stages, 8x4 sums a thread"),
    tile_variant("64x32", k64x32, "tile 64x32x32, 4 stages, 8x4 sums a thread, 2 groups"),
    tile_variant("32x32", k32x32, "tile 32x32x32, 2 stages, 4x4 sums a thread, 2 groups"),
    tile_variant("32x32_deep", k32x32Deep, "tile 32x32x64, 4 stages, 4x4 sums a thread, 4 groups"),
    tile_variant("16x16", k16x16, "tile 16x16x128, 4 stages, 4x2 sums a thread, 8 groups"),
    tile_variant("shallow_64x64", kShallow64x64Kernel, "tile 64x64x8, 3 stages, 8x4 sums a thread"),
    tile_variant("shallow_128x64", kShallow128x64Kernel, "tile 128x64x16, 3 stages, 8x8 sums a thread"),
};

}  // namespace

GEMMDOCK_CUDA_PLUGIN(TilePolicy, "fp32_tiled", "1.0", kVariants)

}  // namespace gemmdock::plugin
