// These loops make billions of values, so they use 32-bit arithmetic and polynomials that the compiler can vectorise.
#include "core/verify/random.hpp"

#include <bit>
#include <cmath>
#include <numbers>

#include "core/verify/parallel.hpp"

namespace gemmdock::verify {
namespace {

// MurmurHash3's finaliser, with half of the key added between its rounds so that no sequence is a shift of another.
inline uint32_t hash32(uint64_t key, uint32_t index) {
  uint32_t x = index * 0x9e3779b1U + static_cast<uint32_t>(key);
  x = (x ^ (x >> 16)) * 0x85ebca6bU + static_cast<uint32_t>(key >> 32);
  x = (x ^ (x >> 13)) * 0xc2b2ae35U;
  return x ^ (x >> 16);
}

inline float signed_unit(uint32_t bits) { return static_cast<float>(static_cast<int32_t>(bits)) * 0x1p-31F; }

// -ln(x) for x in (0, 1], to about five digits, from the series of atanh.
inline float negative_log(float x) {
  const auto bits = std::bit_cast<int32_t>(x);
  const auto mantissa = std::bit_cast<float>((bits & 0x7fffff) | 0x3f800000);
  const float t = (mantissa - 1) / (mantissa + 1);
  const float s = t * t;
  const float log_mantissa = 2 * t * (1 + s * (1.0F / 3 + s * (1.0F / 5 + s * (1.0F / 7))));
  return static_cast<float>(127 - (bits >> 23)) * std::numbers::ln2_v<float> - log_mantissa;
}

// sin(x) for |x| up to pi / 2.
inline float sine(float x) {
  const float s = x * x;
  return x * (1 + s * (-1.0F / 6 + s * (1.0F / 120 + s * (-1.0F / 5040 + s * (1.0F / 362880)))));
}

GEMMDOCK_VECTORISED void uniform_values(uint64_t key, float* values, size_t count) {
  for (size_t i = 0; i < count; ++i) values[i] = signed_unit(hash32(key, static_cast<uint32_t>(i)));
}

// The Box-Muller transform.
GEMMDOCK_VECTORISED void normal_values(uint64_t radius_key, uint64_t angle_key, float* values, size_t count) {
  for (size_t i = 0; i < count; ++i) {
    const float unit = std::fabs(signed_unit(hash32(radius_key, static_cast<uint32_t>(i)) | 1U));
    const float angle = signed_unit(hash32(angle_key, static_cast<uint32_t>(i))) * (std::numbers::pi_v<float> / 2);
    values[i] = std::sqrt(2 * std::fabs(negative_log(unit))) * sine(angle);
  }
}

GEMMDOCK_VECTORISED void integer_values(uint64_t key, int32_t limit, float* values, size_t count) {
  for (size_t i = 0; i < count; ++i) {
    const uint32_t bits = hash32(key, static_cast<uint32_t>(i));
    const int32_t magnitude = 1 + ((static_cast<int32_t>(bits & 0xffffU) * limit) >> 16);
    values[i] = std::copysign(static_cast<float>(magnitude), signed_unit(bits));
  }
}

}  // namespace

void Random::fill_uniform(std::span<float> values) const { uniform_values(key_, values.data(), values.size()); }

void Random::fill_normal(std::span<float> values) const {
  normal_values(key_, scramble(key_), values.data(), values.size());
}

void Random::fill_integers(std::span<float> values, int32_t limit) const {
  integer_values(key_, limit, values.data(), values.size());
}

}  // namespace gemmdock::verify
