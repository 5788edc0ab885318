#include "tests/support/allocations.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdlib>
#include <new>
#include <utility>

namespace gemmdock::testing {
namespace {

thread_local int64_t count = 0;
thread_local int64_t successes_left = -1;
thread_local int exemptions = 0;

void* allocate(size_t bytes, size_t alignment) {
  ++count;
  void* memory = nullptr;
  const bool fails = exemptions == 0 && successes_left >= 0 && successes_left-- == 0;
  if (fails || posix_memalign(&memory, std::max(alignment, sizeof(void*)), bytes) != 0) throw std::bad_alloc();
  return memory;
}

}  // namespace

int64_t allocation_count() { return count; }
void fail_allocation_after(int64_t successes) { successes_left = successes; }
bool stop_failing_allocations() { return std::exchange(successes_left, -1) < 0; }

NoAllocationFailures::NoAllocationFailures() { ++exemptions; }
NoAllocationFailures::~NoAllocationFailures() { --exemptions; }

}  // namespace gemmdock::testing

void* operator new(size_t bytes) { return gemmdock::testing::allocate(bytes, alignof(std::max_align_t)); }
void* operator new(size_t bytes, std::align_val_t alignment) {
  return gemmdock::testing::allocate(bytes, static_cast<size_t>(alignment));
}
// Its callers cope with null, so it takes no part; but its memory comes back through the same delete.
void* operator new(size_t bytes, const std::nothrow_t& /*tag*/) noexcept { return std::malloc(bytes); }
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, size_t /*bytes*/) noexcept { std::free(memory); }
void operator delete(void* memory, std::align_val_t /*alignment*/) noexcept { std::free(memory); }
void operator delete(void* memory, size_t /*bytes*/, std::align_val_t /*alignment*/) noexcept { std::free(memory); }
