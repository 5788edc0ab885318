// Spreads loops over the cores. The threads start on first use and sleep between loops, so they disturb no timing.
#pragma once

#include <cstdint>
#include <functional>

namespace gemmdock::core {

// Starts a detached thread, on which the program's signal handlers never run. False if the system has none to give.
bool start_thread(const std::function<void()>& work) noexcept;

// Calls task(i) for every i below count, and returns when all are done. Rethrows a task's exception. Not reentrant.
void parallel_for(int64_t count, const std::function<void(int64_t)>& task);

// Calls task(first, last) on consecutive ranges of at most `grain` that cover [0, count).
void parallel_ranges(int64_t count, int64_t grain, const std::function<void(int64_t, int64_t)>& task);

}  // namespace gemmdock::core
