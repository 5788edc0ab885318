// Products in which m or n is small. A variant is named for the width that it covers while it reads the large operand
// once. It takes up to twice that width in two passes, and the widest variant takes any.
#include <gemmdock/plugin.hpp>

#include <algorithm>

#include "kernels/simt/tile_shapes.hpp"
#include "plugins/common/tile_policy.hpp"
#include "plugins/skinny/vector_policy.hpp"

namespace gemmdock::plugin {
namespace {

namespace simt = kernels::simt;

// The one variant with no tile stands for the matrix-vector kernels.
struct SkinnyPolicy {
  static Answer query(const Problem& problem, const Device& device, const Variant& variant) {
    if (variant.data != nullptr) return TilePolicy::query(problem, device, variant);
    if (std::min(problem.m, problem.n) > 1) return decline("neither m nor n is 1");
    return VectorPolicy::query(problem, device);
  }
  static void record(const Call& call, Recorder& recorder) {
    if (call.variant.data != nullptr) return TilePolicy::record(call, recorder);
    VectorPolicy::record(call, recorder);
  }
};

constexpr TileKernel kWidth4{simt::kSkinny4, &TileShares::skinny_4, "sgemm_skinny_4", "sgemm_skinny_4_depth_major", 8};
constexpr TileKernel kWidth4Tall{simt::kSkinny4Tall, &TileShares::skinny_4_tall, "sgemm_skinny_4_tall",
                                 "sgemm_skinny_4_tall_depth_major", 8};
constexpr TileKernel kWidth8{simt::kSkinny8, &TileShares::skinny_8, "sgemm_skinny_8", "sgemm_skinny_8_depth_major", 16};
constexpr TileKernel kWidth16{simt::kSkinny16, &TileShares::skinny_16, "sgemm_skinny_16", "sgemm_skinny_16_depth_major",
                              32};
constexpr TileKernel kWidth32{simt::kSkinny32, &TileShares::skinny_32, "sgemm_skinny_32",
                              "sgemm_skinny_32_depth_major"};

constexpr std::array kVariants{
    tile_variant("width4", kWidth4, "tile 32x4x64, 4 stages, 4x4 sums a thread, 16 groups"),
    tile_variant("width4_tall", kWidth4Tall, "tile 256x4x16, 4 stages, 4x4 sums a thread, 4 groups"),
    tile_variant("width8", kWidth8, "tile 64x8x32, 4 stages, 4x4 sums a thread, 4 groups"),
    tile_variant("width16", kWidth16, "tile 128x16x32, 4 stages, 4x8 sums a thread, 4 groups"),
    tile_variant("width32", kWidth32, "tile 128x32x32, 3 stages, 8x8 sums a thread, 2 groups"),
    variant("vector", GEMMDOCK_CLASS_STRICT | GEMMDOCK_CLASS_FP32,
            {.parameters = "m or n is 1, with no shared memory for the matrix", .features = kEpilogueFeatures}),
};

}  // namespace

GEMMDOCK_CUDA_PLUGIN(SkinnyPolicy, "skinny", "1.0", kVariants)

}  // namespace gemmdock::plugin
