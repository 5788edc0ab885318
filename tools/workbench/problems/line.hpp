// Data is made a line at a time.
#pragma once

#include <algorithm>
#include <functional>
#include <span>

#include "core/verify/matrix.hpp"
#include "core/verify/random.hpp"

namespace gemmdock::verify {

constexpr int kOneTermExponent = -17;  // Of the values of the one-term families.

// A row of A or a column of B, to be filled.
struct Line {
  std::span<float> values{};
  bool of_a = false;
  int64_t index = 0, count = 0;  // This line, and how many the matrix has.
  Random own;                    // Differs for every line.
  Random shared;                 // The same for A and B.
  int64_t part = 0;              // 1 for the imaginary parts, which are a line of their own.
  int64_t repeats = 1;           // The terms of a sum, for each value here.
  Range stored{};                // The values that are in the matrix's triangle.
  bool has_unit_diagonal = false;

  int64_t depth() const { return static_cast<int64_t>(values.size()); }
  // Where the diagonal crosses this line, stretched to fit a matrix that is not square.
  int64_t diagonal() const { return static_cast<int64_t>(static_cast<double>(index) / count * depth()); }

  template <class Function>
  void map(Function function) const {
    for (int64_t p = 0; p < depth(); ++p) values[p] = function(values[p], p);
  }
  template <class Function>
  void map_normal(Function function) const {
    own.fill_normal(values);
    map(function);
  }
  void constant(float value) const { std::fill(values.begin(), values.end(), value); }
  void single(int64_t place, float value) const {
    constant(0);
    values[place] = value;
  }
};

using LineMaker = std::function<void(const Line&)>;

// `model` gives the lines their role, their repeats and the roots of their random numbers. What the matrix does not
// store gets kPoison.
void make_rows(const LineMaker& make_line, const Matrix& matrix, const Line& model);

}  // namespace gemmdock::verify
