// cuBLAS as a plugin: the GPU's baseline, and its fallback.
#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <gemmdock/plugin.hpp>
#include <memory>
#include <mutex>
#include <optional>

#include "plugins/common/vendor_library.hpp"
#include "plugins/cublas/gemm_cost.hpp"
#include "plugins/cublas/routine_cost.hpp"
#include "plugins/cublas/routines.hpp"

namespace gemmdock::plugin {
namespace {

// cuBLAS's values, which are part of its ABI.
constexpr int kDefaultMath = 0, kPedanticMath = 2, kTf32Math = 3;

// In a graph cuBLAS would allocate with nodes, which stop the graph being cloned. This is its own size on Hopper.
constexpr uint64_t kCaptureWorkspaceBytes = uint64_t{32} << 20U;

// One cuBLAS handle, with the settings last made on it: changing them costs time that would count against the baseline.
struct Library {
  int (*create)(void**);
  int (*destroy)(void*);
  int (*set_stream)(void*, void*);
  int (*set_workspace)(void*, void*, size_t);
  int (*set_math_mode)(void*, int);
  int (*set_pointer_mode)(void*, int);
  const char* (*status_name)(int);
  Routines routines;

  std::mutex mutex;
  void* handle;
  int fp32_math;
  std::optional<void*> stream;
  int math_mode;
  int pointer_mode;
};

struct Job {
  Problem problem;
  Operands operands;
  void* workspace;
  bool tf32;
};

int configure(Library& library, const Job& job, void* stream) {
  // Setting the stream also takes back a workspace that an earlier call lent.
  if (library.stream != stream) {
    if (const int status = library.set_stream(library.handle, stream)) return status;
    library.stream = stream;
  }
  if (job.workspace != nullptr) {
    library.stream.reset();
    if (const int status = library.set_workspace(library.handle, job.workspace, kCaptureWorkspaceBytes)) return status;
  }
  if (const int mode = job.tf32 ? kTf32Math : library.fp32_math; mode != library.math_mode) {
    if (const int status = library.set_math_mode(library.handle, mode)) return status;
    library.math_mode = mode;
  }
  if (const int mode = job.operands.device_alpha != nullptr ? 1 : 0; mode != library.pointer_mode) {
    if (const int status = library.set_pointer_mode(library.handle, mode)) return status;
    library.pointer_mode = mode;
  }
  return 0;
}

int32_t multiply(gemmdock_callback_context* context) {
  auto& library = *static_cast<Library*>(context->state);
  const auto& job = *static_cast<const Job*>(context->payload);
  const std::lock_guard lock(library.mutex);
  int status = configure(library, job, context->stream);
  if (status == 0) status = library.routines.submit(library.handle, job.problem, job.operands);
  if (status != 0)
    std::snprintf(context->error, sizeof(context->error), "cuBLAS returned %s", library.status_name(status));
  return status;
}

bool bind(Library& library) {
  constexpr std::array kNames{"libcublas.so.13", "libcublas.so.12", "/usr/local/cuda/lib64/libcublas.so.13",
                              "/usr/local/cuda/lib64/libcublas.so.12"};
  const VendorLibrary vendor = open_vendor_library(kNames);
  if (vendor.handle == nullptr) return false;
  // cuBLAS versions its symbols with its own name. A plain dlsym may be the drop-in's, and lead back to gemmdock.
  const char* version = std::strstr(vendor.name, "libcublas");
  const auto find = [&]<class Function>(Function& function, const char* name) {
    function = reinterpret_cast<Function>(dlvsym(vendor.handle, name, version));
    return function != nullptr;
  };
  return find(library.create, "cublasCreate_v2") && find(library.destroy, "cublasDestroy_v2") &&
         find(library.set_stream, "cublasSetStream_v2") && find(library.set_workspace, "cublasSetWorkspace_v2") &&
         find(library.set_math_mode, "cublasSetMathMode") &&
         find(library.set_pointer_mode, "cublasSetPointerMode_v2") &&
         find(library.status_name, "cublasGetStatusName") && library.routines.bind(find);
}

bool is_tf32(const Variant& variant) { return variant.accuracy_classes == GEMMDOCK_CLASS_TF32; }

double seconds(const Problem& problem, const Device& device, const Variant& variant) {
  const double tf32_flops = device.compute_capability >= 80 ? device.fp16_tensor_flops / 2 : 0;
  const double peak = is_tf32(variant) ? std::max(tf32_flops, device.fp32_flops) : device.fp32_flops;
  const bool is_real_gemm = problem.routine == GEMMDOCK_ROUTINE_GEMM && !is_complex(problem);
  return is_real_gemm ? gemm_seconds(problem, device, peak) : routine_seconds(problem, device, peak);
}

struct Cublas {
  static Answer query(const Problem& problem, const Device& device, const Variant& variant) {
    return accept(seconds(problem, device, variant),
                  device.capturing != 0 && device.workspace_cap >= kCaptureWorkspaceBytes ? kCaptureWorkspaceBytes : 0);
  }

  static void record(const Call& call, Recorder& recorder) {
    recorder.callback(multiply, Job{call.problem, call.operands, call.workspace, is_tf32(call.variant)});
  }

  static int32_t open(const Device* /*device*/, void** state, char* error) {
    std::unique_ptr<Library> library(new (std::nothrow) Library{});
    if (!library || !bind(*library)) {
      std::snprintf(error, GEMMDOCK_MESSAGE_BYTES, "cannot open cuBLAS 12 or 13: %s",
                    library ? dlerror() : "out of memory");
      return 1;
    }
    if (const int status = library->create(&library->handle)) {
      std::snprintf(error, GEMMDOCK_MESSAGE_BYTES, "cublasCreate returned %s", library->status_name(status));
      return 1;
    }
    // These variables turn the default mode into something other than FP32.
    const auto is_on = [](const char* name) {
      const char* value = std::getenv(name);
      return value != nullptr && std::strcmp(value, "1") == 0;
    };
    library->fp32_math =
        is_on("NVIDIA_TF32_OVERRIDE") || is_on("CUBLAS_EMULATE_SINGLE_PRECISION") ? kPedanticMath : kDefaultMath;
    *state = library.release();
    return 0;
  }

  static void close(void* state) {
    const std::unique_ptr<Library> library(static_cast<Library*>(state));
    library->destroy(library->handle);
  }
};

// Not repeatable: cuBLAS promises the same bits only while a single stream is active.
constexpr VariantOptions kOptions{
    .flags = GEMMDOCK_VARIANT_BASELINE,
    .features = GEMMDOCK_FEATURE_DEVICE_SCALARS | GEMMDOCK_FEATURE_POINTER_ARRAYS | GEMMDOCK_FEATURE_ROUTINES};
constexpr std::array kVariants{variant("fp32", GEMMDOCK_CLASS_STRICT | GEMMDOCK_CLASS_FP32, kOptions),
                               variant("tf32", GEMMDOCK_CLASS_TF32, kOptions)};

}  // namespace
}  // namespace gemmdock::plugin

GEMMDOCK_PLUGIN(gemmdock::plugin::Cublas, "cublas", "1", GEMMDOCK_BACKEND_CUDA, gemmdock::plugin::kVariants)
