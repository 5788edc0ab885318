#include "tests/support/emulator/trial.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <random>

namespace gemmdock::shim {
namespace {

// Arithmetic makes a signalling NaN quiet, so no kernel can write this one back by chance.
constexpr float kNan = std::numeric_limits<float>::signaling_NaN();

bool is_untouched(float value) { return std::bit_cast<uint32_t>(value) == std::bit_cast<uint32_t>(kNan); }

double activate(gemmdock_activation activation, double value) {
  if (activation == GEMMDOCK_ACTIVATION_RELU) return std::max(value, 0.0);
  if (activation == GEMMDOCK_ACTIVATION_RELU_NAN_TO_ZERO) return std::fmax(value, 0.0);
  if (activation == GEMMDOCK_ACTIVATION_NONE) return value;
  return 0.5 * value * (1 + std::tanh(std::sqrt(2 / M_PI) * (value + 0.044715 * value * value * value)));
}

}  // namespace

std::string to_string(const Case& spec) {
  return fmt::format("{}x{}x{} {}{} padding {} slack {} batch {} alpha {} beta {}", spec.m, spec.n, spec.k,
                     spec.transpose_a ? 'T' : 'N', spec.transpose_b ? 'T' : 'N', spec.padding, spec.slack, spec.batch,
                     spec.alpha, spec.beta);
}

Matrices::Matrices(int64_t rows, int64_t columns, const Case& spec, Data data, uint32_t seed)
    : leading((rows + spec.padding) * (spec.interleaved ? spec.batch : 1)),
      stride(spec.interleaved ? rows + spec.padding : leading * columns + spec.batch_gap),
      rows_(rows),
      columns_(columns),
      batch_(spec.batch),
      memory_((spec.batch - 1) * stride + (columns - 1) * leading + rows + spec.slack) {
  std::minstd_rand random(seed);
  for_each_near_column([&](float& value, bool inside) {
    if (!inside || data == Data::kNan) {
      value = kNan;
    } else {
      value =
          data == Data::kIntegers ? static_cast<float>(random() % 15) - 7 : std::generate_canonical<float, 24>(random);
    }
  });
}

// Visits each column and the floats just after it, and so leaves the pages of a wide gap untouched.
template <class Visit>
void Matrices::for_each_near_column(Visit visit) const {
  constexpr int64_t kMargin = 16;
  for (int64_t matrix = 0; matrix < batch_; ++matrix) {
    for (int64_t column = 0; column < columns_; ++column) {
      float* first = &at(matrix, 0, column);
      const int64_t to_next_in_order = column + 1 < columns_ ? leading : stride - column * leading;
      const int64_t to_next = stride < leading ? stride : to_next_in_order;
      const bool last = matrix + 1 == batch_ && column + 1 == columns_;
      const int64_t length = std::min(rows_ + kMargin, last ? memory_.end() - first : to_next);
      for (int64_t row = 0; row < length; ++row) visit(first[row], row < rows_);
    }
  }
}

bool Matrices::padding_is_intact() const {
  bool intact = true;
  for_each_near_column([&](float value, bool inside) { intact = intact && (inside || is_untouched(value)); });
  return intact;
}

Trial::Trial(const Case& spec)
    : spec_(spec),
      a_(spec.transpose_a ? spec.k : spec.m, spec.transpose_a ? spec.m : spec.k, spec, spec.data, 1),
      b_(spec.transpose_b ? spec.n : spec.k, spec.transpose_b ? spec.k : spec.n, spec, spec.data,
         spec.same_operand ? 1 : 2),
      c_(spec.m, spec.n, spec, Data::kNan, 3),
      first_c_(spec.m, spec.n, spec, spec.beta == 0 ? Data::kNan : Data::kIntegers, 3),
      bias_(spec.row_bias ? spec.m : spec.n, 1, spec, Data::kIntegers, 4) {
  for (int64_t matrix = 0; matrix < spec.batch; ++matrix) {
    a_array_.push_back(&a_.at(matrix_a(matrix), 0, 0));
    b_array_.push_back(spec.same_operand ? a_array_.back() : &b_.at(matrix_b(matrix), 0, 0));
    c_array_.push_back(&c_.at(matrix, 0, 0));
  }
  for_each_element(
      [&](int64_t matrix, int64_t row, int64_t column) { expected_.push_back(expected(matrix, row, column)); });
}

template <class Visit>
void Trial::for_each_element(Visit visit) const {
  for (int64_t matrix = 0; matrix < spec_.batch; ++matrix) {
    for (int64_t column = 0; column < spec_.n; ++column) {
      for (int64_t row = 0; row < spec_.m; ++row) visit(matrix, row, column);
    }
  }
}

double Trial::expected(int64_t matrix, int64_t row, int64_t column) const {
  double value = 0;
  for (int64_t depth = 0; spec_.alpha != 0 && depth < spec_.k; ++depth) {
    const double a = spec_.transpose_a ? a_.at(matrix_a(matrix), depth, row) : a_.at(matrix_a(matrix), row, depth);
    const double b =
        spec_.transpose_b ? b_.at(matrix_b(matrix), column, depth) : b_.at(matrix_b(matrix), depth, column);
    value += spec_.alpha * a * b;
  }
  if (spec_.beta != 0) value += spec_.beta * first_c_.at(matrix, row, column);
  if (spec_.row_bias || spec_.column_bias) value += bias_.at(matrix, spec_.row_bias ? row : column, 0);
  return activate(spec_.activation, value);
}

gemmdock_call Trial::fresh_call() {
  for_each_element([&](int64_t matrix, int64_t row, int64_t column) {
    c_.at(matrix, row, column) = first_c_.at(matrix, row, column);
  });
  gemmdock_call call{};
  call.size = sizeof(call);
  call.transpose_a = spec_.transpose_a ? GEMMDOCK_TRANSPOSE : GEMMDOCK_NO_TRANSPOSE;
  call.transpose_b = spec_.transpose_b ? GEMMDOCK_TRANSPOSE : GEMMDOCK_NO_TRANSPOSE;
  call.m = spec_.m;
  call.n = spec_.n;
  call.k = spec_.k;
  call.batch = spec_.batch;
  call.lda = a_.leading;
  call.ldb = b_.leading;
  call.ldc = c_.leading;
  if (spec_.pointer_arrays) {
    call.a_array = a_array_.data();
    call.b_array = b_array_.data();
    call.c_array = c_array_.data();
  } else {
    call.a = a_array_[0];
    call.b = b_array_[0];
    call.c = c_array_[0];
    call.stride_a = spec_.backward_a ? -a_.stride : a_.stride;
    call.stride_b = spec_.shared_b ? 0 : b_.stride;
    call.stride_c = c_.stride;
  }
  call.alpha = spec_.device_scalars ? kNan : spec_.alpha;
  call.beta = spec_.device_scalars ? kNan : spec_.beta;
  if (spec_.device_scalars) {
    call.device_alpha = &spec_.alpha;
    call.device_beta = &spec_.beta;
  }
  if (spec_.row_bias || spec_.column_bias) {
    call.bias = &bias_.at(0, 0, 0);
    call.stride_bias = bias_.stride;
    call.bias_axis = spec_.row_bias ? GEMMDOCK_BIAS_PER_ROW : GEMMDOCK_BIAS_PER_COLUMN;
  }
  call.activation = spec_.activation;
  return call;
}

std::string Trial::fault(double tolerance) const {
  std::string first_fault;
  auto truth = expected_.begin();
  for_each_element([&](int64_t matrix, int64_t row, int64_t column) {
    const float value = c_.at(matrix, row, column);
    const bool is_right = std::isnan(*truth) ? std::isnan(value) && !is_untouched(value)
                                             : std::abs(value - *truth) <= tolerance * std::max(1.0, std::abs(*truth));
    if (first_fault.empty() && !is_right) {
      first_fault = fmt::format("C({}, {}) of matrix {} is {}, not {}", row, column, matrix, value, *truth);
    }
    ++truth;
  });
  return first_fault.empty() && !c_.padding_is_intact() ? "the padding of C was written" : first_fault;
}

}  // namespace gemmdock::shim
