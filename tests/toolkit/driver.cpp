// Holds the host's own declarations of the driver API to cuda.h's.
#include <cuda.h>

#include <cstddef>

#if CUDA_VERSION >= 12040
#include "tests/toolkit/same_abi.hpp"
// After the check is defined.
#include "core/cuda/driver.hpp"

namespace gemmdock::cuda {
namespace {

using testing::same;

static_assert(same(kInvalidValue, CUDA_ERROR_INVALID_VALUE) && same(kOutOfMemory, CUDA_ERROR_OUT_OF_MEMORY) &&
              same(kNotInitialized, CUDA_ERROR_NOT_INITIALIZED) && same(kStubLibrary, CUDA_ERROR_STUB_LIBRARY) &&
              same(kNoDevice, CUDA_ERROR_NO_DEVICE) && same(kNotFound, CUDA_ERROR_NOT_FOUND) &&
              same(kNotReady, CUDA_ERROR_NOT_READY) && same(kNotSupported, CUDA_ERROR_NOT_SUPPORTED));
static_assert(same(kCaptureModeThreadLocal, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL) &&
              same(kCaptureModeRelaxed, CU_STREAM_CAPTURE_MODE_RELAXED));
static_assert(same(kLaunchCluster, CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION) &&
              same(kLaunchProgrammaticSerialization, CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION));
static_assert(same(kTensorFloat16, CU_TENSOR_MAP_DATA_TYPE_FLOAT16) &&
              same(kTensorFloat32, CU_TENSOR_MAP_DATA_TYPE_FLOAT32) && same(1, CU_TENSOR_MAP_SWIZZLE_32B) &&
              same(2, CU_TENSOR_MAP_SWIZZLE_64B) && same(3, CU_TENSOR_MAP_SWIZZLE_128B));
static_assert(same(KernelAttribute::kStaticSharedBytes, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES) &&
              same(KernelAttribute::kLocalBytes, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES) &&
              same(KernelAttribute::kRegisters, CU_FUNC_ATTRIBUTE_NUM_REGS) &&
              same(KernelAttribute::kNonPortableClusterSize, CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED));
static_assert(same(JitOption::kMaxRegisters, CU_JIT_MAX_REGISTERS) &&
              same(JitOption::kInfoLog, CU_JIT_INFO_LOG_BUFFER) &&
              same(JitOption::kInfoLogBytes, CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES) &&
              same(JitOption::kErrorLogBytes, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES) &&
              same(JitOption::kOptimizationLevel, CU_JIT_OPTIMIZATION_LEVEL) &&
              same(JitOption::kDebugInfo, CU_JIT_GENERATE_DEBUG_INFO) &&
              same(JitOption::kVerbose, CU_JIT_LOG_VERBOSE) && same(JitOption::kLineInfo, CU_JIT_GENERATE_LINE_INFO));

static_assert(sizeof(LaunchAttribute) == sizeof(CUlaunchAttribute) &&
              offsetof(LaunchAttribute, value) == offsetof(CUlaunchAttribute, value));
static_assert(sizeof(LaunchConfig) == sizeof(CUlaunchConfig) &&
              offsetof(LaunchConfig, shared_bytes) == offsetof(CUlaunchConfig, sharedMemBytes) &&
              offsetof(LaunchConfig, attribute_count) == offsetof(CUlaunchConfig, numAttrs));
static_assert(sizeof(KernelNode) == sizeof(CUDA_KERNEL_NODE_PARAMS) &&
              offsetof(KernelNode, shared_bytes) == offsetof(CUDA_KERNEL_NODE_PARAMS, sharedMemBytes) &&
              offsetof(KernelNode, arguments) == offsetof(CUDA_KERNEL_NODE_PARAMS, kernelParams));
static_assert(sizeof(GraphEdge) == sizeof(CUgraphEdgeData) &&
              offsetof(GraphEdge, type) == offsetof(CUgraphEdgeData, type) &&
              same(kProgrammaticEdge.from_port, CU_GRAPH_KERNEL_NODE_PORT_PROGRAMMATIC) &&
              same(kProgrammaticEdge.type, CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC));
static_assert(sizeof(PoolProperties) == sizeof(CUmemPoolProps));
static_assert(sizeof(PhysicalProperties) == sizeof(CUmemAllocationProp) &&
              sizeof(MemoryAccess) == sizeof(CUmemAccessDesc));
static_assert(same(KernelAttribute::kRequiredClusterWidth, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH));
static_assert(sizeof(Copy2d) == sizeof(CUDA_MEMCPY2D));

}  // namespace
}  // namespace gemmdock::cuda
#endif
