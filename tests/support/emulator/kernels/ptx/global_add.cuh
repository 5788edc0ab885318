// Stands in for the header of the same name. Like L2, it takes subnormal numbers for zero.
#pragma once

#include <cmath>
#include <cstdint>

#include "tests/support/emulator/cuda_words.hpp"

namespace gemmdock::kernels::ptx {

inline void add_with_policy(float* address, float value, uint64_t /*policy*/) {
  const auto flushed = [](float term) { return std::fpclassify(term) == FP_SUBNORMAL ? 0.0F : term; };
  *address = flushed(flushed(*address) + flushed(value));
}

inline void add_with_policy(float* address, float4 value, uint64_t policy) {
  float4& old = *reinterpret_cast<float4*>(address);
  add_with_policy(&old.x, value.x, policy), add_with_policy(&old.y, value.y, policy);
  add_with_policy(&old.z, value.z, policy), add_with_policy(&old.w, value.w, policy);
}

}  // namespace gemmdock::kernels::ptx
