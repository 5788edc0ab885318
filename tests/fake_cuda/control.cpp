#include <cstdlib>
#include <cstring>
#include <utility>

#include "tests/fake_cuda/fake_cuda.hpp"
#include "tests/fake_cuda/state.hpp"

namespace gemmdock::fake {
namespace {

template <class Action>
auto locked(const Action& action) {
  const std::lock_guard lock(state().mutex);
  return action(state());
}

}  // namespace

State& state() {
  static auto* const fake = new State;
  return *fake;
}

CUresult State::check(bool is_legal) {
  misuses += is_legal ? 0 : 1;
  return is_legal ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE;
}

CUresult State::use(const void* handle) {
  const auto number = reinterpret_cast<uintptr_t>(handle);
  return check(current_context() != nullptr && (number <= 2 || objects.contains(number)));
}

bool State::should_fail(const char* function) {
  if (successes_left < 0 || (failing_function != nullptr && std::strcmp(function, failing_function) != 0)) return false;
  if (successes_left-- > 0) return false;
  failed_function = function;
  return true;
}

void fail_after(int64_t successes, int result, const char* function) {
  locked([&](State& fake) {
    fake.successes_left = successes;
    fake.failure = static_cast<CUresult>(result);
    fake.failing_function = function;
    fake.failed_function = nullptr;
  });
}

const char* failed_function() {
  return locked([](State& fake) { return fake.failed_function; });
}

int64_t calls_of(const char* function) {
  return locked([&](State& fake) { return fake.calls.contains(function) ? fake.calls[function] : 0; });
}

int64_t dependent_launches() { return calls_of("dependent launch"); }

int64_t live_objects() {
  return locked([](State& fake) {
    return static_cast<int64_t>(fake.objects.size() + fake.pools.size() + fake.blocks.size()) + fake.pushed;
  });
}

uint64_t device_bytes() {
  return locked([](State& fake) { return fake.device_bytes; });
}

uint64_t peak_device_bytes() {
  return locked([](State& fake) { return std::exchange(fake.peak_bytes, fake.device_bytes); });
}

void limit_device_bytes(uint64_t bytes) {
  locked([&](State& fake) { fake.byte_limit = bytes; });
}

void reset_device() {
  locked([](State& fake) {
    fake.contexts[0].id = ++fake.next_id;
    fake.objects.clear();
    std::erase_if(fake.blocks, [&](const auto& entry) {
      const auto& [address, block] = entry;
      if (block.pool != nullptr) return false;
      if (block.type == CU_MEMORYTYPE_DEVICE) fake.device_bytes -= block.bytes;
      std::free(reinterpret_cast<void*>(address));
      return true;
    });
  });
}

int64_t misuses() {
  return locked([](State& fake) { return fake.misuses; });
}

}  // namespace gemmdock::fake

// Private to this library, and so out of reach of the tests that count or fail allocations.
void* operator new(size_t bytes) {
  void* memory = std::malloc(bytes);
  if (memory == nullptr) std::abort();
  return memory;
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, size_t /*bytes*/) noexcept { std::free(memory); }
