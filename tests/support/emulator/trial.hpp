// One product on guarded matrices, and the check of its result.
#pragma once

#include <gemmdock/gemmdock.h>

#include <cstdint>
#include <string>
#include <vector>

#include "tests/support/emulator/guarded_floats.hpp"

namespace gemmdock::shim {

enum class Data {
  kIntegers,  // Small ones, whose products are exact in any order.
  kPositive,  // Uniform in (0, 1), on which rounding errors pile up fastest.
  kNan
};

struct Case {
  int64_t m = 1, n = 1, k = 1;
  bool transpose_a = false, transpose_b = false;
  int64_t padding = 0;  // Added to each leading dimension.
  int slack = 0;        // Floats after each operand's last element. It shifts the alignment of the first.
  int64_t batch = 1;
  int64_t batch_gap = 0;                      // Added to each stride.
  bool interleaved = false;                   // The matrices lie within one leading dimension, as attention's heads do.
  bool backward_a = false, shared_b = false;  // A negative stride, and a stride of zero.
  bool same_operand = false;                  // B is A's memory.
  float alpha = 1, beta = 0;
  bool device_scalars = false, pointer_arrays = false;
  bool row_bias = false, column_bias = false;
  gemmdock_activation activation{};
  Data data = Data::kIntegers;
};

std::string to_string(const Case& spec);

// A batch of column-major matrices, with NaN around each column.
class Matrices {
 public:
  Matrices(int64_t rows, int64_t columns, const Case& spec, Data data, uint32_t seed);

  [[nodiscard]] float& at(int64_t matrix, int64_t row, int64_t column) const {
    return memory_.begin()[matrix * stride + column * leading + row];
  }
  [[nodiscard]] bool padding_is_intact() const;

  int64_t leading, stride;

 private:
  template <class Visit>
  void for_each_near_column(Visit visit) const;

  int64_t rows_, columns_, batch_;
  GuardedFloats memory_;
};

class Trial {
 public:
  explicit Trial(const Case& spec);
  Trial(const Trial&) = delete;
  Trial& operator=(const Trial&) = delete;

  // Puts C back as it first was.
  [[nodiscard]] gemmdock_call fresh_call();

  // Empty if every element is within this error, relative to the larger of itself and 1, and nothing else was written.
  [[nodiscard]] std::string fault(double tolerance) const;

 private:
  [[nodiscard]] int64_t matrix_a(int64_t matrix) const { return spec_.backward_a ? spec_.batch - 1 - matrix : matrix; }
  [[nodiscard]] int64_t matrix_b(int64_t matrix) const { return spec_.shared_b ? 0 : matrix; }
  template <class Visit>
  void for_each_element(Visit visit) const;
  [[nodiscard]] double expected(int64_t matrix, int64_t row, int64_t column) const;

  Case spec_;
  Matrices a_, b_, c_, first_c_, bias_;
  std::vector<const float*> a_array_, b_array_;
  std::vector<float*> c_array_;
  std::vector<double> expected_;
};

}  // namespace gemmdock::shim
