// What makes a call invalid. Each check throws GEMMDOCK_INVALID_ARGUMENT, naming the argument as the caller knows it.
#pragma once

#include "core/problem/problem.hpp"

namespace gemmdock::core {

inline bool has_arrays(const gemmdock_call& call) {
  return call.a_array != nullptr || call.b_array != nullptr || call.c_array != nullptr;
}

// Whether count * step elements can be addressed.
bool fits(int64_t count, int64_t step);

// Before the rest: the arguments that only other routines have, and those that they lack.
void check_routine(const gemmdock_call& call);

void check_shape(const gemmdock_call& call, Work work);
void check_pointers(const gemmdock_call& call, Work work, uint32_t features);

}  // namespace gemmdock::core
