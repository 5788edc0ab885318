#pragma once

#include "core/cuda/driver.hpp"

namespace gemmdock::cuda {

// Makes a context of one GPU current on this thread while it lives: the caller's own if that is on the GPU, else the
// primary one, which runtime-API programs share. Every other wrapper needs one, when made and when destroyed.
class ContextScope {
 public:
  static constexpr int kCurrentGpu = -1;  // That of the current context, or else the first.

  explicit ContextScope(int gpu = kCurrentGpu);
  ~ContextScope();
  ContextScope(const ContextScope&) = delete;
  ContextScope& operator=(const ContextScope&) = delete;

  [[nodiscard]] ContextHandle handle() const { return handle_; }
  [[nodiscard]] int gpu() const { return gpu_; }
  // Unique in the process, unlike the handle, which comes back after a device reset.
  [[nodiscard]] uint64_t id() const { return id_; }

 private:
  ContextHandle handle_ = nullptr;
  unsigned long long id_ = 0;
  int gpu_ = 0;
  bool pushed_ = false;
};

// Lets this thread allocate and load code while it, or any other thread, captures a graph.
class RelaxedCapture {
 public:
  RelaxedCapture() { driver().exchange_capture_mode(&mode_); }
  ~RelaxedCapture() { loaded_driver()->exchange_capture_mode.attempt(&mode_); }
  RelaxedCapture(const RelaxedCapture&) = delete;
  RelaxedCapture& operator=(const RelaxedCapture&) = delete;

 private:
  int mode_ = kCaptureModeRelaxed;
};

int gpu_count();
void check_gpu_index(int gpu);  // Throws GEMMDOCK_NO_DEVICE.
int device_attribute(DeviceAttribute attribute, int gpu);

}  // namespace gemmdock::cuda
