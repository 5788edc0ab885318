// Times GPU work from CUPTI's trace, for code that events cannot bracket: it picks its own streams, and waits for them.
#pragma once

#include "tools/workbench/bench/backend.hpp"

namespace gemmdock::bench {

// The sum, over `count` calls, of the time from the start of a call's first kernel, copy or fill to the end of its
// last. A call must leave the device idle. Throws GEMMDOCK_SYSTEM_ERROR without CUPTI.
double traced_seconds(const Work& call, int64_t count);

// How long the GPU idles between two launches of a stream. A time between events includes that, and a trace does not.
double measure_launch_gap(Backend& backend);

}  // namespace gemmdock::bench
