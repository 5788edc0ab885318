#pragma once

#include <gemmdock/gemmdock.h>

#include <complex>
#include <vector>

#include "core/cuda/driver.hpp"
#include "core/problem/key.hpp"

namespace gemmdock::cublas {

// The real products in each sum of a key or a call.
constexpr int64_t terms_of(const auto& problem) {
  return problem.k * core::floats_per_element(problem.type) * (problem.routine == GEMMDOCK_SYR2K ? 2 : 1);
}

// The FP64 result for a random block of one call's output. Its functions wait for the call's stream, and throw
// std::runtime_error if the driver fails.
class Sample {
 public:
  // Reads the operands, so it must precede the call. That must be valid, with all of m, n and k, and no arrays of
  // pointers.
  Sample(const cuda::Driver& driver, const gemmdock_call& call, uint64_t seed);

  // The block's worst error in an output laid out as C is, in units of 2^-24 (|alpha||A||B| + |beta||C| + |bias|). That
  // of a solve is its backward error, and infinite if the solution is not finite.
  [[nodiscard]] double worst_error(const float* output) const;

 private:
  using Number = std::complex<double>;
  using Numbers = std::vector<std::complex<float>>;  // Row by row.

  struct Block {
    int64_t first_row, rows, first_column, columns;
  };
  // Each part of the magnitude bounds that part of the value.
  struct Sum {
    Number value, magnitude;

    void add(Number factor, Number other, Number other_magnitude);
    void add(Number factor, Number other);
  };

  [[nodiscard]] Numbers fetch(const float* matrix, int64_t leading, bool by_rows, const Block& block) const;
  [[nodiscard]] Numbers fetch_output(const float* output) const;
  [[nodiscard]] Number fetch_scalar(const float* on_device, float real, float imaginary) const;
  // The block's rows of the left factor, or its columns of the right one, each along k.
  [[nodiscard]] Numbers strip(const float* matrix, int64_t leading, gemmdock_transpose transpose, bool is_left) const;
  [[nodiscard]] Numbers strip_of_triangle() const;
  [[nodiscard]] std::vector<Sum> sums_with(const float* b, int64_t ldb) const;

  const cuda::Driver& driver_;
  gemmdock_call call_;
  Block block_{};
  int64_t offset_of_c_ = 0;
  std::vector<Sum> expected_;  // Of a solve: alpha B.
  double underflow_ = 0;
};

}  // namespace gemmdock::cublas
