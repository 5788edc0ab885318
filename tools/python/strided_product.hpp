// Turns NumPy's matmul on strided arrays into GEMM calls, with no copy. Every fault is a std::invalid_argument.
#pragma once

#include <gemmdock/gemmdock.h>

#include <cstdint>
#include <vector>

namespace gemmdock::python {

using Extents = std::vector<int64_t>;

struct StridedArray {
  float* data;
  Extents shape, strides;  // Strides count elements.
  int64_t parts = 1;       // The floats in an element.
  bool is_conjugate = false;
};

// A vector on the left is a row and on the right a column, and the dimensions before the last two are broadcast.
Extents product_shape(const Extents& a, const Extents& b);

// Copies of `prototype` that together write `out`: one, unless the batch dimensions have no common stride.
std::vector<gemmdock_call> plan_calls(StridedArray a, StridedArray b, StridedArray out, const gemmdock_call& prototype);

}  // namespace gemmdock::python
