// Level 8: the warp's tile goes to the tensor cores, with mma.sync.
//
// One instruction makes 16 x 8 x 8 multiply-adds, where it made 32, so issuing instructions is no longer the limit.
// The price is accuracy: the inputs are TF32, which keeps 11 of FP32's 24 bits, and the error is 250 times as large.
#include "kernels/common/store_sums.cuh"
#include "kernels/ladder/copy_ring.cuh"
#include "kernels/ladder/mma_tile.cuh"

namespace gemmdock::kernels::ladder {

extern "C" __global__ void __launch_bounds__(kTf32Mma.threads, 2)
    sgemm_tf32_mma(const __grid_constant__ Gemm gemm, const TileGrid grid) {
  using Steps = CopyRing<kTf32Mma, 64, 64, kMmaDepth, 2>;
  const TileOrigin origin = tile_of_block<kTf32Mma.rows, kTf32Mma.columns>(grid);
  // A tensor core cuts the other 13 bits off, which is biased. Half a step more turns that into rounding.
  const auto rounded = [](float value) {
    constexpr uint32_t kSignAndExponent = 0xFF800000;
    return fmaf(__uint_as_float(__float_as_uint(value) & kSignAndExponent), 0x1p-11F, value);
  };
  MmaTile<64, 64, Steps::PanelA, Steps::PanelB> tile;

  Steps::for_each_slice(gemm, origin, tile, [&](const auto& a, const auto& b, int /*slice*/) {
    tile.add_product(a.map(rounded), b.map(rounded));
  });
  store_sums(gemm, Steps::warp_origin(origin), tile);
}

}  // namespace gemmdock::kernels::ladder
