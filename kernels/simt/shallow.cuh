// Products with so short a k that writing C is what counts. Memory is about twice as slow to take parts of sectors, so
// each column's share of a tile is moved up to start at a whole one, at any alignment and leading dimension.
//
// A warp takes columns that all move by the same number of rows. Each lane keeps four rows of A in its registers.
#pragma once

#include <bit>
#include <cstdint>

#include "kernels/common/epilogue.cuh"
#include "kernels/common/tile_grid.cuh"
#include "kernels/ptx/async_copy.cuh"
#include "kernels/ptx/dependent_launch.cuh"
#include "kernels/ptx/shared_memory.cuh"
#include "kernels/simt/shallow_shape.hpp"

namespace gemmdock::kernels::simt {

// Some lines of an operand in shared memory, as ShallowTile lays them out.
template <int Depth, int Period>
struct InterleavedLines {
  static constexpr int kPitch = Panel<4, Depth, PanelOrder::kDepthAdjacent>::kLineStride;
  static constexpr int kLanes = std::bit_ceil(unsigned{Depth});  // That copy one line, if k is adjacent.
  float* values;
  int run;

  [[nodiscard]] __device__ __forceinline__ float* at(uint32_t line) const {
    return values + (line % Period * run + line / Period) * kPitch;
  }

  // Starts copying `count` lines from `first` on, with zeros outside [0, end) and past k.
  __device__ __forceinline__ void copy(const Input& input, int64_t batch, int64_t first, int count, int64_t end,
                                       int k) const {
    const float* corner = matrix_of(input, batch) + first * input.line_stride;
    const int before = first < 0 ? static_cast<int>(-first) : 0;
    const int inside = static_cast<int>(min(end - first, int64_t{count}));
    const int thread = threadIdx.x;
    if (input.depth_stride == 1) {
      constexpr int kLinesAtOnce = kShallowThreads / kLanes;
      const int depth = thread % kLanes;
      const float* source = corner + thread / kLanes * input.line_stride + depth;
#pragma unroll 4
      for (int line = thread / kLanes; line < count && depth < Depth; line += kLinesAtOnce) {
        ptx::copy_async_or_zero<4>(at(line) + depth, source, line >= before && line < inside && depth < k);
        source += kLinesAtOnce * input.line_stride;
      }
    } else {
      constexpr int kWarps = kShallowThreads / 32;
#pragma unroll 1
      for (int line = thread % 32; line < count; line += 32) {
        const int depths = line >= before && line < inside ? k - thread / 32 : 0;
        const float* source = corner + line + thread / 32 * input.depth_stride;
#pragma unroll
        for (int depth = 0; depth < Depth; depth += kWarps, source += kWarps * input.depth_stride) {
          ptx::copy_async_or_zero<4>(at(line) + thread / 32 + depth, source, depth < depths);
        }
      }
    }
  }
};

template <int Depth>
struct FourRows {
  float4 values[4][Depth / 4];

  __device__ __forceinline__ FourRows(const InterleavedLines<Depth, 4>& lines, uint32_t first) {
#pragma unroll
    for (int i = 0; i < Depth; ++i) values[i % 4][i / 4] = reinterpret_cast<float4*>(lines.at(first + i % 4))[i / 4];
  }

  // Several columns at once give the multiply-adds independent work while they wait for each other.
  template <int Count>
  __device__ __forceinline__ void multiply(const float* const (&columns)[Count], float4 (&products)[Count]) const {
    float sums[Count][4] = {};
#pragma unroll
    for (int i = 0; i < Depth / 4; ++i) {
      float4 factors[Count];
#pragma unroll
      for (int column = 0; column < Count; ++column)
        factors[column] = reinterpret_cast<const float4*>(columns[column])[i];
#pragma unroll
      for (int term = 0; term < 16 * Count; ++term) {
        const int part = term / (4 * Count);
        const int column = term / 4 % Count;
        const int row = column % 2 == 0 ? term % 4 : 3 - term % 4;  // So each shares an operand with the one before.
        const auto of = [&](const float4& four) {
          return part == 0 ? four.x : part == 1 ? four.y : part == 2 ? four.z : four.w;
        };
        sums[column][row] = fmaf(of(values[row][i]), of(factors[column]), sums[column][row]);
      }
    }
#pragma unroll
    for (int i = 0; i < Count; ++i) products[i] = {sums[i][0], sums[i][1], sums[i][2], sums[i][3]};
  }
};

// A lane's share of the columns that move alike: `count` of them, `step` apart in C and `b_step` apart in B's lines.
struct ShallowColumns {
  int64_t row, column;
  int count, step;
  const float* b;
  int b_step;
};

// Bit r says whether the lane's row r lies inside C.
constexpr uint32_t kAllFourRows = 15;

__device__ __forceinline__ void write_rows(float* place, float4 values, uint32_t inside) {
  if (inside == kAllFourRows) return Epilogue::write(place, values);
  if ((inside & 1) != 0) place[0] = values.x;
  if ((inside & 2) != 0) place[1] = values.y;
  if ((inside & 4) != 0) place[2] = values.z;
  if ((inside & 8) != 0) place[3] = values.w;
}

__device__ __forceinline__ float4 read_rows(const float* place, uint32_t inside) {
  if (inside == kAllFourRows) return *reinterpret_cast<const float4*>(place);
  return {(inside & 1) != 0 ? place[0] : 0, (inside & 2) != 0 ? place[1] : 0, (inside & 4) != 0 ? place[2] : 0,
          (inside & 8) != 0 ? place[3] : 0};
}

template <int Depth>
__device__ __forceinline__ void store_columns(const Gemm& gemm, const Epilogue& epilogue, const FourRows<Depth>& rows,
                                              ShallowColumns own) {
  uint32_t inside = 0;
#pragma unroll
  for (int i = 0; i < 4; ++i) inside |= own.row + i >= 0 && own.row + i < gemm.m ? 1U << i : 0;
  float* place = epilogue.address(own.row, own.column);
  const int64_t stride = own.step * gemm.c.column_stride;
  if (epilogue.only_scales()) {
#pragma unroll 1
    for (; own.count > 0; own.count -= 2, own.b += 2 * own.b_step, place += 2 * stride) {
      float4 sums[2];
      rows.multiply({own.b, own.count > 1 ? own.b + own.b_step : own.b}, sums);
      write_rows(place, epilogue.times_alpha(sums[0]), inside);
      if (own.count > 1) write_rows(place + stride, epilogue.times_alpha(sums[1]), inside);
    }
    return;
  }

  // Several columns of C are read at once, so that their waits overlap.
  constexpr int kAtOnce = Depth <= 16 ? 4 : 2;
#pragma unroll 1
  for (; own.count > 0; own.count -= kAtOnce) {
    float4 old[kAtOnce];
#pragma unroll
    for (int i = 0; i < kAtOnce; ++i) {
      old[i] = epilogue.reads_c() && i < own.count ? read_rows(place + i * stride, inside) : float4{};
    }
#pragma unroll
    for (int i = 0; i < kAtOnce && i < own.count; ++i, own.b += own.b_step, place += stride, own.column += own.step) {
      float4 sums[1];
      rows.multiply({own.b}, sums);
      float4 values = epilogue.blend(epilogue.times_alpha(sums[0]), old[i]);
      if (epilogue.has_bias_or_activation()) {
#pragma unroll 1
        for (int row = 0; row < 4; ++row) {
          const bool exists = (inside >> row & 1) != 0;
          values = {values.y, values.z, values.w,
                    exists ? epilogue.bias_and_activate(own.row + row, own.column, values.x) : 0};
        }
      }
      write_rows(place, values, inside);
    }
  }
}

template <int Depth>
__device__ __forceinline__ void multiply_shallow(const Gemm& gemm, const ShallowSchedule& schedule) {
  // Schedule.
  const ShallowTile& tile = schedule.tile;
  uint32_t index = blockIdx.x;
  const uint32_t batch = divide(index, schedule.matrix_tiles);
  const int64_t first_column = int64_t{divide(index, schedule.row_tiles)} * tile.columns;
  const int64_t first_row = int64_t{index} * tile.rows;
  const int columns = static_cast<int>(min(gemm.n - first_column, int64_t{tile.columns}));
  const InterleavedLines<Depth, 4> a{ptx::dynamic_shared_floats(), tile.a_run};
  const InterleavedLines<Depth, kSectorFloats> b{a.values + 4 * a.run * a.kPitch, tile.b_run};
  ptx::wait_for_prior_grids();

  // Load.
  a.copy(gemm.a, batch, first_row - kSectorFloats, tile.rows + kSectorFloats, gemm.m, static_cast<int>(gemm.k));
  b.copy(gemm.b, batch, first_column, columns, gemm.n, static_cast<int>(gemm.k));
  ptx::commit_copies();
  const Epilogue epilogue(gemm, batch);
  ptx::wait_for_copies<0>();
  __syncthreads();

  // Multiply and store.
  const int own_row = threadIdx.x % (1 << tile.row_lane_bits) * 4;
  const int column_lanes = 32 >> tile.row_lane_bits;
  const int step = kSectorFloats * column_lanes;
#pragma unroll 1
  for (int phase = threadIdx.x / 32; phase < min(kSectorFloats, columns); phase += kShallowThreads / 32) {
    const auto address = reinterpret_cast<uintptr_t>(epilogue.address(0, first_column + phase));
    const int row = own_row - static_cast<int>(address / sizeof(float) % kSectorFloats);
    const int column = phase + kSectorFloats * static_cast<int>(threadIdx.x % 32 >> tile.row_lane_bits);
    const int count = ((columns - column + step - 1) / kSectorFloats << tile.row_lane_bits) / 32;
    store_columns(gemm, epilogue, FourRows<Depth>(a, row + kSectorFloats),
                  {first_row + row, first_column + column, count, step, b.at(column), column_lanes * b.kPitch});
  }
}

}  // namespace gemmdock::kernels::simt
