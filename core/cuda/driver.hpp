// The CUDA driver API, opened on first use. The few types that we need are declared here, so that the host builds with
// no CUDA Toolkit; tests/toolkit holds them to cuda.h. Each symbol's version is pinned by its name.
#pragma once

#include <dlfcn.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>

#include "core/support/import.hpp"

// NOLINTBEGIN(readability-identifier-naming): the driver's own tags, so that handles pass to and from cuda.h's.
struct CUctx_st;
struct CUevent_st;
struct CUfunc_st;
struct CUgraph_st;
struct CUgraphExec_st;
struct CUgraphNode_st;
struct CUgreenCtx_st;
struct CUmemPoolHandle_st;
struct CUmod_st;
struct CUstream_st;
struct CUuserObject_st;
// NOLINTEND(readability-identifier-naming)

namespace gemmdock::cuda {

using Result = int;
using ContextHandle = CUctx_st*;
using StreamHandle = CUstream_st*;

constexpr Result kSuccess = 0, kInvalidValue = 1, kOutOfMemory = 2, kNotInitialized = 3, kStubLibrary = 34,
                 kNoDevice = 100, kNotFound = 500, kNotReady = 600, kNotSupported = 801;
constexpr int kCaptureModeThreadLocal = 1, kCaptureModeRelaxed = 2;
constexpr int kMemoryTypeHost = 1, kMemoryTypeDevice = 2, kMemoryTypeUnified = 4;
constexpr int kLaunchCluster = 4, kLaunchProgrammaticSerialization = 6;
constexpr int kTensorFloat16 = 6, kTensorFloat32 = 7;
constexpr int kTensorNotInterleaved = 0, kTensorPromote128Bytes = 2, kTensorPromote256Bytes = 3, kTensorFillZero = 0;

enum class DeviceAttribute : int {
  kClockKilohertz = 13,
  kMultiprocessors = 16,
  kMemoryClockKilohertz = 36,
  kMemoryBusBits = 37,
  kL2Bytes = 38,
  kThreadsPerMultiprocessor = 39,
  kCapabilityMajor = 75,
  kCapabilityMinor = 76,
  kSharedBytesPerMultiprocessor = 81,
  kSharedBytesPerBlockOptIn = 97,
  kVirtualMemorySupported = 102,
  kMemoryPoolsSupported = 115
};

enum class KernelAttribute : int {
  kMaxThreadsPerBlock = 0,
  kStaticSharedBytes = 1,
  kLocalBytes = 3,
  kRegisters = 4,
  kMaxDynamicSharedBytes = 8,
  kRequiredClusterWidth = 11,
  kNonPortableClusterSize = 14
};

enum class PointerAttribute : int { kMemoryType = 2, kBufferId = 7, kIsManaged = 8, kDeviceOrdinal = 9, kPool = 17 };

enum class PoolAttribute : int { kReuseByHiddenWaits = 3, kReleaseThreshold = 4, kReservedBytes = 5 };

enum class JitOption : int {
  kMaxRegisters = 0,
  kInfoLog = 3,
  kInfoLogBytes = 4,
  kErrorLog = 5,
  kErrorLogBytes = 6,
  kOptimizationLevel = 7,
  kDebugInfo = 11,
  kVerbose = 12,
  kLineInfo = 13
};

struct LaunchAttribute {
  int id = 0;
  alignas(8) std::array<unsigned, 16> value{};
};

struct LaunchConfig {
  std::array<unsigned, 3> grid{}, block{};
  unsigned shared_bytes = 0;
  StreamHandle stream = nullptr;
  LaunchAttribute* attributes = nullptr;
  unsigned attribute_count = 0;
};

struct KernelNode {
  CUfunc_st* function = nullptr;
  std::array<unsigned, 3> grid{}, block{};
  unsigned shared_bytes = 0;
  void** arguments = nullptr;
  std::array<void*, 3> defaults{};
};

struct GraphEdge {
  uint8_t from_port = 0, to_port = 0, type = 0;
  std::array<uint8_t, 5> reserved{};
};
constexpr GraphEdge kProgrammaticEdge{.from_port = 1, .type = 1};

struct PoolProperties {
  int allocation_type = 1;  // Pinned.
  int handle_types = 0;
  int location_type = 1;  // A device.
  int device = 0;
  std::array<uint64_t, 9> defaults{};
};

struct PhysicalProperties {
  int allocation_type = 1;  // Pinned.
  int handle_types = 0;
  int location_type = 1;  // A device.
  int device = 0;
  std::array<uint64_t, 2> defaults{};
};

struct MemoryAccess {
  int location_type = 1;
  int device = 0;
  int flags = 3;  // Reading and writing.
};

struct Copy2d {
  struct Side {
    size_t x_bytes = 0, y = 0;
    int memory_type = kMemoryTypeUnified;
    const void* host = nullptr;
    const void* address = nullptr;
    void* array = nullptr;
    size_t pitch = 0;
  };
  Side source, destination;
  size_t width_bytes = 0, height = 0;
};

// "CUDA_ERROR_OUT_OF_MEMORY (out of memory)"
std::string describe(Result result);
[[noreturn]] void throw_driver_error(const char* function, Result result);

// One driver function. Calling it throws core::Error on failure; attempt() returns the result instead.
template <class... Arguments>
class Function {
 public:
  Function(void* library, const char* name)
      : name_(name), address_(reinterpret_cast<Result (*)(Arguments...)>(dlsym(library, name))) {}

  [[nodiscard]] bool exists() const { return address_ != nullptr; }
  Result attempt(
      Arguments... arguments) const noexcept {  // NOLINT(modernize-use-nodiscard): clean-up has no use for it.
    return exists() ? address_(arguments...) : kNotSupported;
  }
  void operator()(Arguments... arguments) const {
    if (const Result result = attempt(arguments...); result != kSuccess) throw_driver_error(name_, result);
  }

 private:
  const char* name_;
  Result (*address_)(Arguments...);
};

// Device addresses are declared as pointers, which a 64-bit process passes as it does the driver's integers.
struct Driver {
  void* library;

  GEMMDOCK_IMPORT(init, cuInit, unsigned);
  GEMMDOCK_IMPORT(version, cuDriverGetVersion, int*);
  GEMMDOCK_IMPORT(error_name, cuGetErrorName, Result, const char**);
  GEMMDOCK_IMPORT(error_string, cuGetErrorString, Result, const char**);

  GEMMDOCK_IMPORT(device_count, cuDeviceGetCount, int*);
  GEMMDOCK_IMPORT(device_name, cuDeviceGetName, char*, int, int);
  GEMMDOCK_IMPORT(device_pci_bus_id, cuDeviceGetPCIBusId, char*, int, int);
  GEMMDOCK_IMPORT(device_memory, cuDeviceTotalMem_v2, size_t*, int);
  GEMMDOCK_IMPORT(device_attribute, cuDeviceGetAttribute, int*, DeviceAttribute, int);

  GEMMDOCK_IMPORT(retain_primary_context, cuDevicePrimaryCtxRetain, ContextHandle*, int);
  GEMMDOCK_IMPORT(current_context, cuCtxGetCurrent, ContextHandle*);
  GEMMDOCK_IMPORT(context_device, cuCtxGetDevice, int*);
  GEMMDOCK_IMPORT(context_id, cuCtxGetId, ContextHandle, unsigned long long*);
  GEMMDOCK_IMPORT(push_context, cuCtxPushCurrent_v2, ContextHandle);
  GEMMDOCK_IMPORT(pop_context, cuCtxPopCurrent_v2, ContextHandle*);
  GEMMDOCK_IMPORT(synchronize_context, cuCtxSynchronize, );

  GEMMDOCK_IMPORT(load_module, cuModuleLoadDataEx, CUmod_st**, const void*, unsigned, JitOption*, void**);
  GEMMDOCK_IMPORT(unload_module, cuModuleUnload, CUmod_st*);
  GEMMDOCK_IMPORT(module_kernel, cuModuleGetFunction, CUfunc_st**, CUmod_st*, const char*);
  GEMMDOCK_IMPORT(kernel_attribute, cuFuncGetAttribute, int*, KernelAttribute, CUfunc_st*);
  GEMMDOCK_IMPORT(set_kernel_attribute, cuFuncSetAttribute, CUfunc_st*, KernelAttribute, int);
  GEMMDOCK_IMPORT(kernel_parameter, cuFuncGetParamInfo, CUfunc_st*, size_t, size_t*, size_t*);
  GEMMDOCK_IMPORT(occupancy, cuOccupancyMaxActiveBlocksPerMultiprocessor, int*, CUfunc_st*, int, size_t);
  GEMMDOCK_IMPORT(launch, cuLaunchKernelEx, const LaunchConfig*, CUfunc_st*, void**, void**);
  GEMMDOCK_IMPORT(encode_tensor_map, cuTensorMapEncodeTiled, void*, int, uint32_t, const void*, const uint64_t*,
                  const uint64_t*, const uint32_t*, const uint32_t*, int, int, int, int);

  GEMMDOCK_IMPORT(allocate, cuMemAlloc_v2, void**, size_t);
  GEMMDOCK_IMPORT(allocate_managed, cuMemAllocManaged, void**, size_t, unsigned);
  GEMMDOCK_IMPORT(free, cuMemFree_v2, void*);
  GEMMDOCK_IMPORT(allocate_pinned, cuMemHostAlloc, void**, size_t, unsigned);
  GEMMDOCK_IMPORT(free_pinned, cuMemFreeHost, void*);
  GEMMDOCK_IMPORT(register_host, cuMemHostRegister_v2, void*, size_t, unsigned);
  GEMMDOCK_IMPORT(unregister_host, cuMemHostUnregister, void*);
  GEMMDOCK_IMPORT(memory_info, cuMemGetInfo_v2, size_t*, size_t*);
  GEMMDOCK_IMPORT(create_pool, cuMemPoolCreate, CUmemPoolHandle_st**, const PoolProperties*);
  GEMMDOCK_IMPORT(destroy_pool, cuMemPoolDestroy, CUmemPoolHandle_st*);
  GEMMDOCK_IMPORT(pool_attribute, cuMemPoolGetAttribute, CUmemPoolHandle_st*, PoolAttribute, void*);
  GEMMDOCK_IMPORT(set_pool_attribute, cuMemPoolSetAttribute, CUmemPoolHandle_st*, PoolAttribute, void*);
  GEMMDOCK_IMPORT(trim_pool, cuMemPoolTrimTo, CUmemPoolHandle_st*, size_t);
  GEMMDOCK_IMPORT(allocate_async, cuMemAllocFromPoolAsync, void**, size_t, CUmemPoolHandle_st*, StreamHandle);
  GEMMDOCK_IMPORT(free_async, cuMemFreeAsync, void*, StreamHandle);
  GEMMDOCK_IMPORT(granularity, cuMemGetAllocationGranularity, size_t*, const PhysicalProperties*, int);
  GEMMDOCK_IMPORT(reserve_addresses, cuMemAddressReserve, void**, size_t, size_t, void*, unsigned long long);
  GEMMDOCK_IMPORT(free_addresses, cuMemAddressFree, void*, size_t);
  GEMMDOCK_IMPORT(create_physical, cuMemCreate, unsigned long long*, size_t, const PhysicalProperties*,
                  unsigned long long);
  GEMMDOCK_IMPORT(release_physical, cuMemRelease, unsigned long long);
  GEMMDOCK_IMPORT(map, cuMemMap, void*, size_t, size_t, unsigned long long, unsigned long long);
  GEMMDOCK_IMPORT(unmap, cuMemUnmap, void*, size_t);
  GEMMDOCK_IMPORT(set_access, cuMemSetAccess, void*, size_t, const MemoryAccess*, size_t);
  GEMMDOCK_IMPORT(pointer_attributes, cuPointerGetAttributes, unsigned, PointerAttribute*, void**, const void*);
  GEMMDOCK_IMPORT(copy_async, cuMemcpyAsync, void*, const void*, size_t, StreamHandle);
  GEMMDOCK_IMPORT(copy_2d_async, cuMemcpy2DAsync_v2, const Copy2d*, StreamHandle);
  GEMMDOCK_IMPORT(fill_async, cuMemsetD32Async, void*, unsigned, size_t, StreamHandle);

  GEMMDOCK_IMPORT(create_stream, cuStreamCreate, StreamHandle*, unsigned);
  GEMMDOCK_IMPORT(destroy_stream, cuStreamDestroy_v2, StreamHandle);
  GEMMDOCK_IMPORT(synchronize_stream, cuStreamSynchronize, StreamHandle);
  GEMMDOCK_IMPORT(stream_id, cuStreamGetId, StreamHandle, unsigned long long*);
  GEMMDOCK_IMPORT(stream_green_context, cuStreamGetGreenCtx, StreamHandle, CUgreenCtx_st**);
  GEMMDOCK_IMPORT(wait_event, cuStreamWaitEvent, StreamHandle, CUevent_st*, unsigned);
  GEMMDOCK_IMPORT(launch_host_function, cuLaunchHostFunc, StreamHandle, void (*)(void*), void*);

  GEMMDOCK_IMPORT(create_event, cuEventCreate, CUevent_st**, unsigned);
  GEMMDOCK_IMPORT(destroy_event, cuEventDestroy_v2, CUevent_st*);
  GEMMDOCK_IMPORT(record_event, cuEventRecord, CUevent_st*, StreamHandle);
  GEMMDOCK_IMPORT(synchronize_event, cuEventSynchronize, CUevent_st*);
  GEMMDOCK_IMPORT(query_event, cuEventQuery, CUevent_st*);
  GEMMDOCK_IMPORT(elapsed_milliseconds, cuEventElapsedTime, float*, CUevent_st*, CUevent_st*);

  GEMMDOCK_IMPORT(is_capturing, cuStreamIsCapturing, StreamHandle, int*);
  GEMMDOCK_IMPORT(capture_info, cuStreamGetCaptureInfo_v3, StreamHandle, int*, uint64_t*, CUgraph_st**,
                  CUgraphNode_st* const**, const GraphEdge**, size_t*);
  GEMMDOCK_IMPORT(node_dependencies, cuGraphNodeGetDependencies_v2, CUgraphNode_st*, CUgraphNode_st**, GraphEdge*,
                  size_t*);
  GEMMDOCK_IMPORT(exchange_capture_mode, cuThreadExchangeStreamCaptureMode, int*);
  GEMMDOCK_IMPORT(begin_capture, cuStreamBeginCapture_v2, StreamHandle, int);
  GEMMDOCK_IMPORT(end_capture, cuStreamEndCapture, StreamHandle, CUgraph_st**);
  GEMMDOCK_IMPORT(create_graph, cuGraphCreate, CUgraph_st**, unsigned);
  GEMMDOCK_IMPORT(add_kernel_node, cuGraphAddKernelNode_v2, CUgraphNode_st**, CUgraph_st*, CUgraphNode_st* const*,
                  size_t, const KernelNode*);
  GEMMDOCK_IMPORT(set_node_attribute, cuGraphKernelNodeSetAttribute, CUgraphNode_st*, int, const void*);
  GEMMDOCK_IMPORT(add_edges, cuGraphAddDependencies_v2, CUgraph_st*, CUgraphNode_st* const*, CUgraphNode_st* const*,
                  const GraphEdge*, size_t);
  GEMMDOCK_IMPORT(destroy_graph, cuGraphDestroy, CUgraph_st*);
  GEMMDOCK_IMPORT(instantiate_graph, cuGraphInstantiateWithFlags, CUgraphExec_st**, CUgraph_st*, unsigned long long);
  GEMMDOCK_IMPORT(destroy_executable, cuGraphExecDestroy, CUgraphExec_st*);
  GEMMDOCK_IMPORT(set_kernel_node, cuGraphExecKernelNodeSetParams_v2, CUgraphExec_st*, CUgraphNode_st*,
                  const KernelNode*);
  GEMMDOCK_IMPORT(upload_graph, cuGraphUpload, CUgraphExec_st*, StreamHandle);
  GEMMDOCK_IMPORT(launch_graph, cuGraphLaunch, CUgraphExec_st*, StreamHandle);
  GEMMDOCK_IMPORT(create_user_object, cuUserObjectCreate, CUuserObject_st**, void*, void (*)(void*), unsigned,
                  unsigned);
  GEMMDOCK_IMPORT(release_user_object, cuUserObjectRelease, CUuserObject_st*, unsigned);
  GEMMDOCK_IMPORT(retain_user_object, cuGraphRetainUserObject, CUgraph_st*, CUuserObject_st*, unsigned, unsigned);
};

// Loads and starts the driver. Throws GEMMDOCK_NO_DEVICE with the cause.
const Driver& driver();

// The driver if this process has loaded it, started or not; else null. Loads and starts nothing.
const Driver* loaded_driver();

// True in a process that was forked after the driver started: CUDA does not survive that.
bool in_forked_child();

}  // namespace gemmdock::cuda
