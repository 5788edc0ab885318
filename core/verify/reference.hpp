// Products in double precision: parts of A B from OpenBLAS, and matrix-vector products that touch every element.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "core/verify/matrix.hpp"

namespace gemmdock::verify {

// Some rows or columns of a matrix: the listed ones or, with no list, the first `count`.
struct Lines {
  int64_t count = 0;
  std::vector<int64_t> list{};

  int64_t operator[](int64_t i) const { return list.empty() ? i : list[i]; }
};

// A B and |A||B| where some rows and columns cross, for every matrix of the batch; column-major and packed.
struct Panel {
  Lines rows, columns;
  int64_t first_matrix = 0, batch = 0;
  std::unique_ptr<double[]> product, magnitude;
};

Panel multiply_panel(const Matrix& a, const Matrix& b, Lines rows, Lines columns);

// For each row of each matrix, the sum of its elements times the weights, and the sum of their magnitudes.
struct Projection {
  std::vector<double> sum, magnitude;
};

// `weights` holds one vector for all matrices, or one for each.
Projection project(const Matrix& matrix, const std::vector<double>& weights);

// The version and kernel set of the OpenBLAS in use.
std::string reference_library();

}  // namespace gemmdock::verify
