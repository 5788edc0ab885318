// Stands in for the header of the same name.
#pragma once

#include "tests/support/emulator/emulator.hpp"

namespace gemmdock::kernels::ptx {

inline void wait_for_prior_grids() { shim::wait_for_prior_grids(); }

}  // namespace gemmdock::kernels::ptx
