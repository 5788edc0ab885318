// Stands in for the header of the same name. The wait is the whole barrier.
#pragma once

#include "tests/support/emulator/emulator.hpp"

namespace gemmdock::kernels::ptx {

inline void cluster_arrive() {}
inline void cluster_leave() {}
inline void cluster_wait() { shim::sync_cluster(); }

}  // namespace gemmdock::kernels::ptx
