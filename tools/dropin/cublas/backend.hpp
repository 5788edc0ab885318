// The drop-in's handle to gemmdock, made at the first FP32 call, and its few uses of the driver.
#pragma once

#include "core/cuda/driver.hpp"
#include "tools/dropin/common/library.hpp"

namespace gemmdock::cublas {

class Backend {
 public:
  // Null if gemmdock cannot serve this process, which the first call says on standard error.
  static const Backend* instance();

  [[nodiscard]] gemmdock_status multiply(const gemmdock_call& call) const { return library_.multiply(handle_, &call); }

  // Prints the latest failure's cause, the first time only.
  void warn_of_failure() const;

  // Whether gemmdock can run any kernel of its own in the current context, which has this id. It tries once, and the
  // first time that it cannot, says why on standard error.
  [[nodiscard]] bool has_kernels(uint64_t context_id, void* stream) const;

 private:
  static const Backend* open();

  gemmdock_handle handle_ = nullptr;
  dropin::Library library_{};
};

// The driver, if the program has loaded it. Only its functions' attempt() may be used here.
const cuda::Driver* program_driver();

// Of the thread's current context, on which cuBLAS would run the call.
constexpr uint64_t kNoContext = UINT64_MAX;
uint64_t current_context_id();
int current_compute_capability();  // As 10 * major + minor; 0 with no context.

// Whether the driver can be asked to copy and wait on this stream.
bool is_executing(const cuda::Driver& driver, void* stream);

// Lets this thread allocate while another captures a graph.
class RelaxedThread {
 public:
  explicit RelaxedThread(const cuda::Driver& driver) : driver_(driver) {
    driver_.exchange_capture_mode.attempt(&mode_);
  }
  ~RelaxedThread() { driver_.exchange_capture_mode.attempt(&mode_); }
  RelaxedThread(const RelaxedThread&) = delete;
  RelaxedThread& operator=(const RelaxedThread&) = delete;

 private:
  const cuda::Driver& driver_;
  int mode_ = cuda::kCaptureModeRelaxed;
};

}  // namespace gemmdock::cublas
