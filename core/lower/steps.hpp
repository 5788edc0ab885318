// The list of a lowered call's steps, as it is written: their time, and the matrices that they keep in the workspace.
#pragma once

#include <limits>
#include <utility>

#include "core/lower/lower.hpp"
#include "core/lower/matrices.hpp"
#include "core/support/error.hpp"

namespace gemmdock::core::lower {

struct Shape {
  int64_t m, n, k, batch = 1;
};

// C = alpha A B + beta C
struct Product {
  Shape shape;
  Matrix a, b, c;
  Scalar alpha = kOne, beta = kZero;
  bool is_half_work = false;  // For a variant that skips slabs of zeros, and computes one triangle of X X^T.
};

class Steps {
 public:
  Steps(const Place& place, gemmdock_counters* counters, Planner& planner);

  // Frees the matrices that were made during its life.
  class Scope {
   public:
    explicit Scope(Steps& steps) : steps_(steps), used_bytes_(steps.used_bytes_) {}
    ~Scope() { steps_.used_bytes_ = used_bytes_; }
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;

   private:
    Steps& steps_;
    int64_t used_bytes_;
  };

  // As a double, since the sizes of a block that is far too large may overflow.
  static double bytes_of(const Extent& extent, bool is_complex);
  [[nodiscard]] double free_bytes() const { return static_cast<double>(budget_bytes_ - used_bytes_); }
  Matrix make(const Extent& extent, bool is_complex);

  // Where to cut a side in two, so that blocks stay aligned and fill the kernels' tiles. The side itself if it is too
  // short.
  [[nodiscard]] int64_t half_of(int64_t side) const;
  [[nodiscard]] int64_t largest_block() const { return largest_block_; }
  [[nodiscard]] const gemmdock_device& device() const { return product_device_; }
  [[noreturn]] void fail_for_room() const;

  // Of real, general, strided matrices, with C not transposed, and real scalars on the host.
  void add(const Product& product);
  void add(const HostStep& step);

  // The time of the steps that `write` adds, which are then forgotten. Infinite if they cannot be had.
  template <class Write>
  double try_out(const Write& write) {
    const Totals before = totals_;
    ++trials_;
    try {
      write();
    } catch (const Error& error) {
      if (error.status() != GEMMDOCK_NOT_SUPPORTED) throw;
      totals_.seconds = std::numeric_limits<double>::infinity();
    }
    --trials_;
    return std::exchange(totals_, before).seconds - before.seconds;
  }

  [[nodiscard]] const Totals& totals() const { return totals_; }

 private:
  void count(double seconds);

  const Place& place_;
  gemmdock_counters* counters_;
  Planner& planner_;
  gemmdock_device product_device_;
  int64_t largest_block_, budget_bytes_, used_bytes_ = 0;
  int trials_ = 0;
  Totals totals_;
};

// Any product: copies what a plugin could not read, in pieces that fit the workspace.
void multiply(Steps& steps, Product product);

}  // namespace gemmdock::core::lower
