// Stands in for the header of the same name.
#pragma once

#include <cstdint>

#include "tests/support/emulator/emulator.hpp"

namespace gemmdock::kernels::ptx {

template <class Value>
Value afresh(Value value) {
  return value;
}

inline uint32_t lane_number() { return shim::thread_index.x % 32; }

inline uint64_t eviction_policy(bool /*leaves_first*/) { return 0; }

template <class Value>
void store_with_policy(float* address, Value value, uint64_t /*policy*/) {
  *reinterpret_cast<Value*>(address) = value;
}

// A GPU forgives a prefetch outside the matrix, but it would be a waste.
inline void prefetch_sector(const float* address) { static_cast<void>(*static_cast<const volatile float*>(address)); }

template <class Value>
Value load_with_line(const Value* address) {
  return *address;
}

}  // namespace gemmdock::kernels::ptx
