#include "core/verify/real_product.hpp"

#include <array>
#include <cmath>
#include <mutex>

#include "core/verify/parallel.hpp"
#include "core/verify/reference.hpp"

namespace gemmdock::verify {
namespace {

constexpr int64_t kTile = 32;

Scalar value_at(const Matrix& matrix, int64_t item, int64_t row, int64_t column) {
  if (!matrix.stored_rows(column).holds(row)) {
    if (!matrix.is_symmetric) return 0;
    std::swap(row, column);
  }
  if (row == column && matrix.diagonal == Diagonal::kUnit) return 1;
  const float* const parts = &matrix.at(item, row, column);
  if (matrix.parts == 1 || (row == column && matrix.diagonal == Diagonal::kReal)) return parts[0];
  return {parts[0], matrix.is_conjugate ? -parts[1] : parts[1]};
}

// A few columns at a time, so that either order of the source stays in the cache.
void write_out(const Matrix& from, const Matrix& to, bool to_blocks) {
  const int64_t strips = ceil_div(from.columns, kTile);
  parallel_ranges(strips * from.batch, 1 + 1024 / (from.rows + 1), [&](int64_t first, int64_t last) {
    for (int64_t task = first; task < last; ++task) {
      const int64_t item = task / strips, left = task % strips * kTile;
      for (int64_t top = 0; top < from.rows; top += kTile) {
        for (int64_t column = left; column < std::min(left + kTile, from.columns); ++column) {
          for (int64_t row = top; row < std::min(top + kTile, from.rows); ++row) {
            const Scalar value = value_at(from, item, row, column);
            float* const target = &to.at(item, row * from.parts, to_blocks ? column * from.parts : column);
            target[0] = value.real();
            if (from.parts == 1) continue;
            target[1] = value.imag();
            if (!to_blocks) continue;
            target[to.column_stride] = -value.imag();
            target[to.column_stride + 1] = value.real();
          }
        }
      }
    }
  });
}

// Each row of a triangle has one column more than its neighbour, so B times the weights is a running sum.
std::vector<double> project_triangle(const Matrix& a, const Matrix& b, const Matrix& c,
                                     const std::vector<double>& weights) {
  std::vector<double> total(a.rows);
  std::mutex adding;
  parallel_ranges(a.columns, kTile, [&](int64_t first, int64_t last) {
    std::array<double, kTile> running{};
    std::vector<double> sums(a.rows);
    for (int64_t step = 0; step < c.columns; ++step) {
      const int64_t line = c.triangle == Triangle::kLower ? step : c.columns - 1 - step;
      for (int64_t p = first; p < last; ++p) {
        running[p - first] += b.at(0, p, line) * weights[line];
        for (int64_t row = line * c.parts; row < (line + 1) * c.parts; ++row)
          sums[row] += a.at(0, row, p) * running[p - first];
      }
    }
    const std::scoped_lock lock(adding);
    for (int64_t row = 0; row < a.rows; ++row) total[row] += sums[row];
  });
  return total;
}

std::vector<uint8_t> excuses_of_solve(const Product& solve, const Matrix& a, const Matrix& c) {
  constexpr double kHuge = 0x1p100;
  const auto magnitudes = [](const Matrix& matrix) {
    return project(matrix, std::vector<double>(matrix.columns)).magnitude;
  };
  bool has_no_solution = std::ranges::any_of(magnitudes(a), [](double sum) { return !std::isfinite(sum); });
  for (int64_t i = 0; i < solve.a.rows; ++i) has_no_solution |= value_at(solve.a, 0, i, i) == Scalar();
  std::vector<uint8_t> excuses;
  for (const double sum : magnitudes(c.transposed()))
    excuses.push_back(has_no_solution || !(sum * std::max(1.0F, std::abs(solve.alpha)) < kHuge) ? 1 : 0);
  return excuses;
}

}  // namespace

RealProduct::RealProduct(const Product& product) : alpha(product.alpha), beta(product.beta), original(product) {
  const int64_t m = product.c.rows * product.c.parts, n = product.c.columns, k = product.a.columns;
  const Matrix no_c{nullptr, m, n, product.c.batch};
  c = product.is_solve() || beta != 0.0 ? expand(product.c, false) : no_c;
  if (alpha == 0.0 || k == 0) {  // As in BLAS, A and B are then never read.
    alpha = 0;
    a = allocate(m, 0);
    b = allocate(0, n);
  } else if (product.form == Form::kPlusTranspose) {  // [A B^T] times [B; A^T]
    a = allocate(m, 2 * k);
    b = allocate(2 * k, n);
    write_out(product.a, a, false);
    write_out(product.b.transposed(), a.with_data(&a.at(0, 0, k)), false);
    write_out(product.b, b, false);
    write_out(product.a.transposed(), b.with_data(&b.at(0, k, 0)), false);
  } else {
    a = expand(product.a, true);
    if (!product.is_solve()) b = expand(product.b, false);
    if (product.is_solve()) may_not_be_finite = excuses_of_solve(product, a, c);
  }
}

Matrix RealProduct::allocate(int64_t rows, int64_t columns) {
  const int64_t batch = original.c.batch;
  copies_.emplace_back(std::make_unique_for_overwrite<float[]>(rows * columns * batch));
  return {copies_.back().get(), rows, columns, batch, 1, rows, rows * columns};
}

Matrix RealProduct::expand(const Matrix& matrix, bool to_blocks) {
  if (matrix.parts == 1 && !matrix.has_triangle()) return matrix;
  const Matrix copy = allocate(matrix.rows * matrix.parts, matrix.columns * (to_blocks ? matrix.parts : 1));
  write_out(matrix, copy, to_blocks);
  return copy;
}

Matrix RealProduct::real_view(const void* result) {
  Matrix matrix = original.c.with_data(result);
  matrix.diagonal = Diagonal::kStored;
  return expand(matrix, false);
}

RealProduct RealProduct::residual_of(const void* solution) const {
  RealProduct residual = *this;
  residual.b = residual.real_view(solution);
  residual.alpha = 1.0 / alpha;
  residual.beta = 0;
  return residual;
}

std::vector<double> RealProduct::project(const std::vector<double>& weights) const {
  std::vector<double> result(c.rows * c.batch);
  const auto add = [&](std::complex<double> scalar, const std::vector<double>& sums) {
    for (size_t i = 0; i < sums.size(); ++i)
      result[i] += scalar.real() * sums[i] + (scalar.imag() == 0 ? 0 : cross_factor(scalar, i) * sums[i ^ 1U]);
  };
  add(alpha, original.c.has_triangle() ? project_triangle(a, b, original.c, weights)
                                       : verify::project(a, verify::project(b, weights).sum).sum);
  if (beta != 0.0) add(beta, verify::project(c, weights).sum);
  return result;
}

}  // namespace gemmdock::verify
