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

void copy_and_wait(const cuda::Driver& driver, const cuda::Copy2d& copy, void* stream) {
  auto* const handle = static_cast<cuda::StreamHandle>(stream);
  if (driver.copy_2d_async.attempt(&copy, handle) != cuda::kSuccess ||
      driver.synchronize_stream.attempt(handle) != cuda::kSuccess)
    throw std::runtime_error("cannot read a matrix");
}

std::complex<double> parts_of(std::complex<double> z) { return {std::abs(z.real()), std::abs(z.imag())}; }

}  // namespace

void Sample::Sum::add(Number factor, Number other, Number other_magnitude) {
  value += factor * other;
  magnitude += std::abs(factor.real()) * other_magnitude +
               std::abs(factor.imag()) * Number(other_magnitude.imag(), other_magnitude.real());
}

void Sample::Sum::add(Number factor, Number other) { add(factor, other, parts_of(other)); }

Sample::Sample(const cuda::Driver& driver, const gemmdock_call& call, uint64_t seed) : driver_(driver), call_(call) {
  const auto pick = [&](int64_t choices) {
    return static_cast<int64_t>((seed = core::mix(seed + 1)) % static_cast<uint64_t>(choices));
  };
  const int64_t side = std::clamp<int64_t>(kMostTerms / call.k, 1, kMostSide);
  const int64_t rows = std::min(call.m, side);
  const int64_t columns = std::min(call.n, side);
  const int64_t batch = pick(call.batch), floats = batch * core::floats_per_element(call.type);
  block_ = {pick(call.m - rows + 1), rows, pick(call.n - columns + 1), columns};
  if (core::updates_triangle(call.routine) && (call.uplo == GEMMDOCK_LOWER) != (block_.first_row > block_.first_column))
    std::swap(block_.first_row, block_.first_column);
  call_.a += floats * call.stride_a;
  call_.b += floats * call.stride_b;
  offset_of_c_ = floats * call.stride_c;

  const Number alpha = fetch_scalar(call.device_alpha, call.alpha, call.alpha_imag);
  // A solve is held to the B that it was given.
  const bool solves = call.routine == GEMMDOCK_TRSM;
  const Number beta = solves ? alpha : fetch_scalar(call.device_beta, call.beta, call.beta_imag);
  const Numbers old = beta != 0.0 ? fetch_output(call.c) : Numbers(rows * columns);
  const Numbers bias = call.bias != nullptr
                           ? fetch(call.bias + batch * call.stride_bias, call.m, false, {block_.first_row, rows, 0, 1})
                           : Numbers(rows);
  const std::vector<Sum> sums = alpha != 0.0 && !solves ? sums_with(call_.b, call.ldb) : std::vector<Sum>(old.size());

  underflow_ = static_cast<double>(terms_of(call) + 2) * std::max(1.0, std::abs(alpha)) * 0x1p-149;
  expected_.resize(old.size());
  for (int64_t index = 0; index < rows * columns; ++index) {
    Sum& sum = expected_[index];
    sum.add(alpha, sums[index].value, sums[index].magnitude);
    sum.add(beta, old[index]);
    sum.add(1, bias[index / columns]);
    sum.value.real(activate(sum.value.real(), call.activation));
    const int64_t below = block_.first_row + index / columns - block_.first_column - index % columns;
    if (call.routine == GEMMDOCK_HERK && below == 0) sum.value.imag(0);
    if (core::updates_triangle(call.routine) && (call.uplo == GEMMDOCK_LOWER ? below < 0 : below > 0))
      sum.magnitude = {NAN, NAN};
  }
}

Sample::Numbers Sample::fetch(const float* matrix, int64_t leading, bool by_rows, const Block& block) const {
  const size_t length = by_rows ? block.columns : block.rows;
  const size_t lines = by_rows ? block.rows : block.columns;
  const size_t parts = core::floats_per_element(call_.type), bytes = parts * sizeof(float);
  const float* first = matrix + parts * (by_rows ? block.first_row * leading + block.first_column
                                                 : block.first_column * leading + block.first_row);
  std::vector<float> stored(parts * length * lines);
  const cuda::Copy2d copy{{.address = first, .pitch = leading * bytes},
                          {.address = stored.data(), .pitch = length * bytes},
                          length * bytes,
                          lines};
  copy_and_wait(driver_, copy, call_.stream);
  Numbers numbers(length * lines);
  for (size_t index = 0; index < numbers.size(); ++index)
    numbers[by_rows ? index : index % length * lines + index / length] = {stored[parts * index],
                                                                          parts == 2 ? stored[2 * index + 1] : 0};
  return numbers;
}

Sample::Numbers Sample::fetch_output(const float* output) const {
  return fetch(output + offset_of_c_, call_.ldc, call_.layout == GEMMDOCK_ROW_MAJOR, block_);
}

Sample::Number Sample::fetch_scalar(const float* on_device, float real, float imaginary) const {
  std::complex<float> scalar(real, imaginary);
  const size_t bytes = call_.routine == GEMMDOCK_HERK ? sizeof(float) : core::element_bytes(call_.type);
  if (on_device != nullptr)
    copy_and_wait(driver_, {{.address = on_device, .pitch = bytes}, {.address = &scalar, .pitch = bytes}, bytes, 1},
                  call_.stream);
  return scalar;
}

Sample::Numbers Sample::strip(const float* matrix, int64_t leading, gemmdock_transpose transpose, bool is_left) const {
  const bool by_rows = (call_.layout == GEMMDOCK_ROW_MAJOR) != (transpose != GEMMDOCK_NO_TRANSPOSE);
  Numbers lines = is_left ? fetch(matrix, leading, by_rows, {block_.first_row, block_.rows, 0, call_.k})
                          : fetch(matrix, leading, !by_rows, {block_.first_column, block_.columns, 0, call_.k});
  if (transpose == GEMMDOCK_CONJUGATE_TRANSPOSE) std::ranges::for_each(lines, [](auto& z) { z = std::conj(z); });
  return lines;
}

Sample::Numbers Sample::strip_of_triangle() const {
  const bool is_left = call_.side == GEMMDOCK_LEFT;
  Numbers lines = strip(call_.a, call_.lda, call_.transpose_a, is_left);
  const Numbers others =
      call_.routine == GEMMDOCK_SYMM ? strip(call_.a, call_.lda, GEMMDOCK_TRANSPOSE, is_left) : Numbers(lines.size());
  const bool starts_stored =
      ((call_.uplo == GEMMDOCK_LOWER) == is_left) == (call_.transpose_a == GEMMDOCK_NO_TRANSPOSE);
  for (int64_t index = 0; index < std::ssize(lines); ++index) {
    const int64_t line = (is_left ? block_.first_row : block_.first_column) + index / call_.k, depth = index % call_.k;
    if (starts_stored ? depth > line : depth < line) lines[index] = others[index];
    if (depth == line && call_.diag == GEMMDOCK_UNIT) lines[index] = 1;
  }
  return lines;
}

std::vector<Sample::Sum> Sample::sums_with(const float* b, int64_t ldb) const {
  std::vector<Sum> sums(block_.rows * block_.columns);
  const auto add = [&](const Numbers& left, const Numbers& right) {
    for (int64_t index = 0; index < std::ssize(sums); ++index) {
      for (int64_t depth = 0; depth < call_.k; ++depth)
        sums[index].add(left[index / block_.columns * call_.k + depth],
                        right[index % block_.columns * call_.k + depth]);
    }
  };
  const gemmdock_transpose op = call_.transpose_a;
  const gemmdock_transpose adjoint = op == GEMMDOCK_NO_TRANSPOSE ? GEMMDOCK_CONJUGATE_TRANSPOSE : GEMMDOCK_NO_TRANSPOSE;
  if (core::has_side(call_.routine)) {
    const Numbers of_a = strip_of_triangle(), of_b = strip(b, ldb, GEMMDOCK_NO_TRANSPOSE, call_.side != GEMMDOCK_LEFT);
    call_.side == GEMMDOCK_LEFT ? add(of_a, of_b) : add(of_b, of_a);
  } else if (!core::has_b(call_.routine)) {
    add(strip(call_.a, call_.lda, op, true), strip(call_.a, call_.lda, adjoint, false));
  } else {
    add(strip(call_.a, call_.lda, op, true),
        strip(b, ldb, call_.routine == GEMMDOCK_GEMM ? call_.transpose_b : adjoint, false));
    if (call_.routine == GEMMDOCK_SYR2K) add(strip(b, ldb, op, true), strip(call_.a, call_.lda, adjoint, false));
  }
  return sums;
}

double Sample::worst_error(const float* output) const {
  const bool solves = call_.routine == GEMMDOCK_TRSM;
  const Numbers stored = fetch_output(output);
  const std::vector<Sum> products = solves ? sums_with(output, call_.ldc) : std::vector<Sum>();
  double worst = 0;
  const auto judge = [&](double difference, double magnitude) {
    // The bound says nothing where the data is not finite, or a sum may overflow.
    if (!(magnitude <= std::numeric_limits<float>::max()) || difference <= underflow_) return;
    worst = std::max(worst, std::isnan(difference) ? std::numeric_limits<double>::infinity()
                                                   : (difference - underflow_) / (magnitude * 0x1p-24));
  };
  for (size_t index = 0; index < stored.size(); ++index) {
    const auto& [value, magnitude] = expected_[index];
    const Number difference = parts_of((solves ? products[index].value : Number(stored[index])) - value);
    if (solves) {
      if (!std::isfinite(std::abs(Number(stored[index])))) return std::numeric_limits<double>::infinity();
      const Number both = magnitude + products[index].magnitude;
      judge(difference.real() + difference.imag(), both.real() + both.imag());
    } else {
      judge(difference.real(), magnitude.real());
      if (call_.type == GEMMDOCK_COMPLEX64) judge(difference.imag(), magnitude.imag());
    }
  }
  return worst;
}

}  // namespace gemmdock::cublas
