// Stands in for the header of the same name.
#pragma once

#include <cstdint>

#include "tests/support/emulator/emulator.hpp"

namespace gemmdock::kernels::ptx {

inline void count_published(uint32_t* counter) { ++*counter; }

inline uint32_t exchange_count(uint32_t* counter) { return (*counter)++; }

inline uint32_t read_count(const uint32_t* counter) { return *counter; }

inline void wait_for_count(const uint32_t* counter, uint32_t count) {
  shim::wait_until([=] { return *counter >= count; });
}

}  // namespace gemmdock::kernels::ptx
