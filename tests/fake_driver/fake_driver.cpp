#include "tests/fake_driver/fake_driver.hpp"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <functional>
#include <gemmdock/plugin.hpp>
#include <map>
#include <mutex>
#include <utility>
#include <vector>

#include "core/cuda/driver.hpp"

namespace {

using gemmdock::cuda::Copy2d;
using gemmdock::cuda::DeviceAttribute;
using gemmdock::cuda::PointerAttribute;
using gemmdock::cuda::Result;

constexpr Result kLaunchFailed = 719;
constexpr Result kInvalidContext = 201;
constexpr size_t kMemoryBytes = size_t{1} << 30U;

struct Queue {
  std::deque<std::function<void()>> work;
  int64_t done = 0;
  int serial = 0;

  [[nodiscard]] int64_t end() const { return done + std::ssize(work); }
  void run_until(int64_t position) {
    while (done < position && !work.empty()) {
      const std::function<void()> next = std::move(work.front());
      work.pop_front();
      ++done;
      next();
    }
  }
};

// A place in a queue. A default one is always reached.
struct Place {
  Queue* queue = nullptr;
  int64_t position = 0;
  void reach() const {
    if (queue != nullptr) queue->run_until(position);
  }
};

struct Allocation {
  size_t bytes;
  bool is_pinned;
  int gpu;
};

gemmdock::testing::FakeDriver state = [] {
  const char* failing_call = std::getenv("FAKE_CUDA_FAILING_CALL");
  return gemmdock::testing::FakeDriver{.failing_call = failing_call != nullptr ? std::atoll(failing_call) : -1};
}();
std::mutex mutex;
std::deque<Queue> queues(1);  // The first is the default stream. None is freed, since events may point to it.
std::map<const char*, Allocation> allocations;
int contexts[2] = {0, 1};  // A context is the address of its GPU's index.
thread_local std::vector<int*> context_stack;

// Runs one driver call, unless it is to fail.
template <class Action>
Result call(const Action& action) {
  const std::lock_guard lock(mutex);
  const int64_t number = state.calls++;
  if (state.failing_call >= 0 && number >= state.failing_call && state.failure_is_final) {
    for (Queue& queue : queues) queue.done += std::ssize(std::exchange(queue.work, {}));
    return kLaunchFailed;
  }
  if (number == state.failing_call) return kLaunchFailed;
  action();
  return 0;
}

template <class Value>
Result answer(Value* result, Value value) {
  return call([&] { *result = value; });
}

template <class Action>
Result call_in_context(const Action& action) {
  return context_stack.empty() ? kInvalidContext : call(action);
}

// Clean-up always works, so that a leak is the host's fault.
template <class Action>
Result clean_up(const Action& action) {
  const std::lock_guard lock(mutex);
  action();
  return 0;
}

void finish_all() {
  for (Queue& queue : queues) queue.run_until(queue.end());
}

Queue& queue_of(Queue* stream) { return stream != nullptr ? *stream : queues.front(); }

void push(Queue* stream, std::function<void()> work) {
  Queue& queue = queue_of(stream);
  queue.work.push_back(std::move(work));
  if (queue.serial % 3 == state.eager_streams) queue.run_until(queue.end());
}

Result allocate(void** address, size_t bytes, bool is_pinned) {
  return call_in_context([&] {
    *address = std::memset(::operator new (bytes, std::align_val_t{256}), 0xFF, bytes);  // NaN
    allocations[static_cast<char*>(*address)] = {bytes, is_pinned, *context_stack.back()};
    (is_pinned ? state.pinned_bytes : state.device_bytes) += bytes;
    state.peak_device_bytes = std::max(state.peak_device_bytes, state.device_bytes);
    ++state.live_objects;
  });
}

Result release(void* address) {
  return clean_up([&] {
    finish_all();
    const Allocation allocation = allocations.extract(static_cast<char*>(address)).mapped();
    (allocation.is_pinned ? state.pinned_bytes : state.device_bytes) -= allocation.bytes;
    ::operator delete (address, std::align_val_t{256});
    --state.live_objects;
  });
}

const Allocation* allocation_at(const void* pointer) {
  const auto* address = static_cast<const char*>(pointer);
  auto found = allocations.upper_bound(address);
  if (found == allocations.begin()) return nullptr;
  --found;
  return address < found->first + found->second.bytes ? &found->second : nullptr;
}

int attribute_value(DeviceAttribute attribute) {
  if (attribute == DeviceAttribute::kMemoryPoolsSupported || attribute == DeviceAttribute::kCapabilityMinor) return 0;
  if (attribute == DeviceAttribute::kCapabilityMajor) return 8;
  return attribute == DeviceAttribute::kMultiprocessors ? 100 : 4096;
}

struct Product {
  gemmdock_problem problem;
  gemmdock_operands operands;

  void multiply() const {
    const gemmdock_problem& p = problem;
    for (int64_t index = 0; index < p.batch * p.n * p.m; ++index) {
      const int64_t row = index % p.m, column = index / p.m % p.n, matrix = index / p.m / p.n;
      const float* a = operands.a + matrix * p.stride_a + row * (p.transpose_a != 0 ? p.lda : 1);
      const float* b = operands.b + matrix * p.stride_b + column * (p.transpose_b != 0 ? 1 : p.ldb);
      const int64_t a_step = p.transpose_a != 0 ? 1 : p.lda, b_step = p.transpose_b != 0 ? p.ldb : 1;
      float sum = 0;
      for (int64_t depth = 0; depth < p.k; ++depth) sum += a[depth * a_step] * b[depth * b_step];
      float& c = operands.c[matrix * p.stride_c + row + column * p.ldc];
      c = operands.alpha * sum + (p.beta_is_zero != 0 ? 0 : operands.beta * c);
    }
  }
};

namespace plugin = gemmdock::plugin;

struct FakeGpu {
  // It wins every selection, and takes all the workspace that it may.
  static plugin::Answer query(const plugin::Problem&, const plugin::Device& device, const plugin::Variant&) {
    return plugin::accept(1e-12, std::min<uint64_t>(device.workspace_cap, 1U << 20U));
  }

  static void record(const plugin::Call& given, plugin::Recorder& recorder) {
    const gemmdock_callback launch = [](gemmdock_callback_context* context) {
      const Product product = *static_cast<const Product*>(context->payload);
      return call_in_context([&] {
        for (const float* operand :
             std::array<const float*, 3>{product.operands.a, product.operands.b, product.operands.c}) {
          const Allocation* allocation = allocation_at(operand);
          if (allocation == nullptr || allocation->is_pinned || allocation->gpu != *context_stack.back()) std::abort();
        }
        ++state.products[*context_stack.back()];
        push(static_cast<Queue*>(context->stream), [product] { product.multiply(); });
      });
    };
    recorder.callback(launch, Product{given.problem, given.operands});
  }
};

constexpr std::array kVariants{plugin::variant("loops", GEMMDOCK_CLASS_STRICT | GEMMDOCK_CLASS_FP32)};

}  // namespace

GEMMDOCK_PLUGIN(FakeGpu, "fake_gpu", "1", GEMMDOCK_BACKEND_CUDA, kVariants)

#pragma GCC visibility push(default)
extern "C" {

gemmdock::testing::FakeDriver* fake_driver() { return &state; }

Result cuInit(unsigned) {
  return call([] {});
}
Result cuDriverGetVersion(int* version) { return answer(version, 13000); }
Result cuDeviceGetCount(int* count) { return answer(count, 2); }
Result cuDeviceGetName(char* name, int bytes, int) {
  return call([&] { std::snprintf(name, bytes, "Fake GPU"); });
}
Result cuDeviceTotalMem_v2(size_t* bytes, int) { return answer(bytes, kMemoryBytes); }
Result cuDeviceGetAttribute(int* value, DeviceAttribute which, int) { return answer(value, attribute_value(which)); }

Result cuDevicePrimaryCtxRetain(int** context, int gpu) { return answer(context, &contexts[gpu]); }
Result cuCtxGetCurrent(int** context) {
  return answer(context, context_stack.empty() ? nullptr : context_stack.back());
}
Result cuCtxGetDevice(int* gpu) {
  return call_in_context([&] { *gpu = *context_stack.back(); });
}
Result cuCtxGetId(const int* context, unsigned long long* id) { return answer(id, *context + 1ULL); }
Result cuCtxPushCurrent_v2(int* context) {
  return call([&] { context_stack.push_back(context); });
}
Result cuCtxPopCurrent_v2(int**) {
  return clean_up([] { context_stack.pop_back(); });
}
Result cuCtxSynchronize() { return call_in_context(finish_all); }
Result cuThreadExchangeStreamCaptureMode(int*) {
  return call([] {});
}

Result cuMemAlloc_v2(void** address, size_t bytes) { return allocate(address, bytes, false); }
Result cuMemHostAlloc(void** address, size_t bytes, unsigned) { return allocate(address, bytes, true); }
Result cuMemFree_v2(void* address) { return release(address); }
Result cuMemFreeHost(void* address) { return release(address); }
Result cuMemGetInfo_v2(size_t* free, size_t* total) {
  return call_in_context([&] { *free = (*total = kMemoryBytes) - state.device_bytes; });
}

Result cuPointerGetAttributes(unsigned count, const PointerAttribute* which, int** results, const void* pointer) {
  return call([&] {
    const Allocation* allocation = allocation_at(pointer);
    for (unsigned index = 0; index < count && allocation != nullptr; ++index) {
      if (which[index] == PointerAttribute::kMemoryType) *results[index] = allocation->is_pinned ? 1 : 2;
      if (which[index] == PointerAttribute::kDeviceOrdinal) *results[index] = allocation->gpu;
    }
  });
}

Result cuMemcpyAsync(void* to, const void* from, size_t bytes, Queue* stream) {
  return call_in_context([&] { push(stream, [=] { std::memcpy(to, from, bytes); }); });
}

Result cuMemcpy2DAsync_v2(const Copy2d* description, Queue* stream) {
  return call_in_context([&] {
    push(stream, [copy = *description] {
      auto* to = static_cast<char*>(const_cast<void*>(copy.destination.address));
      const auto* from = static_cast<const char*>(copy.source.address);
      for (size_t line = 0; line < copy.height; ++line) {
        std::memcpy(to + line * copy.destination.pitch, from + line * copy.source.pitch, copy.width_bytes);
      }
    });
  });
}

Result cuStreamCreate(Queue** stream, unsigned) {
  return call_in_context([&] {
    *stream = &queues.emplace_back();
    (*stream)->serial = static_cast<int>(queues.size());
    ++state.live_objects;
  });
}
Result cuStreamDestroy_v2(Queue* stream) {
  return clean_up([&] {
    stream->run_until(stream->end());
    --state.live_objects;
  });
}
Result cuStreamSynchronize(Queue* stream) {
  return call([&] { queue_of(stream).run_until(queue_of(stream).end()); });
}
Result cuStreamGetId(Queue* stream, unsigned long long* id) { return answer(id, 0ULL + queue_of(stream).serial); }
Result cuStreamIsCapturing(Queue*, int* status) { return answer(status, 0); }
Result cuStreamWaitEvent(Queue* stream, const Place* event, unsigned) {
  return call([&] { push(stream, [place = *event] { place.reach(); }); });
}

Result cuEventCreate(Place** event, unsigned) {
  return call_in_context([&] {
    *event = new Place;
    ++state.live_objects;
  });
}
Result cuEventDestroy_v2(const Place* event) {
  return clean_up([&] {
    delete event;
    --state.live_objects;
  });
}
Result cuEventRecord(Place* event, Queue* stream) {
  return call([&] { *event = {&queue_of(stream), queue_of(stream).end()}; });
}
Result cuEventSynchronize(const Place* event) {
  return call([&] { event->reach(); });
}
Result cuEventQuery(const Place* event) { return cuEventSynchronize(event); }

}  // extern "C"
#pragma GCC visibility pop
