#include "tools/workbench/problems/triangles.hpp"

#include <array>
#include <bit>
#include <cmath>
#include <numbers>
#include <vector>

#include "core/verify/real_product.hpp"
#include "core/verify/reference.hpp"

namespace gemmdock::verify {
namespace {

constexpr int64_t kBasisColumns = 16;

// Scales the row until its sum beside the diagonal is under 1/2, and puts a number of about 1 on the diagonal. In a
// solve, a line's repeats are the parts of an element.
void make_dominant(const Line& line) {
  line.values[line.index] = 0;
  double sum = 0;
  for (const float x : line.values.subspan(line.stored.first, line.stored.size))
    sum += std::isfinite(x) ? std::fabs(x) : 0;
  const double scale = sum == 0 ? 1 : std::ldexp(0.25 / line.repeats, -std::ilogb(sum));
  line.map([&](float x, int64_t) { return static_cast<float>(x * scale); });
  const double size = (0.75 + line.own.fraction(-1) / 2) / std::sqrt(line.repeats);
  line.values[line.index] = static_cast<float>(line.own.below(-2, 2) == 0 ? size : -size);
}

// One power of two beside the diagonal and another on it, so that substitution is exact for a solution of integers.
void make_exact(const Line& line) {
  const float small = 1 / static_cast<float>(std::bit_ceil(static_cast<uint64_t>(line.depth() * line.repeats)));
  line.map([&](float x, int64_t) { return std::copysign(small, x); });
  constexpr std::array kDiagonals{1.0F, -1.0F, 2.0F, -2.0F};
  const bool is_here = line.part == line.index % line.repeats;
  line.values[line.index] = is_here ? kDiagonals.at(line.own.below(-1, kDiagonals.size())) : 0;
}

// Sets C to A X. Each column of X is a sum of two of a few others, which spares a whole product.
void plant_solution(const LineMaker& make_column, const Product& solve, const Line& model) {
  const int64_t order = solve.a.rows, parts = solve.a.parts;
  std::vector<float> values(order * kBasisColumns * parts);
  const Matrix basis{values.data(), order, kBasisColumns, 1, 1, order, 0, parts};
  make_rows(make_column, basis.transposed(), model);
  const RealProduct product({solve.a, basis, basis});
  const Panel images = multiply_panel(product.a, product.b, {order * parts}, {kBasisColumns});
  const auto combine = [&](const Line& line) {
    const Random choice = model.shared.fork(line.index);
    const auto image = [&](int which) {
      return &images.product[choice.below(which, kBasisColumns) * order * parts + line.part];
    };
    const double *first = image(0), *second = image(1), factor = choice.below(2, 2) == 0 ? 2 : -2;
    line.map([&](float, int64_t p) { return static_cast<float>(first[p * parts] + factor * second[p * parts]); });
  };
  make_rows(combine, solve.c.transposed(), model);
}

}  // namespace

// (I - 0.9 S)^4 for the shift S: every block on the diagonal is ill-conditioned, and the inverse is still bounded.
void ill_conditioned(const Line& line) {
  line.own.fill_normal(line.values);
  if (!line.of_a) return;
  make_dominant(line);
  line.map([](float x, int64_t) { return 0x1p-16F * x; });
  constexpr std::array kBand{1.0, -3.6, 4.86, -2.916, 0.6561};
  constexpr auto kWidth = static_cast<int64_t>(kBand.size());
  for (int64_t p = std::max<int64_t>(line.index - kWidth + 1, 0); p < std::min(line.index + kWidth, line.depth());
       ++p) {
    // A phase for each step from the diagonal is a unitary similarity, which keeps the condition number.
    const double angle = static_cast<double>(line.index - p) * (line.repeats == 1 ? std::numbers::pi : 0.7);
    line.values[p] =
        static_cast<float>(kBand.at(std::abs(line.index - p)) * (line.part == 0 ? std::cos(angle) : std::sin(angle)));
  }
}

// D A inverse(D), which keeps a unit diagonal. Any other is graded too.
void graded(const Line& line) {
  const auto grade = [&](int64_t place) { return static_cast<int>(40 * place / line.depth()); };
  line.own.fill_normal(line.values);
  if (line.of_a) make_dominant(line);
  const int of_row = grade(line.index) * (line.has_unit_diagonal ? 1 : 2);
  line.map([&](float x, int64_t p) { return std::ldexp(x, line.of_a ? grade(p) - of_row : -grade(p)); });
}

void singular(const Line& line) {
  line.own.fill_normal(line.values);
  if (!line.of_a) return;
  make_dominant(line);
  if (line.index == line.count / 3) line.values[line.index] = 0;
}

void generate_solve(const Family& family, const Product& solve, const Line& model_a, const Line& model_b) {
  if (solve.c.elements() == 0) return;
  // Of a one-term family, the triangle takes the sparse side.
  const bool swaps = family.kind == FamilyKind::kOneTerm;
  const auto make_row = [&](const Line& line) {
    family.make_line(line);
    if (family.kind != FamilyKind::kTriangle)
      family.kind == FamilyKind::kIntegers ? make_exact(line) : make_dominant(line);
  };
  make_rows(make_row, solve.a, swaps ? model_b : model_a);
  if (family.kind == FamilyKind::kIntegers) {
    plant_solution([](const Line& line) { line.own.fill_integers(line.values, 1); }, solve, model_b);
  } else if (family.kind == FamilyKind::kTriangle && family.make_line != singular) {  // That one has none.
    plant_solution(family.make_line, solve, model_b);
  } else {
    make_rows(family.make_line, solve.c.transposed(), swaps ? model_a : model_b);
  }
}

}  // namespace gemmdock::verify
