// General products on the FP32 units. The two largest tiles have no registers left for two-level sums, and so keep the
// strict promise alone.
#include <gemmdock/plugin.hpp>

#include "kernels/fp32/tile_shapes.hpp"
#include "plugins/common/tile_policy.hpp"

namespace gemmdock::plugin {
namespace {

namespace fp32 = kernels::fp32;

constexpr TileKernel k128x256{fp32::kTile128x256, {0.80, 8000}, "sgemm_tile_128x256"};
constexpr TileKernel k128x128{fp32::kTile128x128, {0.78, 3000}, "sgemm_tile_128x128"};
constexpr TileKernel k128x64{fp32::kTile128x64, {0.70, 1500}, "sgemm_tile_128x64"};
constexpr TileKernel k64x64{fp32::kTile64x64, {0.60, 1000}, "sgemm_tile_64x64"};
constexpr TileKernel k32x32{fp32::kTile32x32, {0.45, 700}, "sgemm_tile_32x32"};
constexpr TileKernel k16x16{fp32::kTile16x16, {0.25, 600}, "sgemm_tile_16x16"};
constexpr TileKernel kShallow{
    .shape = fp32::kShallowTile, .speed = {0.70, 1500}, .name = "sgemm_shallow_tile", .shallow = true};

constexpr std::array kVariants{
    tile_variant("128x256", k128x256, "8x16 sums a thread"),
    tile_variant("128x128", k128x128, "16x8 sums a thread"),
    tile_variant("128x64", k128x64, "8x8 two-level sums a thread"),
    tile_variant("64x64", k64x64, "8x4 two-level sums a thread, 2 groups along k"),
    tile_variant("32x32", k32x32, "4x4 two-level sums a thread, 4 groups along k"),
    tile_variant("16x16", k16x16, "4x2 two-level sums a thread, 8 groups along k"),
    tile_variant("shallow", kShallow, "tile 128x128, k up to 128"),
};

}  // namespace

GEMMDOCK_CUDA_PLUGIN(TilePolicy, "fp32_tiled", "1.0", kVariants)

}  // namespace gemmdock::plugin
