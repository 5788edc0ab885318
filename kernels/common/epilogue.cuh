// The last phase of every kernel: turns sums into elements of C.
#pragma once

#include <cstdint>

#include "kernels/common/gemm.hpp"
#include "kernels/common/matrix.cuh"

namespace gemmdock::kernels {

// Writes one matrix of the batch. The constructor may read global memory, so in a dependent launch it must follow
// wait_for_prior_grids(). Rows and columns count from the matrix's corner; stores outside the matrix are dropped.
class Epilogue {
 public:
  __device__ __forceinline__ Epilogue(const Gemm& gemm, int64_t batch)
      : matrix_(matrix_of(gemm.c, batch)),
        rows_(gemm.m),
        columns_(gemm.n),
        column_stride_(gemm.c.column_stride),
        alpha_(gemm.c.device_alpha != nullptr ? *gemm.c.device_alpha : gemm.c.alpha),
        beta_(gemm.c.device_beta != nullptr ? *gemm.c.device_beta : gemm.c.beta) {}

  [[nodiscard]] __device__ __forceinline__ float alpha() const { return alpha_; }
  [[nodiscard]] __device__ __forceinline__ bool reads_c() const { return beta_ != 0; }
  [[nodiscard]] __device__ __forceinline__ float* address(int64_t row, int64_t column) const {
    return matrix_ + column * column_stride_ + row;
  }

  // Every element passes through here. `product` is alpha times the sum; `old` is C's element if reads_c(), else 0.
  [[nodiscard]] __device__ __forceinline__ float finish(int64_t /*row*/, int64_t /*column*/, float product,
                                                        float old) const {
    // With alpha = 0 the product is NaN wherever A or B is not finite, and BLAS says that must not reach C.
    return fmaf(beta_, old, alpha_ == 0 ? 0.0F : product);
  }

  __device__ __forceinline__ void store(int64_t row, int64_t column, float sum) const {
    store_product(row, column, alpha_ * sum);
  }

  // Stores four consecutive rows, in one access where edges and alignment allow it.
  __device__ __forceinline__ void store(int64_t row, int64_t column, float4 sums) const {
    store_product(row, column, times_alpha(sums));
  }

  // For kernels that apply alpha() themselves.
  __device__ __forceinline__ void store_product(int64_t row, int64_t column, float product) const {
    if (row < rows_ && column < columns_) store_product_inside(row, column, product);
  }

  __device__ __forceinline__ void store_product(int64_t row, int64_t column, float4 products) const {
    if (column >= columns_) return;
    if (row + 4 <= rows_ && is_aligned<4>(address(row, column))) {
      store_product_inside(row, column, products);
      return;
    }
    if (row < rows_) store_product_inside(row, column, products.x);
    if (row + 1 < rows_) store_product_inside(row + 1, column, products.y);
    if (row + 2 < rows_) store_product_inside(row + 2, column, products.z);
    if (row + 3 < rows_) store_product_inside(row + 3, column, products.w);
  }

  // Whether the tile that ends before this row and column lies inside C, with every fourth row aligned. One such test
  // lets a whole tile use the unchecked stores below.
  [[nodiscard]] __device__ __forceinline__ bool holds_aligned_tile(int64_t end_row, int64_t end_column) const {
    return end_row <= rows_ && end_column <= columns_ && is_aligned<4>(matrix_) && column_stride_ % 4 == 0;
  }

  __device__ __forceinline__ void store_inside(int64_t row, int64_t column, float4 sums) const {
    store_product_inside(row, column, times_alpha(sums));
  }

  __device__ __forceinline__ void store_product_inside(int64_t row, int64_t column, float product) const {
    float* element = address(row, column);
    *element = finish(row, column, product, reads_c() ? *element : 0.0F);
  }

  __device__ __forceinline__ void store_product_inside(int64_t row, int64_t column, float4 products) const {
    auto* elements = reinterpret_cast<float4*>(address(row, column));
    const float4 old = reads_c() ? *elements : float4{};
    *elements = {finish(row, column, products.x, old.x), finish(row + 1, column, products.y, old.y),
                 finish(row + 2, column, products.z, old.z), finish(row + 3, column, products.w, old.w)};
  }

 private:
  [[nodiscard]] __device__ __forceinline__ float4 times_alpha(float4 sums) const {
    return {alpha_ * sums.x, alpha_ * sums.y, alpha_ * sums.z, alpha_ * sums.w};
  }

  float* matrix_;
  int64_t rows_, columns_, column_stride_;
  float alpha_, beta_;
};

}  // namespace gemmdock::kernels
