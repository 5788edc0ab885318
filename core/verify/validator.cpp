#include "core/verify/validator.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <bit>
#include <cmath>
#include <limits>
#include <mutex>
#include <numbers>
#include <tuple>

#include "core/verify/parallel.hpp"
#include "core/verify/random.hpp"

namespace gemmdock::verify {
namespace {

constexpr int64_t kSampledLines = 8;
constexpr size_t kMostSuspects = 8;
constexpr double kLargestFloat = std::numeric_limits<float>::max();

// The first and last lines, and one from each stretch between them.
Lines sample_lines(int64_t count, Random random) {
  if (count <= kSampledLines) return {count};
  Lines lines{kSampledLines, {0}};
  const int64_t stretch = (count - 2) / (kSampledLines - 2);
  for (int64_t i = 0; i < kSampledLines - 2; ++i) lines.list.push_back(1 + i * stretch + random.below(i, stretch));
  lines.list.push_back(count - 1);
  return lines;
}

Product column_major(Product product, bool transposed) {
  if (product.alpha == 0) product.a.columns = product.b.rows = 0;  // As in BLAS, A and B are then never read.
  if (!transposed) return product;
  return {product.b.transposed(), product.a.transposed(),    product.c.transposed(), product.alpha,
          product.beta,           product.bias.transposed(), product.activation};
}

double activate(gemmdock_activation activation, double x) {
  if (activation == GEMMDOCK_ACTIVATION_RELU) return x < 0 ? 0 : x;
  if (activation != GEMMDOCK_ACTIVATION_GELU) return x;
  return x / (1 + std::exp(-2 * std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x)));
}

// What one thread has seen of a result.
struct Tally {
  Verdict verdict;
  double squared_error = 0, squared_size = 0;

  void add_wrong(const WrongElement& element) {
    if (verdict.wrong++ == 0) verdict.first = element;
    if (std::bit_cast<uint32_t>(element.value) == kPoison) {
      ++verdict.unwritten;
    } else if (!std::isfinite(element.value)) {
      ++verdict.not_finite;
    } else if (element.value == 0) {
      ++verdict.zeroed;
    }
  }

  void merge(const Tally& other) {
    const auto place = [](const WrongElement& e) { return std::tuple(e.matrix, e.column, e.row); };
    const Verdict& more = other.verdict;
    if (more.wrong > 0 && (verdict.wrong == 0 || place(more.first) < place(verdict.first))) verdict.first = more.first;
    verdict.checked += more.checked;
    verdict.wrong += more.wrong;
    verdict.unwritten += more.unwritten;
    verdict.not_finite += more.not_finite;
    verdict.zeroed += more.zeroed;
    verdict.worst_error = std::max(verdict.worst_error, more.worst_error);
    squared_error += other.squared_error;
    squared_size += other.squared_size;
  }
};

// For an element where the result or the reference is Inf or NaN. `reach` bounds every partial sum.
bool propagates_rightly(float value, double expected, double reach) {
  if (std::bit_cast<uint32_t>(value) == kPoison) return false;
  if (std::isnan(expected)) return std::isnan(value);
  if (std::isinf(expected)) return value == expected;
  return reach > kLargestFloat;
}

struct Marks {
  std::vector<uint8_t> rows, columns, matrices;
};

void mark(std::vector<uint8_t>& marks, int64_t line) {
  std::atomic_ref(marks[line]).store(1, std::memory_order_relaxed);
}

void compare_panel(const Panel& panel, const Product& product, const Matrix& result, Tolerance tolerance, Tally& total,
                   Marks& marks) {
  const int64_t m = panel.rows.count;
  const int64_t n = panel.columns.count;
  const double alpha = product.a.columns == 0 ? 0 : product.alpha;
  const double slope = product.activation == GEMMDOCK_ACTIVATION_GELU ? 1.13 : 1;  // Its steepest.
  std::mutex merging;
  parallel_ranges(m * n * panel.batch, 1 << 15, [&](int64_t first, int64_t last) {
    Tally tally;
    tally.verdict.checked = last - first;
    for (int64_t at = first; at < last;) {
      const int64_t matrix = panel.first_matrix + at / m / n;
      const int64_t column = panel.columns[at / m % n];
      for (int64_t i = at % m; i < m && at < last; ++i, ++at) {
        const int64_t row = panel.rows[i];
        const float value = result.at(matrix, row, column);
        const double old =
            product.beta == 0 ? 0 : static_cast<double>(product.beta) * product.c.at(matrix, row, column);
        const double bias = product.bias.data == nullptr ? 0 : product.bias.at(matrix, row, column);
        const double expected = activate(product.activation, alpha * panel.product[at] + old + bias);
        const double scale = slope * (std::fabs(alpha) * panel.magnitude[at] + std::fabs(old) + std::fabs(bias));
        const double error = std::fabs(value - expected);
        bool right = false;
        if (std::isfinite(error)) {
          right = error <= tolerance.relative * scale + (scale > 0 ? tolerance.absolute : 0);
          tally.squared_error += error * error;
          tally.squared_size += expected * expected;
          const double beyond_underflow = error - tolerance.absolute;
          if (scale > 0 && beyond_underflow > tally.verdict.worst_error * scale) {
            tally.verdict.worst_error = beyond_underflow / scale;
          }
        } else {
          right = propagates_rightly(value, expected, std::max(scale, panel.magnitude[at]) * (1 + tolerance.relative));
        }
        if (right) continue;
        tally.add_wrong({matrix, row, column, value, expected});
        mark(marks.rows, row);
        mark(marks.columns, column);
        mark(marks.matrices, matrix);
      }
    }
    const std::scoped_lock lock(merging);
    total.merge(tally);
  });
}

bool is_small_integer(float value, float limit) { return value == std::round(value) && std::fabs(value) <= limit; }

std::string ordinal(int64_t number) {
  constexpr const char* kEndings[] = {"th", "st", "nd", "rd"};
  return fmt::format("{}{}", number, kEndings[number % 10 > 3 || number / 10 % 10 == 1 ? 0 : number % 10]);
}

}  // namespace

Tolerance tolerance_for(FamilyKind kind, uint32_t accuracy_class, const Product& product) {
  const AccuracyClass& allowed = accuracy_of(accuracy_class);
  const auto k = static_cast<double>(product.a.columns);
  // The integer families keep |A||B| within max(2^22, k), and C within 2^10.
  const bool exact_integers = is_small_integer(product.alpha, 2) && is_small_integer(product.beta, 1024) && k <= 0x1p22;
  if (kind == FamilyKind::kIntegers && exact_integers && product.activation != GEMMDOCK_ACTIVATION_GELU) return {};
  if (kind == FamilyKind::kCopy && !product.has_epilogue() && allowed.input_error == 0 && product.alpha == 1 &&
      product.beta == 0)
    return {};

  const double terms = kind == FamilyKind::kOneTerm ? 1 : k;
  const double underflow = (k + 2) * std::max(1.0, std::fabs(static_cast<double>(product.alpha)));
  return {allowed.input_error + (allowed.roundings_per_term * terms + kFixedRoundings) * kUnitRoundoff,
          underflow * allowed.underflow};
}

Coverage coverage_for(FamilyKind kind, const Product& product) {
  const auto outputs = static_cast<double>(product.c.elements());
  const bool exact = tolerance_for(kind, GEMMDOCK_CLASS_TF32, product).relative == 0;
  if (outputs <= 0x1p18 && outputs * static_cast<double>(product.a.columns) <= 0x1p26) return Coverage::kWhole;
  if (exact && !product.has_epilogue()) return Coverage::kProjected;
  return std::min(product.c.rows, product.c.columns) <= 2 * kSampledLines ? Coverage::kWhole : Coverage::kSampled;
}

Validator::Validator(const Product& product, Coverage coverage, uint64_t seed)
    : transposed_(product.c.row_stride != 1), product_(column_major(product, transposed_)), coverage_(coverage) {
  const auto& [a, b, c, alpha, beta, bias, activation] = product_;
  const Random random = Random(seed).fork(-1);
  if (coverage == Coverage::kWhole) {
    panels_.push_back(multiply_panel(a, b, {c.rows}, {c.columns}));
    return;
  }
  if (coverage == Coverage::kSampled) {
    panels_.push_back(multiply_panel(a, b, sample_lines(c.rows, random.fork(0)), {c.columns}));
    panels_.push_back(multiply_panel(a, b, {c.rows}, sample_lines(c.columns, random.fork(1))));
  }
  if (product_.has_epilogue()) return;  // A projection holds only for what is linear in A and B.
  // Weights of ten bits: sums over integer data stay exact, and two errors in a row rarely cancel.
  weights_.resize(c.columns);
  for (int64_t j = 0; j < c.columns; ++j) {
    weights_[j] =
        (1 + static_cast<double>(random.below(2 * j, 512)) / 512) * (random.below(2 * j + 1, 2) == 0 ? 1 : -1);
  }
  projected_ = project(a, project(b, weights_).sum).sum;
  for (double& sum : projected_) sum *= a.columns == 0 ? 0 : alpha;
  if (beta == 0) return;
  const std::vector<double> old = project(c, weights_).sum;
  for (size_t i = 0; i < old.size(); ++i) projected_[i] += beta * old[i];
}

// A projection cannot condemn a result: its rigorous bound is too loose, and a tighter one would raise false alarms. It
// points at the rows that are much further off than the others, and those are then checked in full.
std::vector<Panel> Validator::suspect_rows(const Matrix& result) const {
  const Projection found = project(result, weights_);
  std::vector<double> offsets(projected_.size());
  for (size_t i = 0; i < offsets.size(); ++i) {
    const double miss = std::fabs(found.sum[i] - projected_[i]);
    offsets[i] = miss == 0 ? 0 : miss / (found.magnitude[i] + std::fabs(projected_[i]));
    if (std::isnan(offsets[i])) offsets[i] = std::numeric_limits<double>::infinity();
  }
  double threshold = 0;
  if (coverage_ == Coverage::kSampled && !offsets.empty()) {
    std::vector<double> sorted = offsets;
    const auto median = sorted.begin() + static_cast<int64_t>(sorted.size() / 2);
    std::nth_element(sorted.begin(), median, sorted.end());
    threshold = std::min(16 * *median, std::numeric_limits<double>::max());
  }

  std::vector<int64_t> suspects;
  for (size_t i = 0; i < offsets.size(); ++i) {
    if (offsets[i] > threshold) suspects.push_back(static_cast<int64_t>(i));
  }
  if (suspects.size() > kMostSuspects) {
    std::nth_element(suspects.begin(), suspects.begin() + kMostSuspects, suspects.end(),
                     [&](int64_t x, int64_t y) { return offsets[x] > offsets[y]; });
    suspects.resize(kMostSuspects);
    std::sort(suspects.begin(), suspects.end());
  }

  std::vector<Panel> panels;
  for (size_t next = 0; next < suspects.size();) {
    const int64_t matrix = suspects[next] / result.rows;
    Lines rows;
    for (; next < suspects.size() && suspects[next] / result.rows == matrix; ++next, ++rows.count) {
      rows.list.push_back(suspects[next] % result.rows);
    }
    panels.push_back(multiply_panel(product_.a.only(matrix), product_.b.only(matrix), rows, {result.columns}));
    panels.back().first_matrix = matrix;
  }
  return panels;
}

Verdict Validator::judge(const void* result, Tolerance tolerance) const {
  const Matrix c = product_.c.with_data(result);
  if (c.elements() == 0) return {};
  Tally tally;
  Marks marks{std::vector<uint8_t>(c.rows), std::vector<uint8_t>(c.columns), std::vector<uint8_t>(c.batch)};
  for (const Panel& panel : panels_) compare_panel(panel, product_, c, tolerance, tally, marks);
  // Taken before the suspects join, which are no fair sample.
  const double normwise_error = tally.squared_error == 0 ? 0 : std::sqrt(tally.squared_error / tally.squared_size);
  if (!weights_.empty() && tally.verdict.right()) {
    for (const Panel& panel : suspect_rows(c)) compare_panel(panel, product_, c, tolerance, tally, marks);
  }

  Verdict verdict = tally.verdict;
  verdict.normwise_error = normwise_error;
  verdict.worst_error /= kUnitRoundoff;
  if (transposed_) {
    std::swap(verdict.first.row, verdict.first.column);
    std::swap(marks.rows, marks.columns);
  }
  if (coverage_ == Coverage::kWhole && !verdict.right()) {
    verdict.where = describe_lines(marks.rows, "row") + ", " + describe_lines(marks.columns, "column");
    if (c.batch > 1) verdict.where += ", " + describe_lines(marks.matrices, "batch item");
  }
  return verdict;
}

std::string describe_lines(const std::vector<uint8_t>& marked, const std::string& noun) {
  std::vector<int64_t> lines;
  const auto total = static_cast<int64_t>(marked.size());
  for (int64_t i = 0; i < total; ++i) {
    if (marked[i] != 0) lines.push_back(i);
  }
  const auto count = static_cast<int64_t>(lines.size());
  if (count == 0) return "no " + noun;
  if (count == total) return "every " + noun;
  const int64_t first = lines.front();
  const int64_t last = lines.back();
  if (count == 1) return last == total - 1 ? "the last " + noun : fmt::format("{} {}", noun, first);
  if (last - first + 1 == count) {
    return last == total - 1 ? fmt::format("the last {} {}s", count, noun)
                             : fmt::format("{}s {} to {}", noun, first, last);
  }
  const int64_t step = lines[1] - first;
  const auto breaks_step = [&](int64_t x, int64_t y) { return y - x != step; };
  if (last + step >= total && std::adjacent_find(lines.begin(), lines.end(), breaks_step) == lines.end()) {
    return fmt::format("every {} {} from {}", ordinal(step), noun, first);
  }
  return fmt::format("{} {}s between {} and {}", count, noun, first, last);
}

}  // namespace gemmdock::verify
