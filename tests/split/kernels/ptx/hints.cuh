// Stands in for the header of the same name.
#pragma once

namespace gemmdock::kernels::ptx {

// Reads, so that an address outside the operand faults.
inline void prefetch_to_l2(const void* global) { *static_cast<const volatile char*>(global); }

template <class Value>
Value afresh(Value value) {
  return value;
}

}  // namespace gemmdock::kernels::ptx
