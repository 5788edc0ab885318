#include <algorithm>
#include <cstdlib>
#include <utility>

#include "tests/support/fake_cuda/fake_cuda.hpp"
#include "tests/support/fake_cuda/state.hpp"

namespace gemmdock::fake {
namespace {

template <class Action>
auto locked(const Action& action) {
  const std::lock_guard lock(state().mutex);
  return action(state());
}

State* state_from_environment() {
  auto* fake = new State;
  if (const char* which = std::getenv("FAKE_CUDA_EAGER_STREAMS")) fake->queues.eager_streams = std::atoi(which);
  if (const char* successes = std::getenv("FAKE_CUDA_FAILING_CALL")) {
    fake->successes_left = std::atoll(successes);
    fake->failure_is_final = true;
  }
  if (const char* major = std::getenv("FAKE_CUDA_CAPABILITY_MAJOR")) fake->capability_major = std::atoi(major);
  return fake;
}

void plan_failure(int64_t successes, bool is_final) {
  locked([&](State& fake) {
    fake.successes_left = successes;
    fake.failure_is_final = is_final;
    fake.failed_function = nullptr;
  });
}

}  // namespace

State& state() {
  static State* const fake = state_from_environment();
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

CUresult State::push(CUstream stream, std::function<void()> work) {
  const CUresult result = use(stream);
  if (result == CUDA_SUCCESS) queues.push(stream, std::move(work));
  return result;
}

Block State::block_at(uintptr_t address) const {
  auto after = blocks.upper_bound(address);
  if (after == blocks.begin()) return {};
  const auto& [start, block] = *--after;
  return address < start + block.bytes ? block : Block{};
}

void State::trim(Pool& pool, uint64_t kept_bytes) {
  if (!pool.is_synchronized) return;
  const uint64_t reserved = std::clamp(kept_bytes, pool.used, pool.reserved);
  device_bytes -= std::exchange(pool.reserved, reserved) - reserved;
}

void State::note_synchronization() {
  for (auto& [handle, pool] : pools) {
    pool.is_synchronized = true;
    trim(pool, pool.threshold);
  }
}

bool State::should_fail(const char* function) {
  ++calls_that_may_fail;
  if (failed_function != nullptr) return failure_is_final;
  if (successes_left < 0 || successes_left-- > 0) return false;
  failed_function = function;
  if (failure_is_final) queues.drop_all();
  return true;
}

void set_eager_streams(int which) {
  locked([&](State& fake) { fake.queues.eager_streams = which; });
}

void fail_after(int64_t successes) { plan_failure(successes, false); }
void fail_for_good_after(int64_t successes) { plan_failure(successes, true); }

const char* failed_function() {
  return locked([](State& fake) { return fake.failed_function; });
}

int64_t calls_that_may_fail() {
  return locked([](State& fake) { return fake.calls_that_may_fail; });
}

int64_t calls_of(const char* function) {
  return locked([&](State& fake) { return fake.calls.contains(function) ? fake.calls[function] : 0; });
}

int64_t dependent_launches() { return calls_of("dependent launch"); }

int64_t launched_blocks() {
  return locked([](State& fake) { return std::exchange(fake.launched_blocks, 0); });
}

int64_t launched_clusters() {
  return locked([](State& fake) { return std::exchange(fake.launched_clusters, 0); });
}

int launch(void* stream, std::initializer_list<const void*> operands, std::function<void()> work) {
  return serve(__func__, [&](State& fake) {
    if (const CUresult result = fake.use(stream)) return result;
    const int gpu = current_context()->gpu;
    for (const void* operand : operands) {
      const Block block = fake.block_at(reinterpret_cast<uintptr_t>(operand));
      // An error would not do: the host may hide it by finishing on the CPU.
      if (block.type != CU_MEMORYTYPE_DEVICE || block.gpu != gpu) std::abort();
    }
    ++fake.launches.at(gpu);
    return fake.push(static_cast<CUstream>(stream), std::move(work));
  });
}

std::array<int64_t, 2> launches_by_gpu() {
  return locked([](State& fake) { return std::exchange(fake.launches, {}); });
}

int64_t live_objects() {
  return locked([](State& fake) {
    return static_cast<int64_t>(fake.objects.size() + fake.pools.size() + fake.blocks.size() +
                                fake.address_ranges.size()) +
           fake.pushed;
  });
}

uint64_t pinned_bytes() {
  return locked([](State& fake) {
    uint64_t bytes = 0;
    for (const auto& [address, block] : fake.blocks) bytes += block.type == CU_MEMORYTYPE_HOST ? block.bytes : 0;
    return bytes;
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

void support_pools(bool supported) {
  locked([&](State& fake) { fake.supports_pools = supported; });
}

void make_queries_wait(bool wait) {
  locked([&](State& fake) { fake.queries_wait = wait; });
}

void cut_capture_dependencies(void* stream) {
  locked([&](State& fake) { fake.captures.at(static_cast<CUstream>(stream)).frontier.clear(); });
}

void make_streams_green(bool green) {
  locked([&](State& fake) { fake.streams_are_green = green; });
}

void reset_device() {
  locked([](State& fake) {
    fake.contexts[0].id = ++fake.next_id;
    fake.objects.clear();
    fake.queues.drop_all();
    std::erase_if(fake.blocks, [&](const auto& entry) {
      const Block& block = entry.second;
      if (block.pool != nullptr || block.is_mapped) return false;
      if (block.type == CU_MEMORYTYPE_DEVICE) fake.device_bytes -= block.bytes;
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
