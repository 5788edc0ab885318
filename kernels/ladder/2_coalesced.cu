// Level 2: the lanes of a warp take 32 rows instead of 32 columns.
//
// With no transposes, a warp now reads 32 adjacent floats of A and one float of B, and writes 32 adjacent floats of C.
// Each of these is one cache line, where level 1 touched up to 32. Every multiply-add still needs two loads.
#include "kernels/common/tile_grid.cuh"
#include "kernels/ladder/element.cuh"
#include "kernels/ladder/levels.hpp"

namespace gemmdock::kernels::ladder {

extern "C" __global__ void __launch_bounds__(kCoalesced.threads)
    sgemm_coalesced(const __grid_constant__ Gemm gemm, const TileGrid grid) {
  const TileOrigin origin = tile_of_block<kCoalesced.rows, kCoalesced.columns>(grid);
  const int row = threadIdx.x % kCoalesced.rows;
  const int column = threadIdx.x / kCoalesced.rows;
  multiply_element(gemm, origin.batch, origin.row + row, origin.column + column);
}

}  // namespace gemmdock::kernels::ladder
