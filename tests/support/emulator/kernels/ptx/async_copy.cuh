// Stands in for the header of the same name.
#pragma once

#include "tests/support/emulator/emulator.hpp"

namespace gemmdock::kernels::ptx {

template <int Bytes>
void copy_async(void* shared, const void* global, int source_bytes = Bytes) {
  shim::start_copy(shared, global, Bytes, source_bytes);
}

template <int Bytes>
void copy_async_or_zero(void* shared, const void* global, bool wanted) {
  shim::start_copy(shared, global, Bytes, wanted ? Bytes : 0);
}

inline void commit_copies() { shim::commit_copies(); }

template <int Pending>
void wait_for_copies() {
  shim::wait_for_copies(Pending);
}

}  // namespace gemmdock::kernels::ptx
