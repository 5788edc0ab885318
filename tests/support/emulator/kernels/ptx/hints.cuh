// Stands in for the header of the same name.
#pragma once

namespace gemmdock::kernels::ptx {

template <class Value>
Value afresh(Value value) {
  return value;
}

template <class Value>
Value load_with_line(const Value* address) {
  return *address;
}

}  // namespace gemmdock::kernels::ptx
