// A call on small integers, whose right result is exact in any order of summation and any accuracy class.
#pragma once

#include <gemmdock/gemmdock.h>

#include <string>
#include <vector>

namespace gemmdock::testing {

struct Recipe {
  int64_t m = 1, n = 1, k = 1;
  int64_t batch = 1;
  gemmdock_layout layout = GEMMDOCK_COLUMN_MAJOR;
  bool transpose_a = false, transpose_b = false;
  float alpha = 1, beta = 0;
  int64_t padding = 0;    // Added to each leading dimension; filled with NaN.
  int64_t offset = 0;     // Floats before each operand.
  bool shared_a = false;  // stride_a = 0
  bool reversed = false;  // Negative strides.
  bool bias = false;
  gemmdock_bias_axis bias_axis = GEMMDOCK_BIAS_PER_ROW;
  gemmdock_activation activation = GEMMDOCK_ACTIVATION_NONE;
  bool nan_in_a = false;
};

std::string to_string(const Recipe& recipe);

// Every layout, transpose, scalar case, batch form and epilogue, on one shape.
std::vector<Recipe> recipes_for(int64_t m, int64_t n, int64_t k);

class ExactProduct {
 public:
  explicit ExactProduct(const Recipe& recipe);

  // The call on copies of the arrays below that start at these addresses.
  [[nodiscard]] gemmdock_call call(const float* a_copy, const float* b_copy, float* c_copy,
                                   const float* bias_copy) const;
  [[nodiscard]] gemmdock_call call_on_host() { return call(a.data(), b.data(), c.data(), bias.data()); }

  // Empty if `result` is the right C, with its padding unchanged.
  [[nodiscard]] std::string mismatch(const float* result) const;

  // Whatever the call must not read is NaN.
  std::vector<float> a, b, c, bias;

 private:
  gemmdock_call shape_{};
  int64_t first_a_ = 0, first_b_ = 0, first_c_ = 0;
  std::vector<float> expected_;
};

}  // namespace gemmdock::testing
