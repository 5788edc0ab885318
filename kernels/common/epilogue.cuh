// The last phase of every kernel: turns sums into elements of C.
#pragma once

#include <cstdint>

#include "kernels/common/gemm.hpp"
#include "kernels/common/matrix.cuh"

namespace gemmdock::kernels {

// When L2 adds to C, it takes subnormal numbers for zero. That changes no sum with a term of this size or more.
constexpr float kLeastAddend = 0x1p-100F;

__device__ __forceinline__ float activate(Activation activation, float value) {
  if (activation == Activation::kRelu) return value < 0 ? 0.0F : value;  // Unlike fmaxf, this keeps a NaN.
  if (activation == Activation::kReluNanToZero) return fmaxf(value, 0.0F);
  if (activation != Activation::kGelu) return value;
  // The tanh form, as x * sigmoid(2 sqrt(2 / pi) (x + 0.044715 x^3)).
  return __fdividef(value, 1 + expf(-value * fmaf(0.07135482F * value, value, 1.5957691F)));
}

// Writes one matrix of the batch. The constructor may read global memory, so in a dependent launch it must follow
// wait_for_prior_grids(). Rows and columns count from the matrix's corner. A `Value` is a float, or a float4 of four
// consecutive rows.
class Epilogue {
 public:
  __device__ __forceinline__ Epilogue(const Gemm& gemm, int64_t batch)
      : gemm_(gemm),
        matrix_(matrix_of(gemm.c, batch)),
        batch_(batch),
        alpha_(gemm.c.device_alpha != nullptr ? *gemm.c.device_alpha : gemm.c.alpha),
        beta_(gemm.c.device_beta != nullptr ? *gemm.c.device_beta : gemm.c.beta) {}

  [[nodiscard]] __device__ __forceinline__ float alpha() const { return alpha_; }
  [[nodiscard]] __device__ __forceinline__ float beta() const { return beta_; }
  [[nodiscard]] __device__ __forceinline__ bool reads_c() const { return beta_ != 0; }
  [[nodiscard]] __device__ __forceinline__ bool has_bias_or_activation() const {
    return gemm_.c.bias.data != nullptr || gemm_.c.activation != Activation::kNone;
  }

  // Whether C is just alpha times the sums. One such test lets a whole tile skip finish().
  [[nodiscard]] __device__ __forceinline__ bool only_scales() const {
    return alpha_ != 0 && !reads_c() && !has_bias_or_activation();
  }

  // Whether C just gains alpha times the sums.
  [[nodiscard]] __device__ __forceinline__ bool only_adds() const {
    return alpha_ != 0 && beta_ == 1 && !has_bias_or_activation();
  }

  [[nodiscard]] __device__ __forceinline__ bool biases_columns() const {
    return gemm_.c.bias.data != nullptr && gemm_.c.bias.row_stride == 0;
  }

  // From `row` on. Null if the rows have none.
  [[nodiscard]] __device__ __forceinline__ const float* row_biases(int64_t row) const {
    const Bias& bias = gemm_.c.bias;
    return bias.data != nullptr && bias.row_stride != 0 ? bias.data + batch_ * bias.batch_stride + row : nullptr;
  }

  // Only if biases_columns().
  [[nodiscard]] __device__ __forceinline__ float column_bias(int64_t column) const {
    return gemm_.c.bias.data[batch_ * gemm_.c.bias.batch_stride + column];
  }

  [[nodiscard]] __device__ __forceinline__ bool has_aligned_columns() const {
    return is_aligned<4>(matrix_) && gemm_.c.column_stride % 4 == 0;
  }

  [[nodiscard]] __device__ __forceinline__ float* address(int64_t row, int64_t column) const {
    return matrix_ + column * gemm_.c.column_stride + row;
  }

  [[nodiscard]] __device__ __forceinline__ float times_alpha(float sum) const { return alpha_ * sum; }
  [[nodiscard]] __device__ __forceinline__ float4 times_alpha(float4 sums) const {
    return {alpha_ * sums.x, alpha_ * sums.y, alpha_ * sums.z, alpha_ * sums.w};
  }

  // What C holds at a place inside it, or 0 when C must not be read.
  template <class Value>
  [[nodiscard]] __device__ __forceinline__ Value old(int64_t row, int64_t column) const {
    return reads_c() ? *reinterpret_cast<const Value*>(address(row, column)) : Value{};
  }

  // The new value of a place inside C, from alpha times its sum and from old().
  [[nodiscard]] __device__ __forceinline__ float finish(int64_t row, int64_t column, float product, float old) const {
    const float value = blend(product, old);
    return has_bias_or_activation() ? bias_and_activate(row, column, value) : value;
  }

  [[nodiscard]] __device__ __forceinline__ float4 finish(int64_t row, int64_t column, float4 products,
                                                         float4 old) const {
    const float4 values = blend(products, old);
    if (!has_bias_or_activation()) return values;
    return {bias_and_activate(row, column, values.x), bias_and_activate(row + 1, column, values.y),
            bias_and_activate(row + 2, column, values.z), bias_and_activate(row + 3, column, values.w)};
  }

  // The two steps of finish(), for kernels that test has_bias_or_activation() once for many elements. With alpha = 0
  // the product is NaN wherever A or B is not finite, and BLAS says that this must not reach C.
  [[nodiscard]] __device__ __forceinline__ float blend(float product, float old) const {
    return fmaf(beta_, old, alpha_ == 0 ? 0.0F : product);
  }
  [[nodiscard]] __device__ __forceinline__ float4 blend(float4 products, float4 old) const {
    return {blend(products.x, old.x), blend(products.y, old.y), blend(products.z, old.z), blend(products.w, old.w)};
  }

  [[nodiscard]] __device__ __forceinline__ float bias_and_activate(int64_t row, int64_t column, float value) const {
    const Bias& bias = gemm_.c.bias;
    if (bias.data != nullptr) {
      value += bias.data[batch_ * bias.batch_stride + row * bias.row_stride + column * bias.column_stride];
    }
    return activate(gemm_.c.activation, value);
  }

  // Stores at any place and alignment, and drops what lies outside C.
  template <class Value>
  __device__ __forceinline__ void store(int64_t row, int64_t column, Value sums) const {
    store_product(row, column, times_alpha(sums));
  }

  // The same, for kernels that apply alpha() themselves.
  __device__ __forceinline__ void store_product(int64_t row, int64_t column, float product) const {
    if (row < gemm_.m && column < gemm_.n) store_product_inside(row, column, product);
  }

  __device__ __forceinline__ void store_product(int64_t row, int64_t column, float4 products) const {
    if (column >= gemm_.n) return;
    if (row + 4 <= gemm_.m && is_aligned<4>(address(row, column))) {
      store_product_inside(row, column, products);
      return;
    }
    // Rolled, since unrolled callers repeat this rare path many times.
#pragma unroll 1
    for (int64_t next = row; next < row + 4 && next < gemm_.m; ++next) {
      store_product_inside(next, column, products.x);
      products = {products.y, products.z, products.w, 0};
    }
  }

  // Unchecked: the place lies inside C, and is aligned for a Value.
  template <class Value>
  __device__ __forceinline__ void store_inside(int64_t row, int64_t column, Value sums) const {
    store_product_inside(row, column, times_alpha(sums));
  }

  template <class Value>
  __device__ __forceinline__ void store_product_inside(int64_t row, int64_t column, Value products) const {
    write(address(row, column), finish(row, column, products, old<Value>(row, column)));
  }

  // A plain assignment would do, but the compiler may break one of a float4 into four.
  template <class Value>
  __device__ __forceinline__ static void write(float* place, Value value) {
    __stwb(reinterpret_cast<Value*>(place), value);
  }

 private:
  const Gemm& gemm_;
  float* matrix_;
  int64_t batch_;
  float alpha_, beta_;
};

}  // namespace gemmdock::kernels
