// The CUDA driver API, opened on first use. The few types that we need are declared here, so that the host builds with
// no CUDA Toolkit; a test holds them to cuda.h. Each symbol's version is pinned by its name.
#pragma once

#include <dlfcn.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>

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
constexpr int kTensorNotInterleaved = 0, kTensorPromote256Bytes = 3, kTensorFillZero = 0;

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

  Function<unsigned> init{library, "cuInit"};
  Function<int*> version{library, "cuDriverGetVersion"};
  Function<Result, const char**> error_name{library, "cuGetErrorName"};
  Function<Result, const char**> error_string{library, "cuGetErrorString"};

  Function<int*> device_count{library, "cuDeviceGetCount"};
  Function<char*, int, int> device_name{library, "cuDeviceGetName"};
  Function<char*, int, int> device_pci_bus_id{library, "cuDeviceGetPCIBusId"};
  Function<size_t*, int> device_memory{library, "cuDeviceTotalMem_v2"};
  Function<int*, DeviceAttribute, int> device_attribute{library, "cuDeviceGetAttribute"};

  Function<ContextHandle*, int> retain_primary_context{library, "cuDevicePrimaryCtxRetain"};
  Function<ContextHandle*> current_context{library, "cuCtxGetCurrent"};
  Function<int*> context_device{library, "cuCtxGetDevice"};
  Function<ContextHandle, unsigned long long*> context_id{library, "cuCtxGetId"};
  Function<ContextHandle> push_context{library, "cuCtxPushCurrent_v2"};
  Function<ContextHandle*> pop_context{library, "cuCtxPopCurrent_v2"};
  Function<> synchronize_context{library, "cuCtxSynchronize"};

  Function<CUmod_st**, const void*, unsigned, JitOption*, void**> load_module{library, "cuModuleLoadDataEx"};
  Function<CUmod_st*> unload_module{library, "cuModuleUnload"};
  Function<CUfunc_st**, CUmod_st*, const char*> module_kernel{library, "cuModuleGetFunction"};
  Function<int*, KernelAttribute, CUfunc_st*> kernel_attribute{library, "cuFuncGetAttribute"};
  Function<CUfunc_st*, KernelAttribute, int> set_kernel_attribute{library, "cuFuncSetAttribute"};
  Function<CUfunc_st*, size_t, size_t*, size_t*> kernel_parameter{library, "cuFuncGetParamInfo"};
  Function<int*, CUfunc_st*, int, size_t> occupancy{library, "cuOccupancyMaxActiveBlocksPerMultiprocessor"};
  Function<const LaunchConfig*, CUfunc_st*, void**, void**> launch{library, "cuLaunchKernelEx"};
  Function<void*, int, uint32_t, const void*, const uint64_t*, const uint64_t*, const uint32_t*, const uint32_t*, int,
           int, int, int>
      encode_tensor_map{library, "cuTensorMapEncodeTiled"};

  Function<void**, size_t> allocate{library, "cuMemAlloc_v2"};
  Function<void**, size_t, unsigned> allocate_managed{library, "cuMemAllocManaged"};
  Function<void*> free{library, "cuMemFree_v2"};
  Function<void**, size_t, unsigned> allocate_pinned{library, "cuMemHostAlloc"};
  Function<void*> free_pinned{library, "cuMemFreeHost"};
  Function<void*, size_t, unsigned> register_host{library, "cuMemHostRegister_v2"};
  Function<void*> unregister_host{library, "cuMemHostUnregister"};
  Function<size_t*, size_t*> memory_info{library, "cuMemGetInfo_v2"};
  Function<CUmemPoolHandle_st**, const PoolProperties*> create_pool{library, "cuMemPoolCreate"};
  Function<CUmemPoolHandle_st*> destroy_pool{library, "cuMemPoolDestroy"};
  Function<CUmemPoolHandle_st*, PoolAttribute, void*> pool_attribute{library, "cuMemPoolGetAttribute"};
  Function<CUmemPoolHandle_st*, PoolAttribute, void*> set_pool_attribute{library, "cuMemPoolSetAttribute"};
  Function<CUmemPoolHandle_st*, size_t> trim_pool{library, "cuMemPoolTrimTo"};
  Function<void**, size_t, CUmemPoolHandle_st*, StreamHandle> allocate_async{library, "cuMemAllocFromPoolAsync"};
  Function<void*, StreamHandle> free_async{library, "cuMemFreeAsync"};
  Function<size_t*, const PhysicalProperties*, int> granularity{library, "cuMemGetAllocationGranularity"};
  Function<void**, size_t, size_t, void*, unsigned long long> reserve_addresses{library, "cuMemAddressReserve"};
  Function<void*, size_t> free_addresses{library, "cuMemAddressFree"};
  Function<unsigned long long*, size_t, const PhysicalProperties*, unsigned long long> create_physical{library,
                                                                                                       "cuMemCreate"};
  Function<unsigned long long> release_physical{library, "cuMemRelease"};
  Function<void*, size_t, size_t, unsigned long long, unsigned long long> map{library, "cuMemMap"};
  Function<void*, size_t> unmap{library, "cuMemUnmap"};
  Function<void*, size_t, const MemoryAccess*, size_t> set_access{library, "cuMemSetAccess"};
  Function<unsigned, PointerAttribute*, void**, const void*> pointer_attributes{library, "cuPointerGetAttributes"};
  Function<void*, const void*, size_t, StreamHandle> copy_async{library, "cuMemcpyAsync"};
  Function<const Copy2d*, StreamHandle> copy_2d_async{library, "cuMemcpy2DAsync_v2"};
  Function<void*, unsigned, size_t, StreamHandle> fill_async{library, "cuMemsetD32Async"};

  Function<StreamHandle*, unsigned> create_stream{library, "cuStreamCreate"};
  Function<StreamHandle> destroy_stream{library, "cuStreamDestroy_v2"};
  Function<StreamHandle> synchronize_stream{library, "cuStreamSynchronize"};
  Function<StreamHandle, unsigned long long*> stream_id{library, "cuStreamGetId"};
  Function<StreamHandle, CUgreenCtx_st**> stream_green_context{library, "cuStreamGetGreenCtx"};
  Function<StreamHandle, CUevent_st*, unsigned> wait_event{library, "cuStreamWaitEvent"};
  Function<StreamHandle, void (*)(void*), void*> launch_host_function{library, "cuLaunchHostFunc"};

  Function<CUevent_st**, unsigned> create_event{library, "cuEventCreate"};
  Function<CUevent_st*> destroy_event{library, "cuEventDestroy_v2"};
  Function<CUevent_st*, StreamHandle> record_event{library, "cuEventRecord"};
  Function<CUevent_st*> synchronize_event{library, "cuEventSynchronize"};
  Function<CUevent_st*> query_event{library, "cuEventQuery"};
  Function<float*, CUevent_st*, CUevent_st*> elapsed_milliseconds{library, "cuEventElapsedTime"};

  Function<StreamHandle, int*> is_capturing{library, "cuStreamIsCapturing"};
  Function<StreamHandle, int*, uint64_t*, CUgraph_st**, CUgraphNode_st* const**, const GraphEdge**, size_t*>
      capture_info{library, "cuStreamGetCaptureInfo_v3"};
  Function<CUgraphNode_st*, CUgraphNode_st**, GraphEdge*, size_t*> node_dependencies{library,
                                                                                     "cuGraphNodeGetDependencies_v2"};
  Function<int*> exchange_capture_mode{library, "cuThreadExchangeStreamCaptureMode"};
  Function<StreamHandle, int> begin_capture{library, "cuStreamBeginCapture_v2"};
  Function<StreamHandle, CUgraph_st**> end_capture{library, "cuStreamEndCapture"};
  Function<CUgraph_st**, unsigned> create_graph{library, "cuGraphCreate"};
  Function<CUgraphNode_st**, CUgraph_st*, CUgraphNode_st* const*, size_t, const KernelNode*> add_kernel_node{
      library, "cuGraphAddKernelNode_v2"};
  Function<CUgraphNode_st*, int, const void*> set_node_attribute{library, "cuGraphKernelNodeSetAttribute"};
  Function<CUgraph_st*, CUgraphNode_st* const*, CUgraphNode_st* const*, const GraphEdge*, size_t> add_edges{
      library, "cuGraphAddDependencies_v2"};
  Function<CUgraph_st*> destroy_graph{library, "cuGraphDestroy"};
  Function<CUgraphExec_st**, CUgraph_st*, unsigned long long> instantiate_graph{library, "cuGraphInstantiateWithFlags"};
  Function<CUgraphExec_st*> destroy_executable{library, "cuGraphExecDestroy"};
  Function<CUgraphExec_st*, CUgraphNode_st*, const KernelNode*> set_kernel_node{library,
                                                                                "cuGraphExecKernelNodeSetParams_v2"};
  Function<CUgraphExec_st*, StreamHandle> upload_graph{library, "cuGraphUpload"};
  Function<CUgraphExec_st*, StreamHandle> launch_graph{library, "cuGraphLaunch"};
  Function<CUuserObject_st**, void*, void (*)(void*), unsigned, unsigned> create_user_object{library,
                                                                                             "cuUserObjectCreate"};
  Function<CUuserObject_st*, unsigned> release_user_object{library, "cuUserObjectRelease"};
  Function<CUgraph_st*, CUuserObject_st*, unsigned, unsigned> retain_user_object{library, "cuGraphRetainUserObject"};
};

// Loads and starts the driver. Throws GEMMDOCK_NO_DEVICE with the cause.
const Driver& driver();

// The driver if this process has loaded it, started or not; else null. Loads and starts nothing.
const Driver* loaded_driver();

// True in a process that was forked after the driver started: CUDA does not survive that.
bool in_forked_child();

}  // namespace gemmdock::cuda
