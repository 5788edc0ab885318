// What a Copy, a Merge and a Mend do to each element, for the GPU and the CPU alike.
#pragma once

#include "kernels/level3/numbers.hpp"

namespace gemmdock::kernels::level3 {

// One matrix of a batch.
template <class Number>
class Elements {
 public:
  GEMMDOCK_ANYWHERE explicit Elements(const Matrix& matrix, int64_t batch = 0)
      : matrix_(matrix),
        first_(reinterpret_cast<Number*>(
                   const_cast<float*>(matrix.matrices != nullptr ? matrix.matrices[batch] : matrix.data)) +
               (matrix.offset + batch * matrix.stride)),
        row_step_(matrix.is_transposed ? matrix.leading : 1),
        column_step_(matrix.is_transposed ? 1 : matrix.leading) {}

  GEMMDOCK_ANYWHERE Number& operator()(int64_t row, int64_t column) const {
    return first_[row * row_step_ + column * column_step_];
  }

  [[nodiscard]] GEMMDOCK_ANYWHERE bool is_stored(int64_t row, int64_t column) const {
    const int64_t below = row + matrix_.diagonal - column;
    return matrix_.form == Form::kGeneral || (matrix_.is_lower ? below >= 0 : below <= 0);
  }

  // Of the matrix that the form stands for. Reads neither the other triangle nor a unit diagonal.
  [[nodiscard]] GEMMDOCK_ANYWHERE Number value(int64_t row, int64_t column) const {
    const bool is_here = is_stored(row, column);
    const bool is_one = matrix_.form == Form::kUnitTriangular && row + matrix_.diagonal == column;
    const Number& place = is_here ? (*this)(row, column) : (*this)(column - matrix_.diagonal, row + matrix_.diagonal);
    Number found = number<Number>(is_one ? 1 : 0);
    if (!is_one && (is_here || matrix_.form == Form::kSymmetric)) found = place;
    return matrix_.is_conjugated ? conjugate(found) : found;
  }

 private:
  const Matrix& matrix_;
  Number* first_;
  int64_t row_step_, column_step_;
};

// Reading and writing are apart, so that a thread can have several reads in flight.
template <class Number>
class Copier {
 public:
  GEMMDOCK_ANYWHERE Copier(const Copy& copy, int64_t batch)
      : from_(copy.from, batch), to_(copy.to, batch), expands_(copy.expands) {}

  static GEMMDOCK_ANYWHERE bool reads_across(const Copy& copy) {
    return copy.from.is_transposed || copy.from.form == Form::kSymmetric;
  }
  [[nodiscard]] GEMMDOCK_ANYWHERE bool covers(int64_t /*row*/, int64_t /*column*/) const { return true; }
  [[nodiscard]] GEMMDOCK_ANYWHERE Number read(int64_t row, int64_t column) const { return from_.value(row, column); }

  GEMMDOCK_ANYWHERE void write(int64_t row, int64_t column, Number value) const {
    if constexpr (kIsComplex<Number>) {
      if (expands_) {
        column *= 2;
        to_(row, column + 1) = {-value.imaginary, value.real};
      }
    }
    to_(row, column) = value;
  }

 private:
  Elements<Number> from_, to_;
  bool expands_;
};

template <class Number>
class Merger {
 public:
  GEMMDOCK_ANYWHERE Merger(const Merge& merge, int64_t batch)
      : merge_(merge),
        sums_(merge.sums, batch),
        c_(merge.c, batch),
        alpha_(value_of<Number>(merge.alpha)),
        beta_(value_of<Number>(merge.beta)) {}

  static GEMMDOCK_ANYWHERE bool reads_across(const Merge& merge) { return merge.kind == Sums::kPlusTranspose; }

  [[nodiscard]] GEMMDOCK_ANYWHERE bool covers(int64_t row, int64_t column) const {
    return c_.is_stored(row, column) && (!merge_.only_if_alpha_is_zero || is_zero(alpha_));
  }

  // A zero factor keeps its term out, whatever that holds.
  [[nodiscard]] GEMMDOCK_ANYWHERE Number read(int64_t row, int64_t column) const {
    const bool has_sum = merge_.kind != Sums::kNone && !is_zero(alpha_), has_c = !is_zero(beta_);
    const Number sum = has_sum ? sum_at(row, column) : Number{};
    const Number old = has_c ? c_(row, column) : Number{};
    return (has_sum ? scaled(alpha_, sum) : sum) + scaled(beta_, old);
  }

  GEMMDOCK_ANYWHERE void write(int64_t row, int64_t column, Number value) const {
    if constexpr (kIsComplex<Number>) {
      if (merge_.has_real_diagonal && row == column) value.imaginary = 0;
    }
    c_(row, column) = value;
  }

 private:
  [[nodiscard]] GEMMDOCK_ANYWHERE Number sum_at(int64_t row, int64_t column) const {
    if constexpr (kIsComplex<Number>) {
      if (merge_.kind != Sums::kGram) return sums_(row, column);
      const Complex by_real = sums_(row, 2 * column), by_imaginary = sums_(row, 2 * column + 1);
      return {by_real.real + by_imaginary.imaginary, by_real.imaginary - by_imaginary.real};
    } else {
      const int64_t across = row, down = column;
      return merge_.kind == Sums::kPlusTranspose ? sums_(row, column) + sums_(down, across) : sums_(row, column);
    }
  }

  const Merge& merge_;
  Elements<Number> sums_, c_;
  Number alpha_, beta_;
};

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
      const float factor = a.value(row, depth);
      for (int index = 0; index < kColumns; ++index) sums[index] += factor * b(depth, column(index));
    }
    for (int index = 0; index < kColumns; ++index) {
      if (!is_nan(sums[index])) c(row, column(index)) = value_of<float>(mend.alpha) * sums[index];
    }
  }
}

}  // namespace gemmdock::kernels::level3
