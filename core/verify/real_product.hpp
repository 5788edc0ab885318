// Any routine as one product of full, real matrices, which is all that the reference computes. A complex element is two
// rows of C and of B, and the block [re -im; im re] of A.
#pragma once

#include <memory>
#include <vector>

#include "core/verify/matrix.hpp"

namespace gemmdock::verify {

class RealProduct {
 public:
  // Copies the operands that are not full and real already. The triangle of a solve must be on the left.
  explicit RealProduct(const Product& product);

  // Of a matrix that is laid out as the product's C. It lives as long as this object.
  Matrix real_view(const void* result);

  // Of a solve: A X / alpha, which must come out as `c`.
  RealProduct residual_of(const void* solution) const;

  // The sum of each row of the result times the weights, without computing the result.
  std::vector<double> project(const std::vector<double>& weights) const;

  Matrix a, b, c;
  std::complex<double> alpha, beta;
  Product original;
  std::vector<uint8_t> may_not_be_finite;  // Of a solve, by column: A is singular, or an input is huge or not finite.

 private:
  Matrix allocate(int64_t rows, int64_t columns);
  Matrix expand(const Matrix& matrix, bool to_blocks);

  std::vector<std::shared_ptr<float[]>> copies_;
};

// What one part of `scalar` times a complex value gains from the value's other part.
inline double cross_factor(std::complex<double> scalar, int64_t row) {
  return row % 2 == 0 ? -scalar.imag() : scalar.imag();
}

}  // namespace gemmdock::verify
