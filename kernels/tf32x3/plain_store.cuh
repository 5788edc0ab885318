// The fused kernel's quick stores, where FusedProblem::is_plain. Code that runs once a tile takes some five cycles an
// instruction, so they have few.
#pragma once

#include <cstdint>

#include "kernels/common/epilogue.cuh"
#include "kernels/ptx/hints.cuh"
#include "kernels/tf32x3/fused_unit.cuh"

namespace gemmdock::kernels::tf32x3 {

// Where A is wide. A piece is 16 rows x 32 columns, of which lane 4g + t has, at index 4j + 2s + c, row
// 8s + g of column 8j + 2t + c. Each j is a quarter.
class PlainStore {
 public:
  __device__ __forceinline__ PlainStore(const FusedProblem& problem, const FusedUnit& unit, int64_t first_row,
                                        int columns) {
    const Gemm& gemm = problem.gemm;
    const uint32_t lane = ptx::lane_number();
    const int64_t row = first_row + lane / 4 + lane / 4 % 2 * 7;
    columns_ = static_cast<int>(min(gemm.n - unit.narrow_line, int64_t{columns}));
    own_columns_ = row < gemm.m ? columns_ - static_cast<int>(lane % 4 * 2) : 0;
    stride_ = gemm.c.column_stride;
    alpha_ = gemm.c.alpha;
    corner_ = ptx::afresh(gemm.c.data + (unit.batch * problem.partials.value + unit.partial) * gemm.c.batch_stride +
                          (unit.narrow_line + lane % 4 * 2) * stride_ + row);
    if (gemm.c.bias.data != nullptr && row < gemm.m) {
      const float* const bias = gemm.c.bias.data + unit.batch * gemm.c.bias.batch_stride + row;
      biases_ = {bias[0], bias[1]};
    }
  }

  [[nodiscard]] __device__ __forceinline__ bool has_quarter(uint32_t index) const {
    return static_cast<int>(8 * index) < columns_;
  }

  __device__ __forceinline__ void store_quarter(float4 sums, uint32_t index) const {
    store_columns(sums, corner_ + 8 * index * stride_, own_columns_ - static_cast<int>(8 * index));
  }

  __device__ __forceinline__ void store_piece(const float* piece, uint32_t index) const {
    const int left = own_columns_ - static_cast<int>(32 * index);
    float* target = corner_ + 32 * index * stride_;
#pragma unroll
    for (int i = 0; i < 16; i += 4, target = ptx::afresh(target + 8 * stride_)) {
      store_columns({piece[i], piece[i + 1], piece[i + 2], piece[i + 3]}, target, left - 2 * i);
    }
  }

 private:
  // Neighbouring rows change hands, so that a store fills 64 bytes of a column rather than 32.
  __device__ __forceinline__ void store_columns(float4 sums, float* target, int left) const {
    const bool is_odd = (ptx::lane_number() & 4) != 0;
    const auto store = [&](int column, float upper, float lower) {
      const float received = __shfl_xor_sync(~0U, is_odd ? upper : lower, 4);
      const float2 pair{fmaf(is_odd ? received : upper, alpha_, biases_.x),
                        fmaf(is_odd ? lower : received, alpha_, biases_.y)};
      if (column < left) Epilogue::write(target + column * stride_, pair);
    };
    store(0, sums.x, sums.z), store(1, sums.y, sums.w);
  }

  float* corner_;
  int64_t stride_;
  int columns_, own_columns_;
  float alpha_;
  float2 biases_{-0.0F, -0.0F};
};

// Where B is wide, so that a piece has 16 columns x 32 rows.
class TransposedPlainStore {
 public:
  __device__ __forceinline__ TransposedPlainStore(const FusedProblem& problem, const FusedUnit& unit,
                                                  int64_t first_column) {
    const Gemm& gemm = problem.gemm;
    const uint32_t lane = ptx::lane_number();
    const int64_t column = first_column + lane / 8 * 2;
    const int64_t row = unit.narrow_line + lane % 8 * 2;
    own_rows_ = static_cast<int>(min(gemm.m - row, int64_t{INT32_MAX}));
    own_columns_ = static_cast<int>(min(gemm.n - column, int64_t{16}));
    stride_ = gemm.c.column_stride;
    alpha_ = gemm.c.alpha;
    corner_ = gemm.c.data + (unit.batch * problem.partials.value + unit.partial) * gemm.c.batch_stride +
              column * stride_ + row;
    if (gemm.c.bias.data != nullptr) biases_ = gemm.c.bias.data + unit.batch * gemm.c.bias.batch_stride + row;
  }

  // Neighbouring columns change hands, for the same reason.
  __device__ __forceinline__ void operator()(const float* piece, uint32_t index) const {
    const bool is_odd = (ptx::lane_number() & 4) != 0;
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      const int row = static_cast<int>(32 * index) + 16 * half;
      const int columns = row < own_rows_ ? own_columns_ : 0;
      const float2 bias =
          biases_ != nullptr && columns > 0 ? float2{biases_[row], biases_[row + 1]} : float2{-0.0F, -0.0F};
      const auto write = [&](int column, float x, float y) {
        const float2 pair{fmaf(x, alpha_, bias.x), fmaf(y, alpha_, bias.y)};
        if (column < columns) Epilogue::write(corner_ + column * stride_ + row, pair);
      };
#pragma unroll
      for (int s = 0; s < 2; ++s) {
        const float* const upper = piece + 8 * half + 2 * s;
        const float* const lower = upper + 4;
        const float x = __shfl_xor_sync(~0U, is_odd ? upper[0] : lower[0], 4);
        const float y = __shfl_xor_sync(~0U, is_odd ? upper[1] : lower[1], 4);
        write(8 * s, is_odd ? x : upper[0], is_odd ? y : upper[1]);
        write(8 * s + 1, is_odd ? lower[0] : x, is_odd ? lower[1] : y);
      }
    }
  }

 private:
  float* corner_;
  const float* biases_ = nullptr;
  int64_t stride_;
  int own_rows_, own_columns_;
  float alpha_;
};

}  // namespace gemmdock::kernels::tf32x3
