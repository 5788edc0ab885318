// Stands in for the header of the same name.
#pragma once

namespace gemmdock::kernels::ptx {

template <class Value>
Value afresh(Value value) {
  return value;
}

}  // namespace gemmdock::kernels::ptx
