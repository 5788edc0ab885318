#include <bit>
#include <cmath>
#include <vector>

#include "core/verify/parallel.hpp"
#include "tools/workbench/problems/families.hpp"
#include "tools/workbench/problems/line.hpp"
#include "tools/workbench/problems/triangles.hpp"

namespace gemmdock::verify {
namespace {

void poison_unread(const Line& line) {
  constexpr auto kUnread = std::bit_cast<float>(kPoison);
  std::ranges::fill(line.values.first(line.stored.first), kUnread);
  std::ranges::fill(line.values.subspan(line.stored.first + line.stored.size), kUnread);
  if (line.has_unit_diagonal) line.values[line.index] = kUnread;
}

// C and the bias must not drown the product, or make an exact sum inexact.
void make_addend(FamilyKind kind, const Line& line) {
  if (kind == FamilyKind::kIntegers) return line.own.fill_integers(line.values, 1024);
  line.own.fill_uniform(line.values);
  if (kind == FamilyKind::kOneTerm) line.map([](float x, int64_t) { return std::ldexp(x, 2 * kOneTermExponent); });
}

}  // namespace

// Where rows are not contiguous, a group of them goes through a buffer, so that whole cache lines are written.
void make_rows(const LineMaker& make_line, const Matrix& matrix, const Line& model) {
  if (matrix.elements() == 0) return;
  constexpr int64_t kElementsPerTask = 1 << 16;
  const bool in_place = matrix.column_stride == 1 && matrix.parts == 1;
  const int64_t group = matrix.column_stride == 1 ? 1 : 32;
  const int64_t groups = ceil_div(matrix.rows, group);
  const int64_t distinct_matrices = matrix.batch_stride == 0 ? 1 : matrix.batch;
  const int64_t pitch = matrix.columns + 16;  // Keeps the buffer's rows out of one cache set.
  const Matrix transposed = matrix.transposed();
  const auto make_group = [&](int64_t item, int64_t first, int64_t part, float* staged) {
    const int64_t rows = std::min(group, matrix.rows - first);
    const int64_t sequence = part == 0 ? item : -1 - item;
    for (int64_t row = first; row < first + rows; ++row) {
      const Line line{std::span(in_place ? &matrix.at(item, row, 0) : staged + (row - first) * pitch, matrix.columns),
                      model.of_a,
                      row,
                      matrix.rows,
                      model.own.fork(sequence).fork(row),
                      model.shared.fork(sequence),
                      part,
                      model.repeats,
                      transposed.stored_rows(row),
                      matrix.diagonal == Diagonal::kUnit};
      make_line(line);
      poison_unread(line);
    }
    for (int64_t column = 0; !in_place && column < matrix.columns; ++column) {
      float* const target = &matrix.at(item, first, column) + part;
      for (int64_t row = 0; row < rows; ++row) target[row * matrix.parts] = staged[row * pitch + column];
    }
  };
  const auto make_groups = [&](int64_t first_group, int64_t last_group) {
    thread_local std::vector<float> buffer;
    if (!in_place) buffer.resize(std::max<size_t>(buffer.size(), std::min(group, matrix.rows) * pitch));
    for (int64_t task = first_group; task < last_group; ++task) {
      for (int64_t part = 0; part < matrix.parts; ++part)
        make_group(task / groups, task % groups * group, part, buffer.data());
    }
  };
  parallel_ranges(distinct_matrices * groups, ceil_div(kElementsPerTask, group * matrix.columns), make_groups);
}

void generate(const Family& family, uint64_t seed, const Product& given) {
  // A triangle takes the family's A, on whichever side it stands.
  const Product product = given.b.has_triangle() ? given.transposed() : given;
  const Random random(seed);
  const int64_t repeats = product.terms() / std::max<int64_t>(product.a.columns, 1);
  const auto model = [&](bool of_a, int64_t sequence) {
    return Line{.of_a = of_a, .own = random.fork(sequence), .shared = random.fork(0), .repeats = repeats};
  };
  if (product.form == Form::kSolve) return generate_solve(family, product, model(true, 1), model(false, 2));

  // With one operand, only the sparse B of a one-term family leaves one term in each sum.
  const bool has_one_operand = product.c.has_triangle() && product.a.data == product.b.data;
  make_rows(family.make_line, product.a, model(!has_one_operand || family.kind != FamilyKind::kOneTerm, 1));
  if (!has_one_operand) make_rows(family.make_line, product.b.transposed(), model(false, 2));

  const LineMaker make_c = [&](const Line& line) {
    make_addend(family.kind, line);
    // BLAS leaves such a diagonal as it is if there is nothing to do.
    const bool is_idle = product.beta == Scalar(1) && (product.alpha == Scalar() || product.terms() == 0);
    if (product.c.diagonal == Diagonal::kReal && line.part == 1 && is_idle) line.values[line.index] = 0;
  };
  if (product.beta != Scalar()) make_rows(make_c, product.c.transposed(), model(false, 3));
  if (const Matrix& bias = product.bias; bias.data != nullptr)
    make_rows(make_c, {bias.data, 1, bias.row_stride != 0 ? bias.rows : bias.columns}, model(false, 4));
}

}  // namespace gemmdock::verify
