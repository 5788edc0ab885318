#include "core/verify/validator.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/verify/random.hpp"

namespace gemmdock::verify {
namespace {

constexpr int64_t kSampledLines = 8;
constexpr size_t kMostSuspects = 8;

// The first and last lines, and one from each stretch between them.
Lines sample_lines(int64_t count, Random random) {
  if (count <= kSampledLines) return {count};
  Lines lines{kSampledLines, {0}};
  const int64_t stretch = (count - 2) / (kSampledLines - 2);
  for (int64_t i = 0; i < kSampledLines - 2; ++i) lines.list.push_back(1 + i * stretch + random.below(i, stretch));
  lines.list.push_back(count - 1);
  return lines;
}

// Both real rows of each complex one.
Lines with_parts(const Lines& rows, int64_t parts) {
  Lines all{rows.count * parts};
  for (const int64_t row : rows.list) {
    for (int64_t part = 0; part < parts; ++part) all.list.push_back(row * parts + part);
  }
  return all;
}

double size_of(Scalar value) { return std::fabs(double{value.real()}) + std::fabs(double{value.imag()}); }

bool is_small_integer(Scalar value, double limit) {
  return value == Scalar(std::round(value.real()), std::round(value.imag())) && size_of(value) <= limit;
}

std::string ordinal(int64_t number) {
  constexpr const char* kEndings[] = {"th", "st", "nd", "rd"};
  return fmt::format("{}{}", number, kEndings[number % 10 > 3 || number / 10 % 10 == 1 ? 0 : number % 10]);
}

}  // namespace

Tolerance tolerance_for(FamilyKind kind, uint32_t accuracy_class, const Product& product) {
  const AccuracyClass& allowed = accuracy_of(accuracy_class);
  const auto k = static_cast<double>(product.terms());
  // The integer families keep |A||B| within max(2^22, k), and C within 2^10.
  const bool exact_integers = kind == FamilyKind::kIntegers && is_small_integer(product.alpha, 2) &&
                              is_small_integer(product.beta, 1024) && k <= 0x1p22;
  // Substitution is exact on them too, but other methods may round.
  if (exact_integers && product.is_solve()) return {kFixedRoundings * kUnitRoundoff};
  if (exact_integers && product.activation != GEMMDOCK_ACTIVATION_GELU) return {};
  const bool is_plain = product.c.parts == 1 && product.form == Form::kProduct && !product.has_epilogue();
  if (kind == FamilyKind::kCopy && is_plain && allowed.input_error == 0 && product.alpha == Scalar(1) &&
      product.beta == Scalar())
    return {};

  const double terms = kind == FamilyKind::kOneTerm ? k / std::max<int64_t>(product.a.columns, 1) : k;
  const double alpha = product.is_solve() ? 1 / double{std::abs(product.alpha)} : size_of(product.alpha);
  return {allowed.input_error + (allowed.roundings_per_term * terms + kFixedRoundings) * kUnitRoundoff,
          (k + 2) * std::max(1.0, alpha) * allowed.underflow};
}

Coverage coverage_for(FamilyKind kind, const Product& product) {
  const auto outputs = static_cast<double>(product.c.elements());
  const bool exact = tolerance_for(kind, GEMMDOCK_CLASS_TF32, product).relative == 0;
  if (outputs <= 0x1p18 && outputs * static_cast<double>(product.a.columns) <= 0x1p26) return Coverage::kWhole;
  if (exact && !product.has_epilogue()) return Coverage::kProjected;
  return std::min(product.c.rows, product.c.columns) <= 2 * kSampledLines ? Coverage::kWhole : Coverage::kSampled;
}

Validator::Validator(const Product& product, Coverage coverage, uint64_t seed)
    : transposed_(product.is_solve() ? product.b.is_triangular() : product.c.row_stride != 1),
      product_(transposed_ ? product.transposed() : product),
      coverage_(coverage),
      seed_(seed) {
  if (!product.is_solve()) reference_ = reference_for(product_);
}

Validator::Reference Validator::reference_for(const RealProduct& product) const {
  const Matrix& c = product.original.c;
  const Random random = Random(seed_).fork(-1);
  Reference reference;
  const auto add_panel = [&](const Lines& rows, const Lines& columns) {
    reference.panels.push_back(multiply_panel(product.a, product.b, with_parts(rows, c.parts), columns));
  };
  if (coverage_ == Coverage::kWhole) add_panel({c.rows}, {c.columns});
  if (coverage_ == Coverage::kSampled) {
    add_panel(sample_lines(c.rows, random.fork(0)), {c.columns});
    add_panel({c.rows}, sample_lines(c.columns, random.fork(1)));
  }
  // A projection holds only for what is linear in A and B.
  if (coverage_ == Coverage::kWhole || product.original.has_epilogue()) return reference;
  // Weights of ten bits: sums over integer data stay exact, and two errors in a row rarely cancel.
  for (int64_t j = 0; j < c.columns; ++j) {
    reference.weights.push_back((1 + static_cast<double>(random.below(2 * j, 512)) / 512) *
                                (random.below(2 * j + 1, 2) == 0 ? 1 : -1));
  }
  reference.projected = product.project(reference.weights);
  return reference;
}

// A projection cannot condemn a result: its rigorous bound is too loose, and a tighter one would raise false alarms. It
// points at the rows that are much further off than the others, and those are then checked in full.
std::vector<Panel> Validator::suspect_rows(const RealProduct& product, const Reference& reference,
                                           const Matrix& result) const {
  const Projection found = project(result, reference.weights);
  std::vector<double> offsets(reference.projected.size());
  for (size_t i = 0; i < offsets.size(); ++i) {
    const double miss = std::fabs(found.sum[i] - reference.projected[i]);
    offsets[i] = miss == 0 ? 0 : miss / (found.magnitude[i] + std::fabs(reference.projected[i]));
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

  const int64_t parts = product.original.c.parts;
  std::vector<Panel> panels;
  for (size_t next = 0; next < suspects.size();) {
    const int64_t matrix = suspects[next] / result.rows;
    Lines rows;
    for (; next < suspects.size() && suspects[next] / result.rows == matrix; ++next) {
      const int64_t row = suspects[next] % result.rows / parts;
      if (rows.count > 0 && rows.list.back() == row) continue;
      rows.list.push_back(row);
      ++rows.count;
    }
    panels.push_back(
        multiply_panel(product.a.only(matrix), product.b.only(matrix), with_parts(rows, parts), {result.columns}));
    panels.back().first_matrix = matrix;
  }
  return panels;
}

Verdict Validator::judge(const void* result, Tolerance tolerance) const {
  if (product_.c.elements() == 0) return {};
  if (product_.original.is_solve()) {
    const RealProduct residual = product_.residual_of(result);
    return compare(residual, reference_for(residual), residual.c, tolerance);
  }
  RealProduct with_result = product_;
  return compare(product_, reference_, with_result.real_view(result), tolerance);
}

Verdict Validator::compare(const RealProduct& product, const Reference& reference, const Matrix& result,
                           Tolerance tolerance) const {
  const Matrix& c = product.original.c;
  Tally tally;
  Marks marks{std::vector<uint8_t>(c.rows), std::vector<uint8_t>(c.columns), std::vector<uint8_t>(c.batch)};
  for (const Panel& panel : reference.panels) compare_panel(panel, product, result, tolerance, tally, marks);
  // Taken before the suspects join, which are no fair sample.
  const double normwise_error = tally.squared_error == 0 ? 0 : std::sqrt(tally.squared_error / tally.squared_size);
  if (!reference.weights.empty() && tally.verdict.right()) {
    for (const Panel& panel : suspect_rows(product, reference, result))
      compare_panel(panel, product, result, tolerance, tally, marks);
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
