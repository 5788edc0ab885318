// What a Copy, a Merge and a Mend do to each element, for the GPU and the CPU alike.
#pragma once

#include "kernels/level3/numbers.hpp"

namespace gemmdock::kernels::level3 {

// Evenly spaced elements.
template <class Number>
struct Run {
  Number* first;
  int64_t step;

  GEMMDOCK_ANYWHERE Number& operator[](int index) const { return first[index * step]; }
};

// One matrix of a batch, as it is stored.
template <class Number>
class Elements {
 public:
  GEMMDOCK_ANYWHERE explicit Elements(const Matrix& matrix, int64_t batch = 0)
      : first_(reinterpret_cast<Number*>(
                   const_cast<float*>(matrix.matrices != nullptr ? matrix.matrices[batch] : matrix.data)) +
               (matrix.offset + batch * matrix.stride)),
        row_step_(matrix.is_transposed ? matrix.leading : 1),
        column_step_(matrix.is_transposed ? 1 : matrix.leading) {}

  GEMMDOCK_ANYWHERE Number& operator()(int64_t row, int64_t column) const {
    return first_[row * row_step_ + column * column_step_];
  }
  [[nodiscard]] GEMMDOCK_ANYWHERE Run<Number> along_row(int64_t row, int64_t column, int spacing) const {
    return {&(*this)(row, column), spacing * column_step_};
  }
  [[nodiscard]] GEMMDOCK_ANYWHERE Run<Number> down_column(int64_t row, int64_t column, int spacing) const {
    return {&(*this)(row, column), spacing * row_step_};
  }

  // Counts the first rows, or columns, from their other end. That makes a lower triangle of an upper one.
  GEMMDOCK_ANYWHERE void reverse_rows(int64_t count) { first_ += (count - 1) * row_step_, row_step_ = -row_step_; }
  GEMMDOCK_ANYWHERE void reverse_columns(int64_t count) {
    first_ += (count - 1) * column_step_, column_step_ = -column_step_;
  }

 private:
  Number* first_;
  int64_t row_step_, column_step_;
};

// What one thread takes of a Copy or a Merge: a few elements of one row. It reads them all before it uses any, so that
// their reads are in flight together. A set of them is a mask.
struct Share {
  static constexpr int kCount = 8;

  int64_t batch, row, column;
  int spacing;

  [[nodiscard]] GEMMDOCK_ANYWHERE uint32_t left_of(int64_t end) const {
    const int64_t distance = end > column ? end - column : 0, width = int64_t{kCount} * spacing;
    return (1U << (static_cast<uint32_t>(distance < width ? distance : width) + spacing - 1) / spacing) - 1;
  }
  [[nodiscard]] GEMMDOCK_ANYWHERE uint32_t on_diagonal(const Matrix& matrix) const {
    return left_of(row + matrix.diagonal + 1) & ~left_of(row + matrix.diagonal);
  }
  [[nodiscard]] GEMMDOCK_ANYWHERE uint32_t stored_in(const Matrix& matrix) const {
    if (matrix.form == Form::kGeneral) return ~0U;
    return matrix.is_lower ? left_of(row + matrix.diagonal + 1) : ~left_of(row + matrix.diagonal);
  }
};

GEMMDOCK_ANYWHERE bool has(uint32_t mask, int index) { return (mask >> index & 1U) != 0; }

template <class Number>
struct Values {
  Number at[Share::kCount]{};  // NOLINT(modernize-avoid-c-arrays)

  GEMMDOCK_ANYWHERE void read(Run<Number> run, uint32_t mask) {
    for (int index = 0; index < Share::kCount; ++index, run.first += run.step) {
      if (has(mask, index)) at[index] = *run.first;
    }
  }
  GEMMDOCK_ANYWHERE void write(Run<Number> run, uint32_t mask) const {
    for (int index = 0; index < Share::kCount; ++index, run.first += run.step) {
      if (has(mask, index)) *run.first = at[index];
    }
  }
};

// Reads neither the other triangle nor a unit diagonal.
template <class Number>
GEMMDOCK_ANYWHERE void work_on(const Copy& copy, const Share& share) {
  const auto& [batch, row, column, spacing] = share;
  const Elements<Number> from(copy.from, batch), to(copy.to, batch);
  const uint32_t inside = share.left_of(copy.extent.columns), stored = share.stored_in(copy.from);
  const uint32_t ones = copy.from.form == Form::kUnitTriangular ? share.on_diagonal(copy.from) : 0;
  Values<Number> values;
  values.read(from.along_row(row, column, spacing), inside & stored & ~ones);
  if (copy.from.form == Form::kSymmetric)
    values.read(from.down_column(column - copy.from.diagonal, row + copy.from.diagonal, spacing), inside & ~stored);
  for (int index = 0; index < Share::kCount; ++index) {
    if (has(ones, index)) values.at[index] = number<Number>(1);
    if (copy.from.is_conjugated) values.at[index] = conjugate(values.at[index]);
  }
  const int width = kIsComplex<Number> && copy.expands ? 2 : 1;
  values.write(to.along_row(row, width * column, width * spacing), inside);
  if constexpr (kIsComplex<Number>) {
    for (Complex& value : values.at) value = {-value.imaginary, value.real};
    if (copy.expands) values.write(to.along_row(row, 2 * column + 1, 2 * spacing), inside);
  }
}

// A zero factor keeps its term out, whatever that holds.
template <class Number>
GEMMDOCK_ANYWHERE void work_on(const Merge& merge, const Share& share) {
  const auto& [batch, row, column, spacing] = share;
  const auto alpha = value_of<Number>(merge.alpha), beta = value_of<Number>(merge.beta);
  const uint32_t inside = share.left_of(merge.extent.columns) & share.stored_in(merge.c);
  if (inside == 0 || (merge.only_if_alpha_is_zero && !is_zero(alpha))) return;
  const Run<Number> c = Elements<Number>(merge.c, batch).along_row(row, column, spacing);
  const Sums kind = is_zero(alpha) ? Sums::kNone : merge.kind;
  Values<Number> first, second, values;
  if (kind != Sums::kNone) {
    const Elements<Number> sums(merge.sums, batch);
    const int width = kIsComplex<Number> && kind != Sums::kPlain ? 2 : 1;
    first.read(sums.along_row(row, width * column, width * spacing), inside);
    if (kind != Sums::kPlain)
      second.read(kIsComplex<Number> ? sums.along_row(row, 2 * column + 1, 2 * spacing)
                                     : sums.down_column(column, row, spacing),
                  inside);
  }
  if (!is_zero(beta)) values.read(c, inside);
  [[maybe_unused]] const float turn = kind == Sums::kParts ? 1 : -1;
  const uint32_t real = merge.has_real_diagonal ? share.on_diagonal(merge.c) : 0;
  for (int index = 0; index < Share::kCount; ++index) {
    Number& other = second.at[index];
    if constexpr (kIsComplex<Number>) other = Complex{turn * -other.imaginary, turn * other.real};
    const Number added = kind == Sums::kNone ? Number{} : scaled(alpha, first.at[index] + other);
    values.at[index] = added + scaled(beta, values.at[index]);
    if (has(real, index)) values.at[index] = real_part(values.at[index]);
  }
  values.write(c, inside);
}

GEMMDOCK_ANYWHERE bool reads_across(const Copy& copy) {
  return copy.from.is_transposed || copy.from.form == Form::kSymmetric;
}
GEMMDOCK_ANYWHERE bool reads_across(const Merge& merge) { return merge.kind == Sums::kPlusTranspose; }

// Long runs of a column suit the memory best.
template <class Step>
GEMMDOCK_ANYWHERE int tile_rows_of(const Step& step) {
  return reads_across(step) || step.extent.rows < kTallTileRows ? kSquareTileRows : kTallTileRows;
}

template <class Number>
struct System {
  Elements<Number> a, b;
};

template <class Number>
GEMMDOCK_ANYWHERE System<Number> as_lower(const Solve& solve) {
  System<Number> system{Elements<Number>(solve.a), Elements<Number>(solve.b)};
  if (solve.a.is_lower) return system;
  system.a.reverse_rows(solve.extent.rows);
  system.a.reverse_columns(solve.extent.rows);
  system.b.reverse_rows(solve.extent.rows);
  return system;
}

// Of a group of rows, the one with the most zeros. It is NaN in every column where any of them met an Inf or a NaN.
GEMMDOCK_ANYWHERE bool needs_mending(const Mend& mend, int64_t first_row, int64_t end_row, int64_t column) {
  return is_nan(Elements<float>(mend.c)(mend.a.is_lower ? first_row : end_row - 1, column));
}

// Computes again the NaNs among a row's columns, a few columns at a time.
GEMMDOCK_ANYWHERE void mend_row(const Mend& mend, int64_t row, int64_t first_column, int64_t end_column) {
  constexpr int kColumns = 8;
  const Elements<float> a(mend.a), b(mend.b), c(mend.c);
  const int64_t first = mend.a.is_lower ? 0 : row, end = mend.a.is_lower ? row + 1 : mend.extent.rows;
  for (int64_t left = first_column; left < end_column; left += kColumns) {
    const auto column = [&](int index) { return left + index < end_column ? left + index : left; };
    float sums[kColumns];  // NOLINT(modernize-avoid-c-arrays)
    // A sum that is NaN is settled, and so is one that is not wanted.
    for (int index = 0; index < kColumns; ++index) sums[index] = is_nan(c(row, column(index))) ? 0 : NAN;
    for (int64_t depth = first; depth < end; ++depth) {
      bool is_settled = true;
      for (const float sum : sums) is_settled = is_settled && is_nan(sum);
      if (is_settled) break;
      const float factor = depth == row && mend.a.form == Form::kUnitTriangular ? 1 : a(row, depth);
      for (int index = 0; index < kColumns; ++index) sums[index] += factor * b(depth, column(index));
    }
    for (int index = 0; index < kColumns; ++index) {
      if (!is_nan(sums[index])) c(row, column(index)) = value_of<float>(mend.alpha) * sums[index];
    }
  }
}

}  // namespace gemmdock::kernels::level3
