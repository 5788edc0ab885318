#include "core/cuda/context.hpp"

#include <atomic>

#include "core/support/error.hpp"

namespace gemmdock::cuda {
namespace {

// Retained for good, as the runtime API does: releasing it could destroy the memory of a program that shares it.
ContextHandle primary_context(int gpu, unsigned long long& id) {
  static std::array<std::atomic<ContextHandle>, 64> retained{};
  const Driver& api = driver();
  std::atomic<ContextHandle>* known = static_cast<size_t>(gpu) < retained.size() ? &retained[gpu] : nullptr;
  ContextHandle context = known != nullptr ? known->load(std::memory_order_acquire) : nullptr;
  if (context != nullptr && api.context_id.attempt(context, &id) == kSuccess) return context;

  // The first use, or the first since a device reset.
  check_gpu_index(gpu);
  api.retain_primary_context(&context, gpu);
  if (known != nullptr) known->store(context, std::memory_order_release);
  api.context_id(context, &id);
  return context;
}

}  // namespace

ContextScope::ContextScope(int gpu) {
  const Driver& api = driver();
  api.current_context(&handle_);
  const bool has_context = handle_ != nullptr && api.context_device.attempt(&gpu_) == kSuccess;
  if (has_context && (gpu == kCurrentGpu || gpu == gpu_) && api.context_id.attempt(handle_, &id_) == kSuccess) return;

  if (gpu != kCurrentGpu) gpu_ = gpu;
  handle_ = primary_context(gpu_, id_);
  api.push_context(handle_);
  pushed_ = true;
}

ContextScope::~ContextScope() {
  if (pushed_) loaded_driver()->pop_context.attempt(&handle_);
}

int gpu_count() {
  int count = 0;
  driver().device_count(&count);
  return count;
}

void check_gpu_index(int gpu) {
  if (const int count = gpu_count(); gpu < 0 || gpu >= count) {
    core::fail(GEMMDOCK_NO_DEVICE, "there is no cuda:{}: the driver reports {} GPU{}", gpu, count,
               count == 1 ? "" : "s");
  }
}

int device_attribute(DeviceAttribute attribute, int gpu) {
  int value = 0;
  driver().device_attribute(&value, attribute, gpu);
  return value;
}

}  // namespace gemmdock::cuda
