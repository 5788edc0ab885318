// Stands in for the header of the same name.
#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>

#include "tests/support/emulator/emulator.hpp"

namespace gemmdock::kernels::ptx {

template <class Value>
Value afresh(Value value) {
  return value;
}

template <int Count>
void forget(float (&values)[Count]) {
  std::ranges::fill(values, std::numeric_limits<float>::quiet_NaN());
}

inline bool placed_last(bool condition) { return condition; }

inline uint32_t lane_number() { return shim::thread_index.x % 32; }

inline uint32_t warp_number() { return shim::thread_index.x / 32; }

inline uint64_t eviction_policy(bool /*leaves_first*/) { return 0; }

template <class Value>
void store_with_policy(float* address, Value value, uint64_t /*policy*/) {
  *reinterpret_cast<Value*>(address) = value;
}

// A GPU forgives a prefetch outside the matrix, but it would be a waste.
inline void prefetch_sector(const float* address) { static_cast<void>(*static_cast<const volatile float*>(address)); }

template <int Width>
void load_with_line(float (&values)[Width], const float* address) {
  struct alignas(4 * Width) Vector {
    float values[Width];
  };
  const Vector vector = *reinterpret_cast<const Vector*>(address);
  std::ranges::copy(vector.values, values);
}

}  // namespace gemmdock::kernels::ptx
