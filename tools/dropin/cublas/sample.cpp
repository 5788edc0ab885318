#include "tools/dropin/cublas/sample.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <stdexcept>

#include "core/support/hash.hpp"

namespace gemmdock::cublas {
namespace {

constexpr int64_t kMostSide = 32;
constexpr int64_t kMostTerms = int64_t{1} << 22U;  // In each operand's strip.

double activate(double x, gemmdock_activation activation) {
  if (activation == GEMMDOCK_ACTIVATION_RELU_NAN_TO_ZERO) return std::fmax(x, 0.0);
  if (activation == GEMMDOCK_ACTIVATION_GELU)
    return x / (1 + std::exp(-std::sqrt(8 / M_PI) * (x + 0.044715 * x * x * x)));
  return x;
}

}  // namespace

Sample::Sample(const cuda::Driver& driver, const gemmdock_call& call, uint64_t seed) : driver_(driver), call_(call) {
  const auto pick = [&](int64_t choices) {
    return static_cast<int64_t>((seed = core::mix(seed + 1)) % static_cast<uint64_t>(choices));
  };
  const int64_t side = std::clamp<int64_t>(kMostTerms / call.k, 1, kMostSide);
  const int64_t rows = std::min(call.m, side);
  const int64_t columns = std::min(call.n, side);
  batch_ = pick(call.batch);
  block_ = {pick(call.m - rows + 1), rows, pick(call.n - columns + 1), columns};

  const bool row_major = call.layout == GEMMDOCK_ROW_MAJOR;
  const auto a = fetch(call.a + batch_ * call.stride_a, call.lda, row_major != (call.transpose_a == GEMMDOCK_TRANSPOSE),
                       {block_.first_row, rows, 0, call.k});
  // B is fetched as its transpose, so that both strips run along k.
  const auto b = fetch(call.b + batch_ * call.stride_b, call.ldb, row_major == (call.transpose_b == GEMMDOCK_TRANSPOSE),
                       {block_.first_column, columns, 0, call.k});
  const auto scalar = [&](const float* on_device, float on_host) -> double {
    return on_device != nullptr ? fetch(on_device, 1, false, {0, 1, 0, 1}).front() : on_host;
  };
  const double alpha = scalar(call.device_alpha, call.alpha);
  const double beta = scalar(call.device_beta, call.beta);
  const auto old = beta != 0 ? fetch_output(call.c) : std::vector<float>(rows * columns);
  const auto bias = call.bias != nullptr
                        ? fetch(call.bias + batch_ * call.stride_bias, call.m, false, {block_.first_row, rows, 0, 1})
                        : std::vector<float>(rows);

  underflow_ = static_cast<double>(call.k + 2) * std::max(1.0, std::abs(alpha)) * 0x1p-149;
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t column = 0; column < columns; ++column) {
      double sum = 0;
      double magnitude = 0;
      for (int64_t p = 0; alpha != 0 && p < call.k; ++p) {
        const double term = double{a[row * call.k + p]} * b[column * call.k + p];
        sum += term;
        magnitude += std::abs(term);
      }
      const double kept = beta * old[row * columns + column];
      expected_.push_back(activate(alpha * sum + kept + bias[row], call.activation));
      magnitudes_.push_back(std::abs(alpha) * magnitude + std::abs(kept) + std::abs(bias[row]));
    }
  }
}

std::vector<float> Sample::fetch(const float* matrix, int64_t leading, bool by_rows, const Block& block) const {
  const size_t length = by_rows ? block.columns : block.rows;
  const size_t lines = by_rows ? block.rows : block.columns;
  const float* first = matrix + (by_rows ? block.first_row * leading + block.first_column
                                         : block.first_column * leading + block.first_row);
  std::vector<float> stored(length * lines);
  const cuda::Copy2d copy{{.address = first, .pitch = leading * sizeof(float)},
                          {.address = stored.data(), .pitch = length * sizeof(float)},
                          length * sizeof(float),
                          lines};
  auto* const stream = static_cast<cuda::StreamHandle>(call_.stream);
  if (driver_.copy_2d_async.attempt(&copy, stream) != cuda::kSuccess ||
      driver_.synchronize_stream.attempt(stream) != cuda::kSuccess) {
    throw std::runtime_error("cannot read a matrix");
  }
  if (by_rows) return stored;
  std::vector<float> transposed(stored.size());
  for (size_t index = 0; index < stored.size(); ++index)
    transposed[index % length * lines + index / length] = stored[index];
  return transposed;
}

std::vector<float> Sample::fetch_output(const float* output) const {
  return fetch(output + batch_ * call_.stride_c, call_.ldc, call_.layout == GEMMDOCK_ROW_MAJOR, block_);
}

double Sample::worst_error(const float* output) const {
  const std::vector<float> result = fetch_output(output);
  double worst = 0;
  for (size_t index = 0; index < result.size(); ++index) {
    // The bound says nothing where the data is not finite, or a sum may overflow.
    if (!(magnitudes_[index] <= std::numeric_limits<float>::max())) continue;
    const double difference = std::abs(result[index] - expected_[index]);
    if (std::isnan(difference)) return std::numeric_limits<double>::infinity();
    if (difference > underflow_) worst = std::max(worst, (difference - underflow_) / (magnitudes_[index] * 0x1p-24));
  }
  return worst;
}

}  // namespace gemmdock::cublas
