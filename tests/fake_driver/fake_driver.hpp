// A CUDA driver on host memory, with two GPUs, for testing the order of work on several streams. The one in
// tests/fake_cuda covers far more of the API, but runs all work at once.
//
// The library is also a plugin, "fake_gpu", and its soname is libcuda.so.1. So a process that has its folder on the
// plugin path finds it in place of the real driver.
//
// A stream runs its work only when something waits for it, unless it is made eager. Either extreme turns a missing
// wait into a wrong result.
#pragma once

#include <cstdint>

namespace gemmdock::testing {

struct FakeDriver {
  // The number of the call that fails, or -1. FAKE_CUDA_FAILING_CALL sets it at the start.
  int64_t failing_call = -1;
  // Whether every later call fails too and queued work is lost, as after a kernel's fault.
  bool failure_is_final = true;
  // Streams whose serial number leaves this remainder by 3 run their work at once; -1 for none.
  int eager_streams = -1;

  int64_t calls = 0;
  int64_t live_objects = 0;  // Allocations, streams and events.
  uint64_t device_bytes = 0, peak_device_bytes = 0, pinned_bytes = 0;
  int64_t products[2] = {};  // By GPU.
};

}  // namespace gemmdock::testing

// Read and change it only while no call is running.
extern "C" [[gnu::visibility("default")]] gemmdock::testing::FakeDriver* fake_driver();
