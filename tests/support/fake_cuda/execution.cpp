// The fake driver's devices, contexts, modules, streams and events.
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "tests/support/fake_cuda/state.hpp"

// The host pins the first version, which every driver has.
#undef cuEventElapsedTime

using gemmdock::fake::current_context;
using gemmdock::fake::Queues;
using gemmdock::fake::serve;
using gemmdock::fake::State;

namespace {

thread_local std::array<CUcontext, 16> context_stack{};
thread_local size_t context_depth = 0;

int driver_version() {
  const char* given = std::getenv("FAKE_CUDA_DRIVER_VERSION");
  return given != nullptr ? std::atoi(given) : CUDA_VERSION;
}

int attribute_of_h100(CUdevice_attribute attribute) {
  static const std::map<CUdevice_attribute, int> values{
      {CU_DEVICE_ATTRIBUTE_CLOCK_RATE, 1980000},
      {CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 132},
      {CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE, 2619000},
      {CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH, 5120},
      {CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE, 50 << 20},
      {CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR, 2048},
      {CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED, 1},
      {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 0},
      {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR, 228 << 10},
      {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, 227 << 10}};
  return values.contains(attribute) ? values.at(attribute) : 0;
}

CUfunction typed_kernel() { return reinterpret_cast<CUfunction>(1); }

// What a call that succeeds does to the streams' work.
using QueueStep = std::function<void(Queues&)>;

CUresult then(CUresult result, State& fake, const QueueStep& step) {
  if (result == CUDA_SUCCESS && step) step(fake.queues);
  return result;
}

CUresult use(const char* function, const void* handle, const QueueStep& step = {}) {
  return serve(function, [&](State& fake) { return then(fake.use(handle), fake, step); });
}

CUresult destroy(const char* function, const void* handle, const QueueStep& step = {}) {
  return serve<false>(function, [&](State& fake) { return then(fake.destroy(handle), fake, step); });
}

template <class Handle>
CUresult create(const char* function, Handle* handle, const QueueStep& step = {}) {
  return serve(function, [&](State& fake) {
    *handle = fake.create<Handle>();
    return then(fake.use(nullptr), fake, step);
  });
}

CUresult synchronize(const char* function, const void* handle, const QueueStep& step) {
  return use(function, handle, [&](Queues& queues) {
    step(queues);
    gemmdock::fake::state().note_synchronization();
  });
}

template <class Value>
CUresult answer(const char* function, Value* result, std::type_identity_t<Value> value) {
  return serve(function, [&](State&) { *result = value; });
}

}  // namespace

CUcontext gemmdock::fake::current_context() { return context_stack[context_depth]; }

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
CUresult cuInit(unsigned /*flags*/) {
  return serve(__func__, [](State& fake) { fake.initialized = true; });
}
CUresult cuDriverGetVersion(int* version) { return answer(__func__, version, driver_version()); }
CUresult cuGetErrorName(CUresult error, const char** name) {
  *name = error == CUDA_ERROR_OUT_OF_MEMORY ? "CUDA_ERROR_OUT_OF_MEMORY" : "CUDA_ERROR_UNKNOWN";
  return CUDA_SUCCESS;
}
CUresult cuGetErrorString(CUresult /*error*/, const char** text) {
  *text = "from the fake driver";
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int* count) { return answer(__func__, count, 2); }
CUresult cuDeviceTotalMem(size_t* bytes, CUdevice /*device*/) { return answer(__func__, bytes, size_t{80} << 30U); }
CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice /*device*/) {
  return serve(__func__, [&](State& fake) {
    const bool asks_for_pools = attribute == CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED;
    *value = asks_for_pools ? static_cast<int>(fake.supports_pools) : attribute_of_h100(attribute);
    if (attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) *value = fake.capability_major;
  });
}
CUresult cuDeviceGetName(char* name, int length, CUdevice /*device*/) {
  return serve(__func__, [&](State&) { std::snprintf(name, length, "Fake H100"); });
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) {
  return serve(__func__, [&](State& fake) { *context = &fake.contexts.at(device); });
}
CUresult cuCtxGetCurrent(CUcontext* context) { return answer(__func__, context, current_context()); }
CUresult cuCtxGetDevice(CUdevice* device) {
  return current_context() != nullptr ? answer(__func__, device, current_context()->gpu) : CUDA_ERROR_INVALID_CONTEXT;
}
CUresult cuCtxGetId(CUcontext context, unsigned long long* id) {
  if (context == nullptr && (context = current_context()) == nullptr) return CUDA_ERROR_INVALID_CONTEXT;
  return serve(__func__, [&](State&) { *id = context->id; });
}
CUresult cuCtxPushCurrent(CUcontext context) {
  return serve(__func__, [&](State& fake) {
    context_stack.at(++context_depth) = context;
    ++fake.pushed;
  });
}
CUresult cuCtxPopCurrent(CUcontext* context) {
  return serve<false>(__func__, [&](State& fake) {
    *context = context_stack.at(context_depth--);
    --fake.pushed;
  });
}
CUresult cuCtxSynchronize() { return synchronize(__func__, nullptr, &Queues::finish_all); }

CUresult cuModuleLoadDataEx(CUmodule* module, const void* image, unsigned count, CUjit_option* options, void** values) {
  if (std::getenv("FAKE_CUDA_REFUSES_IMAGES") != nullptr) return CUDA_ERROR_NO_BINARY_FOR_GPU;
  int major = 0, minor = 0;
  if (const char* line = std::strstr(static_cast<const char*>(image), ".version ")) {
    std::sscanf(line, ".version %d.%d", &major, &minor);
  }
  // PTX 8.4 came with CUDA 12.4, and PTX 9.0 with CUDA 13.0.
  if (1000 * (major + 4) + 10 * minor <= driver_version()) return create(__func__, module);
  for (unsigned i = 0; i < count; ++i) {
    if (options[i] == CU_JIT_ERROR_LOG_BUFFER)
      std::snprintf(static_cast<char*>(values[i]), 64, "Unsupported .version %d.%d", major, minor);
  }
  return CUDA_ERROR_UNSUPPORTED_PTX_VERSION;
}
CUresult cuModuleUnload(CUmodule module) { return destroy(__func__, module); }
CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
  *function = std::strcmp(name, "typed") == 0 ? typed_kernel() : reinterpret_cast<CUfunction>(module);
  return std::strcmp(name, "missing") == 0 ? CUDA_ERROR_NOT_FOUND : use(__func__, module);
}
CUresult cuFuncGetParamInfo(CUfunction function, size_t index, size_t* /*offset*/, size_t* size) {
  if (function != typed_kernel()) return CUDA_ERROR_NOT_SUPPORTED;
  return index < 2 ? answer(__func__, size, index == 0 ? 8 : 4) : CUDA_ERROR_INVALID_VALUE;
}
CUresult cuFuncGetAttribute(int* value, CUfunction_attribute attribute, CUfunction /*function*/) {
  if (attribute == CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK) return answer(__func__, value, 512);
  return answer(__func__, value, attribute == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES ? 227 << 10 : 0);
}
CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute /*attribute*/, int /*value*/) {
  return use(__func__, function);
}
CUresult cuOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, CUfunction function, int threads, size_t /*bytes*/) {
  *blocks = std::min(32, 2048 / threads);
  return use(__func__, function);
}
CUresult cuLaunchKernelEx(const CUlaunchConfig* config, CUfunction function, void** /*arguments*/, void** /*extra*/) {
  return serve(__func__, [&](State& fake) {
    for (unsigned i = 0; i < config->numAttrs; ++i) {
      if (config->attrs[i].id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION)
        ++fake.calls["dependent launch"];
      if (config->attrs[i].id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION) ++fake.calls["cluster launch"];
    }
    if (const auto capture = fake.captures.find(config->hStream); capture != fake.captures.end()) {
      auto* const node = reinterpret_cast<CUgraphNode>(++fake.next_id);
      fake.dependencies[node] = std::exchange(capture->second.frontier, {node});
    }
    fake.launched_blocks += config->gridDimX;
    return fake.use(function) != CUDA_SUCCESS ? CUDA_ERROR_INVALID_HANDLE : fake.use(config->hStream);
  });
}
CUresult cuTensorMapEncodeTiled(CUtensorMap* map, CUtensorMapDataType type, cuuint32_t /*rank*/, void* address,
                                const cuuint64_t* /*extents*/, const cuuint64_t* /*strides*/, const cuuint32_t* /*box*/,
                                const cuuint32_t* /*steps*/, CUtensorMapInterleave interleave,
                                CUtensorMapSwizzle swizzle, CUtensorMapL2promotion promotion,
                                CUtensorMapFloatOOBfill fill) {
  return serve(__func__, [&](State& fake) {
    *map = {{reinterpret_cast<uintptr_t>(address), type, swizzle}};
    return fake.check(
        interleave == CU_TENSOR_MAP_INTERLEAVE_NONE &&
        (promotion == CU_TENSOR_MAP_L2_PROMOTION_L2_128B || promotion == CU_TENSOR_MAP_L2_PROMOTION_L2_256B) &&
        fill == CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
  });
}

CUresult cuStreamCreate(CUstream* stream, unsigned /*flags*/) {
  return create(__func__, stream, [&](Queues& queues) { queues.add_stream(*stream); });
}
CUresult cuStreamDestroy(CUstream stream) {
  return destroy(__func__, stream, [&](Queues& queues) { queues.remove_stream(stream); });
}
CUresult cuStreamSynchronize(CUstream stream) {
  return synchronize(__func__, stream, [&](Queues& queues) { queues.finish(stream); });
}
CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned /*flags*/) {
  return use(__func__, event, [&](Queues& queues) { queues.hold_back(stream, event); });
}
CUresult cuStreamGetId(CUstream stream, unsigned long long* id) {
  return serve(__func__, [&](State& fake) {
    *id = reinterpret_cast<uintptr_t>(stream);
    return fake.check(!fake.captures.contains(stream));
  });
}
CUresult cuStreamGetGreenCtx(CUstream stream, CUgreenCtx* context) {
  return serve(__func__, [&](State& fake) {
    *context = fake.streams_are_green ? reinterpret_cast<CUgreenCtx>(1) : nullptr;
    return fake.use(stream);
  });
}
CUresult cuLaunchHostFunc(CUstream stream, CUhostFn function, void* data) {
  return serve(__func__, [&](State& fake) { return fake.push(stream, [=] { function(data); }); });
}

CUresult cuEventCreate(CUevent* event, unsigned /*flags*/) { return create(__func__, event); }
CUresult cuEventDestroy(CUevent event) {
  return destroy(__func__, event, [&](Queues& queues) { queues.remove_event(event); });
}
CUresult cuEventRecord(CUevent event, CUstream stream) {
  return use(__func__, event, [&](Queues& queues) { queues.record(event, stream); });
}
CUresult cuEventSynchronize(CUevent event) {
  return synchronize(__func__, event, [&](Queues& queues) { queues.wait_for(event); });
}
CUresult cuEventQuery(CUevent event) {
  return serve(__func__, [&](State& fake) {
    if (const CUresult result = fake.use(event)) return result;
    if (fake.queries_wait) fake.queues.wait_for(event);
    return fake.queues.is_reached(event) ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY;
  });
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

// A version that cuda.h no longer declares.
extern "C" [[gnu::visibility("default")]] CUresult cuEventElapsedTime(float* milliseconds, CUevent /*start*/,
                                                                      CUevent /*end*/) {
  return answer(__func__, milliseconds, 1);
}
