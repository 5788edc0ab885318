#include "tests/support/exact_product.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>

namespace gemmdock::testing {
namespace {

constexpr float kNan = std::numeric_limits<float>::quiet_NaN();

// One operand's array, indexed as the matrix that enters the product.
struct Operand {
  Operand(std::vector<float>& storage, const Recipe& recipe, int64_t row_count, int64_t column_count, bool transposed,
          bool shared)
      : values(storage),
        rows(row_count),
        columns(column_count),
        by_rows((recipe.layout == GEMMDOCK_ROW_MAJOR) != transposed),
        leading(std::max<int64_t>(1, by_rows ? columns : rows) + recipe.padding),
        matrices(shared ? 1 : recipe.batch) {
    const int64_t size = leading * (by_rows ? rows : columns);
    values.assign(recipe.offset + size * matrices + 1, kNan);
    stride = shared ? 0 : (recipe.reversed ? -size : size);
    first = recipe.offset + (recipe.reversed ? size * (matrices - 1) : 0);
  }

  [[nodiscard]] int64_t index(int64_t batch, int64_t row, int64_t column) const {
    return first + batch * stride + (by_rows ? row * leading + column : column * leading + row);
  }

  void fill(uint32_t seed) const {
    for (int64_t batch = 0; batch < matrices; ++batch) {
      for (int64_t column = 0; column < columns; ++column) {
        for (int64_t row = 0; row < rows; ++row) {
          seed = seed * 1664525U + 1013904223U;
          values[index(batch, row, column)] = static_cast<float>(seed >> 29U) - 3;
        }
      }
    }
  }

  std::vector<float>& values;
  int64_t rows, columns;
  bool by_rows;
  int64_t leading, matrices, stride = 0, first = 0;
};

double activate(double x, gemmdock_activation activation) {
  if (activation == GEMMDOCK_ACTIVATION_RELU) return std::max(x, 0.0);
  if (activation == GEMMDOCK_ACTIVATION_RELU_NAN_TO_ZERO) return std::fmax(x, 0.0);
  if (activation == GEMMDOCK_ACTIVATION_GELU)
    return 0.5 * x * (1 + std::tanh(std::sqrt(2 / M_PI) * (x + 0.044715 * x * x * x)));
  return x;
}

}  // namespace

std::string to_string(const Recipe& recipe) {
  return fmt::format(
      "{}x{}x{} batch {} layout {} transposes {}/{} alpha {} beta {} padding {} offset {} shared_a {} reversed {} "
      "bias {} axis {} activation {}",
      recipe.m, recipe.n, recipe.k, recipe.batch, recipe.layout, recipe.transpose_a, recipe.transpose_b, recipe.alpha,
      recipe.beta, recipe.padding, recipe.offset, recipe.shared_a, recipe.reversed, recipe.bias, recipe.bias_axis,
      recipe.activation);
}

std::vector<Recipe> recipes_for(int64_t m, int64_t n, int64_t k) {
  std::vector<Recipe> recipes;
  for (const gemmdock_layout layout : {GEMMDOCK_COLUMN_MAJOR, GEMMDOCK_ROW_MAJOR}) {
    const auto add = [&](Recipe recipe) {
      recipe.m = m;
      recipe.n = n;
      recipe.k = k;
      recipe.layout = layout;
      recipes.push_back(recipe);
    };
    for (int i = 0; i < 4; ++i) {
      add({.transpose_a = i % 2 == 1,
           .transpose_b = i >= 2,
           .alpha = -2,
           .beta = i % 3 == 0 ? 0.0F : 3.0F,
           .padding = 2,
           .offset = i});
    }
    add({});
    add({.alpha = 0, .beta = 2, .padding = 1});
    add({.batch = 2, .alpha = 0});
    add({.batch = 3, .beta = 1, .shared_a = true});
    add({.batch = 3, .transpose_b = true, .padding = 1, .reversed = true});
    add({.bias = true});
    add({.batch = 2,
         .beta = 1,
         .bias = true,
         .bias_axis = GEMMDOCK_BIAS_PER_COLUMN,
         .activation = GEMMDOCK_ACTIVATION_RELU});
    add({.batch = 2,
         .alpha = 0.0625,
         .padding = 1,
         .reversed = true,
         .bias = true,
         .activation = GEMMDOCK_ACTIVATION_GELU});
    add({.activation = GEMMDOCK_ACTIVATION_RELU, .nan_in_a = true});
    add({.activation = GEMMDOCK_ACTIVATION_RELU_NAN_TO_ZERO, .nan_in_a = true});
    add({.alpha = 0, .beta = 1, .bias = true, .activation = GEMMDOCK_ACTIVATION_RELU});
  }
  return recipes;
}

ExactProduct::ExactProduct(const Recipe& recipe) {
  const Operand left(a, recipe, recipe.m, recipe.k, recipe.transpose_a, recipe.shared_a);
  const Operand right(b, recipe, recipe.k, recipe.n, recipe.transpose_b, false);
  const Operand output(c, recipe, recipe.m, recipe.n, false, false);
  if (recipe.alpha != 0) left.fill(1);
  if (recipe.alpha != 0) right.fill(2);
  if (recipe.beta != 0) output.fill(3);
  if (recipe.nan_in_a && recipe.m * recipe.k > 0) a[left.index(0, 0, 0)] = kNan;
  const bool per_row = recipe.bias_axis == GEMMDOCK_BIAS_PER_ROW;
  const int64_t bias_length = per_row ? recipe.m : recipe.n;
  for (int64_t i = 0; recipe.bias && i < bias_length * recipe.batch; ++i)
    bias.push_back(static_cast<float>(i % 11 - 5));

  expected_ = c;
  for (int64_t batch = 0; batch < recipe.batch; ++batch) {
    for (int64_t column = 0; column < recipe.n; ++column) {
      for (int64_t row = 0; row < recipe.m; ++row) {
        float sum = 0;
        for (int64_t p = 0; recipe.alpha != 0 && p < recipe.k; ++p)
          sum += a[left.index(batch, row, p)] * b[right.index(batch, p, column)];
        float& element = expected_[output.index(batch, row, column)];
        sum = recipe.alpha * sum + (recipe.beta != 0 ? recipe.beta * element : 0);
        if (recipe.bias) sum += bias[batch * bias_length + (per_row ? row : column)];
        element = static_cast<float>(activate(sum, recipe.activation));
      }
    }
  }

  first_a_ = left.first;
  first_b_ = right.first;
  first_c_ = output.first;
  shape_.size = sizeof(shape_);
  shape_.layout = recipe.layout;
  shape_.transpose_a = recipe.transpose_a ? GEMMDOCK_TRANSPOSE : GEMMDOCK_NO_TRANSPOSE;
  shape_.transpose_b = recipe.transpose_b ? GEMMDOCK_TRANSPOSE : GEMMDOCK_NO_TRANSPOSE;
  shape_.m = recipe.m;
  shape_.n = recipe.n;
  shape_.k = recipe.k;
  shape_.lda = left.leading;
  shape_.ldb = right.leading;
  shape_.ldc = output.leading;
  shape_.alpha = recipe.alpha;
  shape_.beta = recipe.beta;
  shape_.batch = recipe.batch;
  shape_.stride_a = left.stride;
  shape_.stride_b = right.stride;
  shape_.stride_c = output.stride;
  shape_.stride_bias = bias_length;
  shape_.bias_axis = recipe.bias_axis;
  shape_.activation = recipe.activation;
}

gemmdock_call ExactProduct::call(const float* a_copy, const float* b_copy, float* c_copy,
                                 const float* bias_copy) const {
  gemmdock_call call = shape_;
  call.a = a_copy + first_a_;
  call.b = b_copy + first_b_;
  call.c = c_copy + first_c_;
  call.bias = bias.empty() ? nullptr : bias_copy;
  return call;
}

std::string ExactProduct::mismatch(const float* result) const {
  const float tolerance = shape_.activation == GEMMDOCK_ACTIVATION_GELU ? 1e-6F : 0;
  for (size_t i = 0; i < expected_.size(); ++i) {
    const float right = expected_[i];
    if (result[i] == right || (std::isnan(right) && std::isnan(result[i]))) continue;
    if (std::abs(result[i] - right) <= tolerance * std::max(1.0F, std::abs(right))) continue;
    return fmt::format("element {} of {} is {}, not {}", i, expected_.size(), result[i], right);
  }
  return {};
}

}  // namespace gemmdock::testing
