// Strided views of the operands of a product in host memory.
#pragma once

#include <gemmdock/gemmdock.h>

#include <cstdint>

namespace gemmdock::verify {

// A batch of matrices. One of row_stride and column_stride is 1.
struct Matrix {
  float* data = nullptr;
  int64_t rows = 0, columns = 0, batch = 1;
  int64_t row_stride = 1, column_stride = 1, batch_stride = 0;

  float& at(int64_t matrix, int64_t row, int64_t column) const {
    return data[matrix * batch_stride + row * row_stride + column * column_stride];
  }
  Matrix transposed() const { return {data, columns, rows, batch, column_stride, row_stride, batch_stride}; }
  Matrix only(int64_t matrix) const {
    return {data + matrix * batch_stride, rows, columns, 1, row_stride, column_stride, 0};
  }
  Matrix with_data(const void* other) const {
    return {
        static_cast<float*>(const_cast<void*>(other)), rows, columns, batch, row_stride, column_stride, batch_stride};
  }
  int64_t elements() const { return rows * columns * batch; }
};

// activation(alpha A B + beta C + bias), with any transposes already in the strides. C holds the values before the
// call; it is read only when beta is not zero, and A and B only when alpha is not.
struct Product {
  Matrix a, b, c;
  float alpha = 1, beta = 0;
  Matrix bias{};  // Unless its data is null: of C's size, with a stride of 0 where it repeats.
  gemmdock_activation activation = GEMMDOCK_ACTIVATION_NONE;

  bool has_epilogue() const { return bias.data != nullptr || activation != GEMMDOCK_ACTIVATION_NONE; }
};

}  // namespace gemmdock::verify
