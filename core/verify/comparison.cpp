#include "core/verify/comparison.hpp"

#include <algorithm>
#include <atomic>
#include <bit>
#include <cmath>
#include <limits>
#include <mutex>
#include <numbers>
#include <tuple>

#include "core/verify/parallel.hpp"

namespace gemmdock::verify {
namespace {

double activate(gemmdock_activation activation, double x) {
  if (activation == GEMMDOCK_ACTIVATION_RELU) return x < 0 ? 0 : x;
  if (activation != GEMMDOCK_ACTIVATION_GELU) return x;
  return x / (1 + std::exp(-2 * std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x)));
}

struct Expectation {
  double value = 0, scale = 0;

  // One part of scalar x (own, other).
  void add(std::complex<double> scalar, int64_t row, Expectation own, Expectation other) {
    value += scalar.real() * own.value;
    scale += std::fabs(scalar.real()) * own.scale;
    if (scalar.imag() == 0) return;
    value += cross_factor(scalar, row) * other.value;
    scale += std::fabs(scalar.imag()) * other.scale;
  }
};

class PanelJudge {
 public:
  PanelJudge(const Panel& panel, const RealProduct& product, const Matrix& result, Tolerance tolerance)
      : panel_(panel),
        product_(product),
        original_(product.original),
        result_(result),
        tolerance_(tolerance),
        flip_(original_.c.parts - 1),
        is_solve_(original_.is_solve()) {}

  // `at` is the place in the panel. Returns whether the element is right.
  bool add(int64_t at, int64_t matrix, int64_t row, int64_t column, Tally& tally) const {
    const bool must_be_zero = original_.c.diagonal == Diagonal::kReal && row == 2 * column + 1;
    const auto [expected, scale] = must_be_zero ? Expectation{} : expectation(at, matrix, row, column);
    const float value = result_.at(matrix, row, column);
    const double error = std::fabs(value - expected);
    ++tally.verdict.checked;
    if (std::isfinite(error)) {
      tally.squared_error += error * error;
      tally.squared_size += is_solve_ ? scale * scale : expected * expected;
      const double beyond_underflow = error - tolerance_.absolute;
      if (scale > 0 && beyond_underflow > tally.verdict.worst_error * scale)
        tally.verdict.worst_error = beyond_underflow / scale;
      if (error <= tolerance_.relative * scale + (scale > 0 ? tolerance_.absolute : 0)) return true;
    } else if (is_solve_ ? product_.may_not_be_finite[column] != 0
                         : !must_be_zero && propagates_rightly(at, value, expected, scale)) {
      return true;
    }
    tally.verdict.not_real += must_be_zero ? 1 : 0;
    tally.add_wrong({matrix, row >> flip_, column, is_solve_ ? static_cast<float>(expected) : value,
                     is_solve_ ? value : expected, (row & flip_) != 0});
    return false;
  }

 private:
  Expectation expectation(int64_t at, int64_t matrix, int64_t row, int64_t column) const {
    const auto computed = [&](int64_t place) { return Expectation{panel_.product[place], panel_.magnitude[place]}; };
    const auto stored = [&](const Matrix& from, int64_t part) {
      const double value = from.at(matrix, part, column);
      return Expectation{value, std::fabs(value)};
    };
    Expectation sum;
    sum.add(product_.alpha, row, computed(at), computed(at ^ flip_));
    if (is_solve_) {
      // A complex division mixes the parts, so they share a scale.
      const double factor = std::fabs(product_.alpha.real()) + std::fabs(product_.alpha.imag());
      sum.scale = 0;
      for (int64_t part = 0; part <= flip_; ++part)
        sum.scale += factor * panel_.magnitude[at ^ part] + stored(result_, row ^ part).scale;
      return sum;
    }
    if (product_.beta != 0.0) sum.add(product_.beta, row, stored(product_.c, row), stored(product_.c, row ^ flip_));
    if (original_.bias.data != nullptr) sum.add(1, row, stored(original_.bias, row), {});
    const double slope = original_.activation == GEMMDOCK_ACTIVATION_GELU ? 1.13 : 1;  // Its steepest.
    return {activate(original_.activation, sum.value), slope * sum.scale};
  }

  // For an element where the result or the reference is Inf or NaN.
  bool propagates_rightly(int64_t at, float value, double expected, double scale) const {
    if (std::bit_cast<uint32_t>(value) == kPoison) return false;
    if (!std::isfinite(expected)) {
      // Libraries differ on whether Inf meets the zeros of a triangle, and the zero part of a complex alpha.
      if (original_.a.is_triangular() || original_.b.is_triangular()) return std::isnan(expected) || value == expected;
      if (flip_ != 0) return !std::isfinite(value);
      return std::isnan(expected) ? std::isnan(value) : value == expected;
    }
    const double reach = std::max({scale, panel_.magnitude[at], panel_.magnitude[at ^ flip_]});  // Of any partial sum.
    return reach * (1 + tolerance_.relative) > std::numeric_limits<float>::max();
  }

  const Panel& panel_;
  const RealProduct& product_;
  const Product& original_;
  const Matrix& result_;
  Tolerance tolerance_;
  int64_t flip_;  // An exclusive or with this gives a complex element's other row.
  bool is_solve_;
};

void mark(std::vector<uint8_t>& marks, int64_t line) {
  std::atomic_ref(marks[line]).store(1, std::memory_order_relaxed);
}

}  // namespace

void Tally::add_wrong(const WrongElement& element) {
  if (verdict.wrong++ == 0) verdict.first = element;
  if (std::bit_cast<uint32_t>(element.value) == kPoison) {
    ++verdict.unwritten;
  } else if (!std::isfinite(element.value)) {
    ++verdict.not_finite;
  } else if (element.value == 0) {
    ++verdict.zeroed;
  }
}

void Tally::merge(const Tally& other) {
  const auto place = [](const WrongElement& e) { return std::tuple(e.matrix, e.column, e.row); };
  const Verdict& more = other.verdict;
  if (more.wrong > 0 && (verdict.wrong == 0 || place(more.first) < place(verdict.first))) verdict.first = more.first;
  verdict.checked += more.checked;
  verdict.wrong += more.wrong;
  verdict.unwritten += more.unwritten;
  verdict.not_finite += more.not_finite;
  verdict.zeroed += more.zeroed;
  verdict.not_real += more.not_real;
  verdict.worst_error = std::max(verdict.worst_error, more.worst_error);
  squared_error += other.squared_error;
  squared_size += other.squared_size;
}

void compare_panel(const Panel& panel, const RealProduct& product, const Matrix& result, Tolerance tolerance,
                   Tally& total, Marks& marks) {
  const int64_t m = panel.rows.count;
  const int64_t n = panel.columns.count;
  const Matrix& c = product.original.c;
  const PanelJudge judge(panel, product, result, tolerance);
  std::mutex merging;
  parallel_ranges(m * n * panel.batch, 1 << 15, [&](int64_t first, int64_t last) {
    Tally tally;
    for (int64_t at = first; at < last;) {
      const int64_t matrix = panel.first_matrix + at / m / n;
      const int64_t column = panel.columns[at / m % n];
      const Range computed = c.stored_rows(column);
      for (int64_t i = at % m; i < m && at < last; ++i, ++at) {
        const int64_t row = panel.rows[i] >> (c.parts - 1);
        if (!computed.holds(row) || judge.add(at, matrix, panel.rows[i], column, tally)) continue;
        mark(marks.rows, row);
        mark(marks.columns, column);
        mark(marks.matrices, matrix);
      }
    }
    const std::scoped_lock lock(merging);
    total.merge(tally);
  });
}

}  // namespace gemmdock::verify
