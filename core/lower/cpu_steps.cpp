// The host's steps for matrices in host memory.
#include <algorithm>
#include <array>

#include "core/lower/host_steps.hpp"
#include "kernels/level3/elements.hpp"

namespace gemmdock::core::lower {
namespace {

using namespace kernels::level3;

// In tiles, so that a step which transposes stays in the cache.
template <class Number, class Step>
void for_each_element(const Step& step) {
  const auto [rows, columns, batch] = step.extent;
  const int64_t tile_rows = reads_across(step) ? 128 : rows;
  for (int64_t matrix = 0; matrix < batch; ++matrix) {
    for (int64_t top = 0; top < rows; top += tile_rows) {
      for (int64_t column = 0; column < columns; column += Share::kCount) {
        for (int64_t row = top; row < std::min(top + tile_rows, rows); ++row)
          work_on<Number>(step, {matrix, row, column, 1});
      }
    }
  }
}

// Takes several columns at once, along which the loops become vector code.
template <class Number>
void substitute(const Solve& solve, int64_t first_column) {
  constexpr int64_t kWidth = SolveShape::kColumns;
  using Row = std::array<Number, kWidth>;
  const auto [a, b] = as_lower<Number>(solve);
  const int64_t order = solve.extent.rows, width = std::min(kWidth, solve.extent.columns - first_column);
  const auto read = [&](Number value) { return solve.a.is_conjugated ? conjugate(value) : value; };
  const auto alpha = value_of<Number>(solve.alpha);
  std::array<Row, solve_shape(kIsComplex<Number>).order> solved;
  for (int64_t row = 0; row < order; ++row) {
    Row sums{};
    for (int64_t depth = 0; depth < row; ++depth) {
      const Number factor = read(a(row, depth));
      for (int64_t column = 0; column < kWidth; ++column)
        sums[column] = multiply_add(factor, solved[depth][column], sums[column]);
    }
    solved[row] = {};
    for (int64_t column = 0; column < width; ++column) {
      Number& value = b(row, first_column + column);
      value = scaled(alpha, value) - sums[column];
      if (solve.a.form != Form::kUnitTriangular) value = quotient(value, read(a(row, row)));
      solved[row][column] = value;
    }
  }
}

void run_step(const Copy& copy) {
  copy.to.is_complex ? for_each_element<Complex>(copy) : for_each_element<float>(copy);
}

void run_step(const Merge& merge) {
  merge.c.is_complex ? for_each_element<Complex>(merge) : for_each_element<float>(merge);
}

void run_step(const Solve& solve) {
  for (int64_t column = 0; column < solve.extent.columns; column += SolveShape::kColumns)
    (solve.b.is_complex ? substitute<Complex> : substitute<float>)(solve, column);
}

void run_step(const Mend& mend) {
  for (int64_t column = 0; column < mend.extent.columns; ++column) {
    if (!needs_mending(mend, 0, mend.extent.rows, column)) continue;
    for (int64_t row = 0; row < mend.extent.rows; ++row) mend_row(mend, row, column, column + 1);
  }
}

}  // namespace

void run_on_cpu(const HostStep& step) {
  std::visit([](const auto& one) { run_step(one); }, step);
}

}  // namespace gemmdock::core::lower
