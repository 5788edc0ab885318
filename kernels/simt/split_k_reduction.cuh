// The second launch of a split-K that goes through the workspace: adds the partials in a fixed order, and writes C.
#pragma once

#include <cstdint>

#include "kernels/common/epilogue.cuh"
#include "kernels/ptx/dependent_launch.cuh"
#include "kernels/simt/lane_sum.cuh"
#include "kernels/simt/tile_shape.hpp"

namespace gemmdock::kernels::simt {

// Each team of lanes makes four rows of one column. The partials hold fewer than 2^31 vectors in all.
// NOLINTNEXTLINE(misc-definitions-in-headers): each plugin is one unit, and needs this kernel among its own.
extern "C" __global__ void __launch_bounds__(kReductionThreads)
    sgemm_split_k_reduction(const __grid_constant__ Gemm gemm, const Partials partials) {
  const int lanes = 1 << partials.lane_bits;
  const int lane = threadIdx.x % lanes;
  const uint32_t column_vectors = partials.column_stride / 4;
  const uint32_t matrix_vectors = column_vectors * gemm.n;
  const uint32_t team = (blockIdx.x * kReductionThreads + threadIdx.x) >> partials.lane_bits;
  const uint32_t batch = team / matrix_vectors;
  const uint32_t vector = team % matrix_vectors;
  const bool inside = batch < gemm.batch;
  if (is_called_off(gemm)) return;
  ptx::wait_for_prior_grids();

  float4 sum{};
  if (inside) {
    const auto* first =
        reinterpret_cast<const float4*>(partials.data) + batch * partials.count * matrix_vectors + vector;
#pragma unroll 1
    for (int partial = lane; partial < partials.count; partial += kPartialsInFlight * lanes) {
      float4 terms[kPartialsInFlight] = {};
#pragma unroll
      for (int index = 0; index < kPartialsInFlight; ++index) {
        if (partial + index * lanes < partials.count) terms[index] = first[(partial + index * lanes) * matrix_vectors];
      }
#pragma unroll
      for (const float4& term : terms) add_to(sum, term);
    }
  }
  sum = {lane_sum(sum.x, lanes), lane_sum(sum.y, lanes), lane_sum(sum.z, lanes), lane_sum(sum.w, lanes)};
  if (inside && lane == 0) Epilogue(gemm, batch).store(vector % column_vectors * 4, vector / column_vectors, sum);
}

}  // namespace gemmdock::kernels::simt
