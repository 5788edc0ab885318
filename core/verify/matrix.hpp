// Strided views of the operands of a routine in host memory.
#pragma once

#include <gemmdock/gemmdock.h>

#include <algorithm>
#include <complex>
#include <cstdint>

namespace gemmdock::verify {

using Scalar = std::complex<float>;

enum class Triangle : uint8_t { kBoth, kLower, kUpper };
enum class Diagonal : uint8_t { kStored, kUnit, kReal };

struct Range {
  int64_t first, size;

  bool holds(int64_t index) const { return index >= first && index < first + size; }
};

// A batch of matrices. Strides count elements, and one of row_stride and column_stride is 1.
struct Matrix {
  float* data = nullptr;
  int64_t rows = 0, columns = 0, batch = 1;
  int64_t row_stride = 1, column_stride = 1, batch_stride = 0;
  int64_t parts = 1;  // The floats in an element: 2 if it is complex.
  bool is_conjugate = false;
  Triangle triangle = Triangle::kBoth;  // What is stored. The rest stands for zeros, or for the mirror image.
  bool is_symmetric = false;
  Diagonal diagonal = Diagonal::kStored;

  // The first part of the element, as it is stored.
  float& at(int64_t matrix, int64_t row, int64_t column) const {
    return data[(matrix * batch_stride + row * row_stride + column * column_stride) * parts];
  }
  Range stored_rows(int64_t column) const {
    const int64_t first = triangle == Triangle::kLower ? column : 0;
    return {first, (triangle == Triangle::kUpper ? column + 1 : rows) - first};
  }
  Matrix transposed() const {
    Matrix other = *this;
    std::swap(other.rows, other.columns);
    std::swap(other.row_stride, other.column_stride);
    if (has_triangle()) other.triangle = triangle == Triangle::kLower ? Triangle::kUpper : Triangle::kLower;
    return other;
  }
  Matrix only(int64_t matrix) const {
    Matrix one = with_data(data + matrix * batch_stride * parts);
    one.batch = 1;
    one.batch_stride = 0;
    return one;
  }
  Matrix with_data(const void* other) const {
    Matrix moved = *this;
    moved.data = static_cast<float*>(const_cast<void*>(other));
    return moved;
  }
  int64_t elements() const { return rows * columns * batch; }
  bool has_triangle() const { return triangle != Triangle::kBoth; }
  bool is_triangular() const { return has_triangle() && !is_symmetric; }
};

enum class Form : uint8_t {
  kProduct,
  kPlusTranspose,  // A B + (A B)^T takes the place of A B.
  kSolve           // Of A and B, one is triangular and the other stands for the result: A B = alpha C.
};

// activation(alpha A B + beta C + bias), with any transposes already in the strides. C holds the values before the
// call; it is read only when beta is not zero or for a solve, and A and B only when alpha is not zero.
struct Product {
  Matrix a, b, c;
  Scalar alpha = 1, beta = 0;
  Matrix bias{};  // Unless its data is null: of C's size, with a stride of 0 where it repeats.
  gemmdock_activation activation = GEMMDOCK_ACTIVATION_NONE;
  Form form = Form::kProduct;

  bool has_epilogue() const { return bias.data != nullptr || activation != GEMMDOCK_ACTIVATION_NONE; }
  bool is_solve() const { return form == Form::kSolve && alpha != Scalar(); }
  // The real products in each part of an element.
  int64_t terms() const { return a.columns * c.parts * (form == Form::kPlusTranspose ? 2 : 1); }
  // What computes the transpose of C.
  Product transposed() const {
    return {b.transposed(), a.transposed(), c.transposed(), alpha, beta, bias.transposed(), activation, form};
  }
};

}  // namespace gemmdock::verify
