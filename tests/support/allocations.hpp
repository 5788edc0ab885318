// Counts this thread's calls of operator new, and fails one on request. Linking this replaces the operator.
#pragma once

#include <cstdint>

namespace gemmdock::testing {

int64_t allocation_count();

void fail_allocation_after(int64_t successes);
// Returns whether an allocation has failed.
bool stop_failing_allocations();

// Exempts a test's own work.
class NoAllocationFailures {
 public:
  NoAllocationFailures();
  ~NoAllocationFailures();
  NoAllocationFailures(const NoAllocationFailures&) = delete;
  NoAllocationFailures& operator=(const NoAllocationFailures&) = delete;
};

}  // namespace gemmdock::testing
