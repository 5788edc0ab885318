// A product of any matrices, as real and full ones.
//
// A complex product takes one real one, in either of two ways. Both do four real products' work, since three would lose
// the bound on each element, and the estimates choose.
//   Expanded  2m x n x 2k. A is copied as [re -im; im re] blocks, and the columns of B and C are read as they lie.
//   By parts  2m x 2n x k. The columns of A and the rows of B are read as they lie, and each element's four sums
//             are merged into C. This moves less where B is transposed or C is small.
#include <algorithm>

#include "core/lower/steps.hpp"

namespace gemmdock::core::lower {
namespace {

class Multiplier {
 public:
  Multiplier(Steps& steps, const Product& whole, bool by_parts) : steps_(steps), whole_(whole), by_parts_(by_parts) {}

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

  // How an operand reaches the product.
  struct Way {
    bool is_copied, copy_is_transposed, expands = false, copy_is_conjugated = false;

    [[nodiscard]] Extent room_for(const Extent& extent) const {
      const auto [rows, columns] =
          copy_is_transposed ? std::pair(extent.columns, extent.rows) : std::pair(extent.rows, extent.columns);
      return {rows, columns * (expands ? 2 : 1), extent.batch};
    }
  };

  static bool is_plain(const Matrix& operand) { return operand.form == Form::kGeneral && operand.matrices == nullptr; }

  // A copy that is free to choose lies as its original does, which is the quickest to write. The blocks of A^H are the
  // transposed blocks of A.
  [[nodiscard]] Way way_of_a() const {
    const Matrix& a = whole_.a;
    if (by_parts_) return {!is_plain(a) || a.is_transposed || a.is_conjugated, false};
    return {!is_plain(a) || is_complex_, a.is_transposed, is_complex_, a.is_transposed};
  }

  [[nodiscard]] Way way_of_b() const {
    const Matrix& b = whole_.b;
    if (by_parts_) return {!is_plain(b) || !b.is_transposed, true, false, b.is_conjugated};
    return {!is_plain(b) || (is_complex_ && (b.is_transposed || b.is_conjugated)), b.is_transposed && !is_complex_};
  }

  [[nodiscard]] Extent sums_of(const Shape& piece) const {
    return {piece.m, piece.n * (by_parts_ ? 2 : 1), piece.batch};
  }

  [[nodiscard]] double bytes_of(const Shape& piece) const {
    const auto bytes = [&](bool is_needed, const Extent& extent) {
      return is_needed ? Steps::bytes_of(extent, is_complex_) : 0;
    };
    return bytes(a_.is_copied, a_.room_for(extent_of(whole_.a, piece.m, piece.k, piece.batch))) +
           bytes(b_.is_copied, b_.room_for(extent_of(whole_.b, piece.k, piece.n, piece.batch))) +
           bytes(merges_, sums_of(piece));
  }

  // Halves the batch, and then the longest side that takes room, which is the cheapest to cut.
  [[nodiscard]] Shape largest_piece() const {
    constexpr double kAmpleBytes = 0x1p29;  // Larger pieces would be no faster.
    Shape piece = whole_.shape;
    while (true) {
      const auto length = [&](int64_t side, bool takes_room) {
        return takes_room && steps_.half_of(side) < side ? side : 0;
      };
      const int64_t m = length(piece.m, a_.is_copied || merges_), n = length(piece.n, b_.is_copied || merges_);
      const int64_t k = length(piece.k, a_.is_copied || b_.is_copied), longest = std::max({m, n, k});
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

  Matrix prepare(const Matrix& operand, const Extent& extent, const Way& way) {
    if (!way.is_copied) return as_real(operand);
    const Extent room = way.room_for(extent);
    const Matrix copy = steps_.make(room, is_complex_), source = way.copy_is_conjugated ? conjugated(operand) : operand;
    steps_.add(Copy{{room.rows, room.columns / (way.expands ? 2 : 1), room.batch},
                    way.copy_is_transposed ? transposed(source) : source,
                    copy,
                    way.expands});
    return as_real(way.copy_is_transposed ? transposed(copy) : copy);
  }

  void add_block_of_c(const Shape& at, const Shape& piece) {
    const Steps::Scope scope(steps_);
    const Matrix c = block(whole_.c, at.m, at.n, at.batch);
    const Matrix sums = merges_ ? steps_.make(sums_of(piece), is_complex_) : c;
    for (int64_t depth = 0; depth < whole_.shape.k; depth += piece.k) {
      const Steps::Scope operands(steps_);
      const int64_t k = std::min(piece.k, whole_.shape.k - depth);
      const Matrix a =
          prepare(block(whole_.a, at.m, depth, at.batch), extent_of(whole_.a, piece.m, k, piece.batch), a_);
      const Matrix b =
          prepare(block(whole_.b, depth, at.n, at.batch), extent_of(whole_.b, k, piece.n, piece.batch), b_);
      const Shape shape{piece.m * (is_complex_ ? 2 : 1), sums_of(piece).columns, k * (a_.expands ? 2 : 1), piece.batch};
      const Scalar& first_beta = merges_ ? kZero : whole_.beta;
      steps_.add(Product{shape, a, b, as_real(sums), merges_ ? kOne : whole_.alpha, depth == 0 ? first_beta : kOne,
                         whole_.is_half_work});
    }
    if (!merges_) return;
    const Sums kind = !by_parts_ ? Sums::kPlain : whole_.b.is_conjugated ? Sums::kPartsConjugated : Sums::kParts;
    steps_.add(Merge{{piece.m, piece.n, piece.batch}, sums, c, whole_.alpha, whole_.beta, kind});
  }

  Steps& steps_;
  const Product& whole_;
  const bool by_parts_, is_complex_ = whole_.c.is_complex;
  const Way a_ = way_of_a(), b_ = way_of_b();
  // Alpha is never folded into a copy of A, where it could overflow or underflow although the result does not.
  const bool merges_ =
      by_parts_ || whole_.c.matrices != nullptr || !is_known_real(whole_.alpha) || !is_known_real(whole_.beta);
};

}  // namespace

void multiply(Steps& steps, Product product) {
  if (product.c.is_transposed) {
    std::swap(product.shape.m, product.shape.n);
    product.a = transposed(std::exchange(product.b, transposed(product.a)));
    product.c = transposed(product.c);
  }
  const auto seconds = [&](bool by_parts) {
    return steps.try_out([&] { Multiplier(steps, product, by_parts).add_steps(); });
  };
  Multiplier(steps, product, product.c.is_complex && seconds(true) < seconds(false)).add_steps();
}

}  // namespace gemmdock::core::lower
