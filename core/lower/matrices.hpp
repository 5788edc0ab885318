// Views of a call's matrices. None of these follows a pointer.
#pragma once

#include <gemmdock/plugin.h>

#include "kernels/level3/arguments.hpp"

namespace gemmdock::core::lower {

using kernels::level3::Extent;
using kernels::level3::Form;
using kernels::level3::Matrix;
using kernels::level3::Scalar;
using kernels::level3::Sums;

inline constexpr Scalar kZero{0}, kOne{1}, kMinusOne{-1};

constexpr bool is_known_real(const Scalar& scalar) { return scalar.on_device == nullptr && scalar.imaginary == 0; }
constexpr int64_t bytes_per_element(const Matrix& matrix) { return matrix.is_complex ? 8 : 4; }

constexpr Matrix transposed(Matrix matrix) {
  matrix.is_transposed = !matrix.is_transposed;
  matrix.is_lower = !matrix.is_lower;
  matrix.diagonal = -matrix.diagonal;
  return matrix;
}

constexpr Matrix conjugated(Matrix matrix) {
  matrix.is_conjugated = matrix.is_complex && !matrix.is_conjugated;
  return matrix;
}

// By the transpose of a gemmdock_problem.
constexpr Matrix operated(const Matrix& matrix, uint32_t transpose) {
  return transpose == 0 ? matrix : transposed(transpose == 1 ? matrix : conjugated(matrix));
}

// From this element and this matrix of the batch on.
constexpr Matrix block(Matrix matrix, int64_t row, int64_t column, int64_t batch = 0) {
  matrix.offset += matrix.is_transposed ? column + row * matrix.leading : row + column * matrix.leading;
  matrix.offset += batch * matrix.stride;
  if (matrix.matrices != nullptr) matrix.matrices += batch;
  matrix.diagonal += row - column;
  return matrix;
}

// For a block that lies wholly in the stored triangle.
constexpr Matrix general(Matrix matrix) {
  matrix.form = Form::kGeneral;
  return matrix;
}

// The parts of each stored column's elements, one under the other.
constexpr Matrix as_real(Matrix matrix) {
  if (!matrix.is_complex) return matrix;
  matrix.is_complex = false;
  matrix.offset *= 2;
  matrix.leading *= 2;
  matrix.stride *= 2;
  return matrix;
}

}  // namespace gemmdock::core::lower
