// Times GPU work from CUPTI's trace, for code that events cannot bracket: it picks its own streams, and waits for them.
#pragma once

#include <array>

#include "tools/workbench/bench/backend.hpp"

namespace gemmdock::bench {

// From CUPTI's headers, to which tests/toolkit holds them.
inline constexpr std::array kTracedKinds{1, 2, 10};  // Copies, fills and concurrent kernels.
// How the records of all three kinds begin.
struct Activity {
  std::array<uint64_t, 2> head;
  uint64_t start, end;  // Nanoseconds.
};

// How long a GPU idles between two launches. A time between events includes that, and a trace does not.
constexpr double kLaunchSeconds = 1e-6;

// The sum, over `count` calls, of a launch and the time from the start of the call's first kernel, copy or fill to the
// end of its last. A call must leave the device idle. Throws GEMMDOCK_SYSTEM_ERROR without CUPTI.
double traced_seconds(const Work& call, int64_t count);

}  // namespace gemmdock::bench
