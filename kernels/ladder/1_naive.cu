// Level 1: the definition of the product, with one thread for each element of C.
//
// The 32 lanes of a warp take 32 columns, as the textbook's loop order suggests. But matrices are stored by column, so
// each load of B touches 32 cache lines to use 4 bytes of each, and the warp waits while they are served one by one.
#include "kernels/common/tile_grid.cuh"
#include "kernels/ladder/element.cuh"
#include "kernels/ladder/levels.hpp"

namespace gemmdock::kernels::ladder {

extern "C" __global__ void __launch_bounds__(kNaive.threads)
    sgemm_naive(const __grid_constant__ Gemm gemm, const TileGrid grid) {
  const TileOrigin origin = tile_of_block<kNaive.rows, kNaive.columns>(grid);
  const int row = threadIdx.x / kNaive.columns;
  const int column = threadIdx.x % kNaive.columns;
  multiply_element(gemm, origin.batch, origin.row + row, origin.column + column);
}

}  // namespace gemmdock::kernels::ladder
