// Each routine halves its triangle into two triangles and a rectangle, which is a plain product. The routines differ in
// when they stop, and in what they do with a triangle then. One with A on the right works on the transposes.
#include "core/lower/lower.hpp"

#include <algorithm>

#include "core/lower/steps.hpp"

namespace gemmdock::core::lower {
namespace {

// The rows and columns of a block on the diagonal.
struct Span {
  int64_t first, size;
};

// In the order of substitution: the rectangle has the rows of `later` and the columns of `earlier`.
struct Halves {
  Span earlier, later;
};

class Lowering {
 public:
  Lowering(const Canonical& call, Steps& steps) : problem_(call.problem), steps_(steps) {
    const gemmdock_operands& given = call.operands;
    const bool has_complex_scalars = is_complex_ && problem_.routine != GEMMDOCK_ROUTINE_HERK;
    alpha_ = {given.alpha, given.alpha_imag, given.device_alpha, has_complex_scalars};
    if (problem_.beta_is_zero == 0) beta_ = {given.beta, given.beta_imag, given.device_beta, has_complex_scalars};
    a_ = view(given.a, given.a_array, problem_.lda, problem_.stride_a);
    b_ = view(given.b, given.b_array, problem_.ldb, problem_.stride_b);
    c_ = view(given.c, given.c_array, problem_.ldc, problem_.stride_c);
    if (updates_triangle(problem_.routine)) c_.form = Form::kTriangular;
    if (problem_.routine == GEMMDOCK_ROUTINE_SYMM) a_.form = Form::kSymmetric;
    if (has_triangular_a(problem_.routine))
      a_.form = problem_.unit_diagonal != 0 ? Form::kUnitTriangular : Form::kTriangular;
    a_ = operated(a_, problem_.transpose_a);
    b_ = operated(b_, updates_triangle(problem_.routine) ? problem_.transpose_a : problem_.transpose_b);
  }

  void add_scaling() { steps_.add(merge_of({problem_.m, problem_.n, problem_.batch}, {}, c_, Sums::kNone)); }

  void add_steps() {
    const Merge clearing{{problem_.m, problem_.n}, {}, c_, alpha_, kZero, Sums::kNone, false, true};
    if (problem_.right_side != 0) a_ = transposed(a_), b_ = transposed(b_), c_ = transposed(c_);
    if (updates_triangle(problem_.routine)) {
      update({0, problem_.n});
    } else if (problem_.routine == GEMMDOCK_ROUTINE_TRMM) {
      multiply_triangle({0, problem_.k});
    } else if (problem_.routine == GEMMDOCK_ROUTINE_TRSM) {
      solve({0, problem_.k}, alpha_);
      // An alpha of zero must keep A and B out, whatever they hold.
      if (alpha_.on_device != nullptr) steps_.add(clearing);
    } else {
      const int64_t rows = problem_.right_side != 0 ? problem_.n : problem_.m;
      multiply(steps_, {{rows, columns_, problem_.k, problem_.batch}, a_, b_, c_, alpha_, beta_});
    }
  }

 private:
  [[nodiscard]] Matrix view(const float* data, const float* const* matrices, int64_t leading, int64_t stride) const {
    return {.data = data,
            .matrices = matrices,
            .leading = leading,
            .stride = stride,
            .is_complex = is_complex_,
            .is_lower = problem_.structure == GEMMDOCK_STRUCTURE_LOWER};
  }

  [[nodiscard]] Merge merge_of(const Extent& extent, const Matrix& sums, const Matrix& c, Sums kind) const {
    return {extent, sums, c, alpha_, beta_, kind, problem_.routine == GEMMDOCK_ROUTINE_HERK};
  }

  [[nodiscard]] Halves halves_of(Span span, const Matrix& triangle) const {
    const Span top{span.first, steps_.half_of(span.size)}, bottom{span.first + top.size, span.size - top.size};
    return triangle.is_lower ? Halves{top, bottom} : Halves{bottom, top};
  }

  // A triangle that is computed as a square wastes work, and halving it adds steps. The estimates decide.
  template <class Whole, class Halved>
  bool should_halve(Span span, double whole_bytes, const Whole& whole, const Halved& halved) {
    constexpr int64_t kLeastWorthHalving = 256;
    if (steps_.half_of(span.size) == span.size) return false;
    if (span.size > steps_.largest_block() || whole_bytes > steps_.free_bytes()) return true;
    return span.size >= kLeastWorthHalving && steps_.try_out(halved) < steps_.try_out(whole);
  }

  // SYRK, SYRKX, SYR2K and HERK

  void update(Span span) {
    const Halves halves = halves_of(span, c_);
    const auto in_halves = [&](void (Lowering::*on_triangle)(Span)) {
      (this->*on_triangle)(halves.earlier);
      update_rectangle(halves.later, halves.earlier);
      (this->*on_triangle)(halves.later);
    };
    // Some room is left for copies of a transposed A.
    const double bytes = Steps::bytes_of(sums_extent(span), is_complex_) * (is_complex_ && a_.is_transposed ? 1.25 : 1);
    const bool halve = should_halve(
        span, bytes, [&] { update_as_square(span); }, [&] { in_halves(&Lowering::update_as_square); });
    halve ? in_halves(&Lowering::update) : update_as_square(span);
  }

  static Matrix rows_of(const Matrix& matrix, Span span) { return block(matrix, span.first, 0); }
  static Matrix adjoint_rows_of(const Matrix& matrix, Span span) {
    return conjugated(transposed(rows_of(matrix, span)));
  }
  [[nodiscard]] Extent sums_extent(Span span) const { return {span.size, span.size * (is_complex_ ? 2 : 1)}; }

  void update_rectangle(Span rows, Span columns) {
    const Shape shape{rows.size, columns.size, problem_.k};
    const Matrix c = general(block(c_, rows.first, columns.first));
    multiply(steps_, {shape, rows_of(a_, rows), adjoint_rows_of(b_, columns), c, alpha_, beta_});
    if (problem_.routine == GEMMDOCK_ROUTINE_SYR2K)
      multiply(steps_, {shape, rows_of(b_, rows), adjoint_rows_of(a_, columns), c, alpha_, kOne});
  }

  void update_as_square(Span span) {
    const Steps::Scope scope(steps_);
    const Matrix sums = steps_.make(sums_extent(span), is_complex_);
    if (is_complex_) {
      add_gram_sums(span, sums);
    } else {
      steps_.add(Product{{span.size, span.size, problem_.k},
                         rows_of(a_, span),
                         adjoint_rows_of(b_, span),
                         sums,
                         kOne,
                         kZero,
                         problem_.routine == GEMMDOCK_ROUTINE_SYRK});
    }
    const Sums kind = is_complex_                                  ? Sums::kPartsConjugated
                      : problem_.routine == GEMMDOCK_ROUTINE_SYR2K ? Sums::kPlusTranspose
                                                                   : Sums::kPlain;
    steps_.add(merge_of({span.size, span.size}, sums, block(c_, span.first, span.first), kind));
  }

  // Read as real rows, A gives all four products of its parts at once, in the form X X^T that costs a plugin half.
  void add_gram_sums(Span span, const Matrix& sums) {
    int64_t piece = problem_.k;
    while (a_.is_transposed && steps_.half_of(piece) < piece &&
           (piece > steps_.largest_block() || Steps::bytes_of({span.size, piece}, true) > steps_.free_bytes())) {
      piece = steps_.half_of(piece);
    }
    for (int64_t depth = 0; depth < problem_.k; depth += piece) {
      const Steps::Scope scope(steps_);
      const Extent extent{span.size, std::min(piece, problem_.k - depth)};
      const Matrix given = block(a_, span.first, depth), rows = a_.is_transposed ? steps_.make(extent, true) : given;
      if (a_.is_transposed) steps_.add(Copy{extent, given, rows});
      steps_.add(Product{{2 * span.size, 2 * span.size, extent.columns},
                         as_real(rows),
                         transposed(as_real(rows)),
                         as_real(sums),
                         kOne,
                         depth == 0 ? kZero : kOne,
                         true});
    }
  }

  // TRMM. Each block of B is used before the same block of C is written, so the two may be one.

  void multiply_triangle(Span span) {
    const Halves halves = halves_of(span, a_);
    const auto in_halves = [&](void (Lowering::*on_triangle)(Span)) {
      (this->*on_triangle)(halves.later);
      multiply_rectangle(halves, b_, alpha_, kOne);
      (this->*on_triangle)(halves.earlier);
    };
    const bool halve = should_halve(
        span, 2 * Steps::bytes_of({span.size, span.size}, false), [&] { multiply_as_square(span); },
        [&] { in_halves(&Lowering::multiply_as_square); });
    halve ? in_halves(&Lowering::multiply_triangle) : multiply_as_square(span);
  }

  void multiply_rectangle(const Halves& halves, const Matrix& b, const Scalar& alpha, const Scalar& beta) {
    const auto& [earlier, later] = halves;
    multiply(steps_, {{later.size, columns_, earlier.size},
                      general(block(a_, later.first, earlier.first)),
                      rows_of(b, earlier),
                      rows_of(c_, later),
                      alpha,
                      beta});
  }

  // Copies a block so that it lies as its original does.
  Matrix copy_of(const Matrix& original, int64_t rows, int64_t columns) {
    const Extent extent = original.is_transposed ? Extent{columns, rows} : Extent{rows, columns};
    const Matrix copy = steps_.make(extent, false);
    steps_.add(Copy{extent, original.is_transposed ? transposed(original) : original, copy});
    return original.is_transposed ? transposed(copy) : copy;
  }

  void multiply_as_square(Span span) {
    const Steps::Scope scope(steps_);
    const Matrix triangle = block(a_, span.first, span.first), square = copy_of(triangle, span.size, span.size);
    const bool is_in_place = b_.data == c_.data;
    const auto fits = [&](int64_t width) {
      const double bytes =
          Steps::bytes_of(b_.is_transposed ? Extent{width, span.size} : Extent{span.size, width}, false);
      return width <= steps_.largest_block() && bytes * (is_known_real(alpha_) ? 1 : 2) <= steps_.free_bytes();
    };
    int64_t width = columns_;
    while (is_in_place && !fits(width) && steps_.half_of(width) < width) width = steps_.half_of(width);
    for (int64_t left = 0; left < columns_; left += width) {
      const Steps::Scope panel(steps_);
      const Extent extent{span.size, std::min(width, columns_ - left)};
      const Matrix given = block(b_, span.first, left), c = block(c_, span.first, left);
      const Matrix b = is_in_place ? copy_of(given, extent.rows, extent.columns) : given;
      multiply(steps_, {{span.size, extent.columns, span.size}, square, b, c, alpha_, kZero, true});
      steps_.add(Mend{extent, triangle, b, c, alpha_});
    }
  }

  // TRSM. The first step to touch a block of B applies alpha.

  void solve(Span span, const Scalar& alpha) {
    if (span.size <= std::min(most_solved_rows(steps_.device(), is_complex_), steps_.largest_block()))
      return steps_.add(Solve{{span.size, columns_}, block(a_, span.first, span.first), rows_of(c_, span), alpha});
    const Halves halves = halves_of(span, a_);
    solve(halves.earlier, alpha);
    multiply_rectangle(halves, c_, kMinusOne, alpha);
    solve(halves.later, kOne);
  }

  const gemmdock_problem& problem_;
  Steps& steps_;
  const bool is_complex_ = problem_.type == GEMMDOCK_TYPE_COMPLEX64;
  const int64_t columns_ = problem_.right_side != 0 ? problem_.m : problem_.n;  // Of B, with A on its left.
  Scalar alpha_, beta_;
  Matrix a_, b_, c_;
};

}  // namespace

Totals lower_call(const Canonical& call, const Place& place, Planner& planner) {
  Steps steps(place, call.operands.counters, planner);
  Lowering lowering(call, steps);
  call.work == Work::kProduct ? lowering.add_steps() : lowering.add_scaling();
  return steps.totals();
}

// A solve alternates diagonal blocks with products. The others take a product, and a copy or a merge.
Totals least_totals(const gemmdock_problem& problem, const gemmdock_device& device) {
  if (problem.routine != GEMMDOCK_ROUTINE_TRSM) return {.own_bytes = 1, .steps = 2};
  const int64_t rows = most_solved_rows(device, problem.type == GEMMDOCK_TYPE_COMPLEX64);
  return {.steps = 2 * plugin::ceil_div(problem.k, rows) - 1};
}

}  // namespace gemmdock::core::lower
