// Stands in for the header of the same name.
#pragma once

#include "tests/support/emulator/emulator.hpp"

namespace gemmdock::kernels::ptx {

inline float* dynamic_shared_floats() { return shim::dynamic_shared(); }
inline void sync_cluster_blocks() { shim::sync_cluster(); }
inline const float* in_cluster_block(const float* local, int rank) { return shim::in_cluster_block(local, rank); }

}  // namespace gemmdock::kernels::ptx
