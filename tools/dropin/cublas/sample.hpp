#pragma once

#include <gemmdock/gemmdock.h>

#include <vector>

#include "core/cuda/driver.hpp"

namespace gemmdock::cublas {

// The FP64 result for a random block of one call's output. Its functions wait for the call's stream, and throw
// std::runtime_error if the driver fails.
class Sample {
 public:
  // Reads the operands, so it must precede the call, which must be valid and have no arrays of pointers.
  Sample(const cuda::Driver& driver, const gemmdock_call& call, uint64_t seed);

  // The block's worst error in an output laid out as C is, in units of 2^-24 (|alpha||A||B| + |beta||C| + |bias|).
  [[nodiscard]] double worst_error(const float* output) const;

 private:
  struct Block {
    int64_t first_row, rows, first_column, columns;
  };

  // Row by row.
  [[nodiscard]] std::vector<float> fetch(const float* matrix, int64_t leading, bool by_rows, const Block& block) const;
  [[nodiscard]] std::vector<float> fetch_output(const float* output) const;

  const cuda::Driver& driver_;
  gemmdock_call call_;
  int64_t batch_;
  Block block_{};
  std::vector<double> expected_, magnitudes_;
  double underflow_ = 0;
};

}  // namespace gemmdock::cublas
