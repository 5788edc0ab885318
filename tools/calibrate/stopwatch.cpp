// Times plans on the first GPU, through the C API. As in `gemmdock run`, the operands are cold, and the stream is held
// back until a sample's calls are all queued, so that a time leaves out the host's.
#include <cuda.h>
#include <dlfcn.h>
#include <gemmdock/gemmdock.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <map>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>

#include "tools/calibrate/probe.hpp"

// The second macro expands a name to the version that cuda.h gives it.
#define CALIBRATE_TEXT(name) #name
#define CALIBRATE_DRIVER(name, ...) call_driver<decltype(&(name))>(CALIBRATE_TEXT(name), __VA_ARGS__)

namespace gemmdock::calibrate {
namespace {

// The driver is opened at run time, so that the tool builds where there is none.
template <class Function, class... Arguments>
void call_driver(const char* name, Arguments... arguments) {
  static void* const driver = dlopen("libcuda.so.1", RTLD_NOW);
  void* function = driver != nullptr ? dlsym(driver, name) : nullptr;
  if (function == nullptr) throw std::runtime_error(std::string("no CUDA driver with ") + name);
  if (const CUresult status = reinterpret_cast<Function>(function)(arguments...)) {
    throw std::runtime_error(std::string(name) + " returned " + std::to_string(status));
  }
}

void require(gemmdock_status status) {
  if (status != GEMMDOCK_SUCCESS) throw std::runtime_error(gemmdock_last_error());
}

// Hands out the next stretch of a buffer that is far larger than L2, and so has left it.
class Arena {
 public:
  Arena(std::span<const float> values, int64_t floats) : floats_(floats) {
    CALIBRATE_DRIVER(cuMemAlloc, &base_, floats * sizeof(float));
    for (int64_t at = 0; at < floats; at += std::ssize(values)) {
      CALIBRATE_DRIVER(cuMemcpyAsync, base_ + at * sizeof(float), reinterpret_cast<CUdeviceptr>(values.data()),
                       std::min(std::ssize(values), floats - at) * sizeof(float), nullptr);
    }
    CALIBRATE_DRIVER(cuStreamSynchronize, nullptr);
  }

  float* take(int64_t floats) {
    if (floats > floats_) throw std::runtime_error("an operand is larger than its buffer");
    if (next_ + floats > floats_) next_ = 0;
    const CUdeviceptr address = base_ + next_ * sizeof(float);
    next_ += plugin::round_up(floats, 64);
    return reinterpret_cast<float*>(address);  // NOLINT(performance-no-int-to-ptr)
  }

 private:
  CUdeviceptr base_ = 0;
  int64_t floats_, next_ = 0;
};

// It and all that it holds last until the process ends.
class Stopwatch {
 public:
  Stopwatch(const char* plugin_folder, std::span<const float> values, int64_t arena_floats)
      : plugin_folder_(plugin_folder), inputs_(values, arena_floats), outputs_(values, arena_floats) {
    CALIBRATE_DRIVER(cuStreamCreate, &stream_, CU_STREAM_NON_BLOCKING);
    CALIBRATE_DRIVER(cuEventCreate, &start_, 0);
    CALIBRATE_DRIVER(cuEventCreate, &stop_, 0);
  }

  // A handle remembers a variant's workspace for a problem, so each of its plans has a `rank`, and each rank a handle.
  void call(const Trial& trial, int64_t rank) {
    const plugin::Problem problem = problem_of(trial);
    gemmdock_call call{};
    call.size = sizeof(call);
    call.transpose_a = static_cast<gemmdock_transpose>(trial.transpose_a);
    call.transpose_b = static_cast<gemmdock_transpose>(trial.transpose_b);
    call.m = trial.m, call.n = trial.n, call.k = trial.k, call.batch = trial.batch;
    call.lda = problem.lda, call.ldb = problem.ldb, call.ldc = problem.ldc;
    call.stride_a = problem.stride_a, call.stride_b = problem.stride_b, call.stride_c = problem.stride_c;
    call.a = inputs_.take(trial.m * trial.k * trial.batch);
    call.b = inputs_.take(trial.k * trial.n * trial.batch);
    call.c = outputs_.take(trial.m * trial.n * trial.batch);
    call.alpha = 1, call.beta = static_cast<float>(trial.beta);
    call.stream = stream_;
    call.memory = GEMMDOCK_MEMORY_DEVICE;
    uint32_t unused = 0;
    call.plugin = calibrate_variant(trial.variant, &unused, &unused);
    probe().forced = trial.choices;
    probe().offered.clear();
    require(gemmdock_sgemm_ex(handle(rank), &call));
  }

  // The mean time of `calls` calls.
  double sample(const Trial& trial, int64_t rank, int64_t calls) {
    gate_is_open_ = false;
    CALIBRATE_DRIVER(cuLaunchHostFunc, stream_, wait_at_gate, &gate_is_open_);
    if (calls > 1) call(trial, rank);  // Or a short kernel would pay for fetching its code.
    CALIBRATE_DRIVER(cuEventRecord, start_, stream_);
    for (int64_t i = 0; i < calls; ++i) call(trial, rank);
    CALIBRATE_DRIVER(cuEventRecord, stop_, stream_);
    gate_is_open_ = true;
    CALIBRATE_DRIVER(cuStreamSynchronize, stream_);
    float milliseconds = 0;
    // The version that cuda.h names needs a newer driver than gemmdock does.
    call_driver<decltype(&cuEventElapsedTime)>("cuEventElapsedTime", &milliseconds, start_, stop_);
    return 1e-3 * milliseconds / static_cast<double>(calls);
  }

 private:
  // Gives up after a while, or a call that waits for the device would wait for ever.
  static void wait_at_gate(void* is_open) {
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::milliseconds(5);
    while (!*static_cast<std::atomic<bool>*>(is_open) && std::chrono::steady_clock::now() < deadline) {
    }
  }

  gemmdock_handle handle(int64_t rank) {
    gemmdock_handle& handle = handles_[rank];
    if (handle != nullptr) return handle;
    gemmdock_options options{};
    options.size = sizeof(options);
    options.device = "cuda:0";
    options.plugin_path = plugin_folder_.c_str();
    require(gemmdock_create(&options, &handle));
    return handle;
  }

  std::string plugin_folder_;
  Arena inputs_, outputs_;
  std::map<int64_t, gemmdock_handle> handles_;
  CUstream stream_ = nullptr;
  CUevent start_ = nullptr, stop_ = nullptr;
  std::atomic<bool> gate_is_open_ = true;
};

// Returns null, or what went wrong.
template <class Work>
const char* attempt(const Work& work) {
  static std::string message;
  try {
    work();
    return nullptr;
  } catch (const std::exception& error) {
    message = error.what();
    return message.c_str();
  }
}

}  // namespace

extern "C" {

// Fills two buffers of `arena_floats` with copies of `values`, and describes the GPU as the host does to a policy.
CALIBRATE_EXPORT const char* calibrate_open(const char* plugin_folder, const float* values, int64_t count,
                                            int64_t arena_floats, const Trial* any, void** stopwatch,
                                            plugin::Device* device, char* name, int name_bytes) {
  return attempt([&] {
    CUcontext context = nullptr;
    CALIBRATE_DRIVER(cuInit, 0);
    CALIBRATE_DRIVER(cuDeviceGetName, name, name_bytes, 0);
    CALIBRATE_DRIVER(cuDevicePrimaryCtxRetain, &context, 0);
    CALIBRATE_DRIVER(cuCtxPushCurrent, context);
    auto opened = std::make_unique<Stopwatch>(plugin_folder, std::span(values, count), arena_floats);
    opened->call(*any, 0);
    *device = probe().device;
    *stopwatch = opened.release();
  });
}

// Takes a sample of each trial in turn.
CALIBRATE_EXPORT const char* calibrate_sample(void* stopwatch, const Trial* trials, const int64_t* ranks,
                                              const int64_t* calls, int64_t count, double* seconds) {
  return attempt([&] {
    for (int64_t i = 0; i < count; ++i)
      seconds[i] = static_cast<Stopwatch*>(stopwatch)->sample(trials[i], ranks[i], calls[i]);
  });
}

}  // extern "C"

}  // namespace gemmdock::calibrate
