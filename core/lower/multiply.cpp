// A product of any matrices, as real and full ones.
//
// A complex product is one real 2m x n x 2k product: A is expanded to [re -im; im re] blocks, and the columns of B and
// C are read as they lie. That is four real products' work. Three would lose the bound on each element.
#include <algorithm>

#include "core/lower/steps.hpp"

namespace gemmdock::core::lower {
namespace {

class Multiplier {
 public:
  Multiplier(Steps& steps, const Product& whole) : steps_(steps), whole_(whole) {}

  void add_steps() {
    const Shape& all = whole_.shape;
    const Shape piece = largest_piece();
    for (Shape at{0, 0, 0, 0}; at.batch < all.batch; at.batch += piece.batch) {
      for (at.n = 0; at.n < all.n; at.n += piece.n) {
        for (at.m = 0; at.m < all.m; at.m += piece.m) {
          add_block_of_c(at, {std::min(piece.m, all.m - at.m), std::min(piece.n, all.n - at.n), piece.k,
                              std::min(piece.batch, all.batch - at.batch)});
        }
      }
    }
  }

 private:
  // An operand that the whole batch shares is copied once.
  static Extent extent_of(const Matrix& operand, int64_t rows, int64_t columns, int64_t batch) {
    return {rows, columns, operand.matrices == nullptr && operand.stride == 0 ? 1 : batch};
  }

  // A copy that is free to choose lies as its original does, which is the quickest to write.
  static Extent as_stored(const Matrix& operand, const Extent& extent) {
    return operand.is_transposed ? Extent{extent.columns, extent.rows, extent.batch} : extent;
  }

  [[nodiscard]] double bytes_of(const Shape& piece) const {
    Extent a = as_stored(whole_.a, extent_of(whole_.a, piece.m, piece.k, piece.batch));
    const Extent b = extent_of(whole_.b, piece.k, piece.n, piece.batch);
    if (is_complex_) a.columns *= 2;
    return (copies_a_ ? Steps::bytes_of(a, is_complex_) : 0) +
           (copies_b_ ? Steps::bytes_of(is_complex_ ? b : as_stored(whole_.b, b), is_complex_) : 0) +
           (merges_ ? Steps::bytes_of({piece.m, piece.n, piece.batch}, is_complex_) : 0);
  }

  // Halves the batch, and then the longest side that takes room, which is the cheapest to cut.
  [[nodiscard]] Shape largest_piece() const {
    constexpr double kAmpleBytes = 0x1p29;  // Larger pieces would be no faster.
    Shape piece = whole_.shape;
    while (true) {
      const auto length = [&](int64_t side, bool takes_room) {
        return takes_room && steps_.half_of(side) < side ? side : 0;
      };
      const int64_t m = length(piece.m, copies_a_ || merges_), n = length(piece.n, copies_b_ || merges_);
      const int64_t k = length(piece.k, copies_a_ || copies_b_), longest = std::max({m, n, k});
      const bool fits = bytes_of(piece) <= std::min(steps_.free_bytes(), kAmpleBytes);
      if (fits && longest <= steps_.largest_block()) return piece;
      if (!fits && piece.batch > 1) {
        piece.batch = (piece.batch + 1) / 2;
        continue;
      }
      if (longest == 0) steps_.fail_for_room();
      int64_t& side = longest == k ? piece.k : longest == m ? piece.m : piece.n;
      side = steps_.half_of(side);
    }
  }

  Matrix copy(const Matrix& operand, const Extent& extent, bool expands) {
    const Matrix room = steps_.make({extent.rows, extent.columns * (expands ? 2 : 1), extent.batch}, is_complex_);
    steps_.add(Copy{extent, operand, room, expands});
    return as_real(room);
  }

  // The blocks of A^H are the transposed blocks of A.
  Matrix copy_as_stored(const Matrix& operand, const Extent& extent) {
    if (!operand.is_transposed) return copy(operand, extent, is_complex_);
    return transposed(copy(conjugated(transposed(operand)), as_stored(operand, extent), is_complex_));
  }

  void add_block_of_c(const Shape& at, const Shape& piece) {
    const Steps::Scope scope(steps_);
    const Extent extent{piece.m, piece.n, piece.batch};
    const Matrix c = block(whole_.c, at.m, at.n, at.batch);
    const Matrix sums = merges_ ? steps_.make(extent, is_complex_) : c;
    const int64_t parts = is_complex_ ? 2 : 1;
    for (int64_t depth = 0; depth < whole_.shape.k; depth += piece.k) {
      const Steps::Scope operands(steps_);
      const int64_t k = std::min(piece.k, whole_.shape.k - depth);
      Matrix a = block(whole_.a, at.m, depth, at.batch), b = block(whole_.b, depth, at.n, at.batch);
      const Extent of_b = extent_of(b, k, piece.n, piece.batch);
      if (copies_a_) a = copy_as_stored(a, extent_of(a, piece.m, k, piece.batch));
      if (copies_b_) b = is_complex_ ? copy(b, of_b, false) : copy_as_stored(b, of_b);
      const Scalar& first_beta = merges_ ? kZero : whole_.beta;
      steps_.add(Product{{parts * piece.m, piece.n, parts * k, piece.batch},
                         a,
                         as_real(b),
                         as_real(sums),
                         merges_ ? kOne : whole_.alpha,
                         depth == 0 ? first_beta : kOne,
                         whole_.is_half_work});
    }
    if (merges_) steps_.add(Merge{extent, sums, c, whole_.alpha, whole_.beta});
  }

  Steps& steps_;
  const Product& whole_;
  const bool is_complex_ = whole_.c.is_complex;
  const bool copies_a_ = is_complex_ || whole_.a.form != Form::kGeneral;
  const bool copies_b_ = whole_.b.form != Form::kGeneral || whole_.b.matrices != nullptr ||
                         (is_complex_ && (whole_.b.is_transposed || whole_.b.is_conjugated));
  // Alpha is never folded into a copy of A, where it could overflow or underflow although the result does not.
  const bool merges_ = whole_.c.matrices != nullptr || !is_known_real(whole_.alpha) || !is_known_real(whole_.beta);
};

}  // namespace

void multiply(Steps& steps, Product product) {
  if (product.c.is_transposed) {
    std::swap(product.shape.m, product.shape.n);
    product.a = transposed(std::exchange(product.b, transposed(product.a)));
    product.c = transposed(product.c);
  }
  Multiplier(steps, product).add_steps();
}

}  // namespace gemmdock::core::lower
