// Controls a stand-in for libcuda.so.1. It has two Hopper GPUs, whose memory is the host's and starts as NaNs. Kernels
// do nothing; the one named "typed" takes 8 bytes and then 4, and "missing" does not exist.
// FAKE_CUDA_CAPABILITY_MAJOR gives them another compute capability, FAKE_CUDA_DRIVER_VERSION gives the driver another
// version, which limits the PTX that it takes, and with FAKE_CUDA_REFUSES_IMAGES no module loads.
// A program that links it, or loads a plugin that does, makes gemmdock open it in place of the real driver.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <initializer_list>

#pragma GCC visibility push(default)
namespace gemmdock::fake {

constexpr int kNoStreams = -1, kAllStreams = 3;

// Which streams run their work at once: all, as at the start; none; or, with 0 to 2, every third. The others run it
// only when something waits for it. Either extreme turns a missing wait into a wrong result.
// FAKE_CUDA_EAGER_STREAMS sets it at the start.
void set_eager_streams(int which);

// Makes the call that comes after `successes` others fail, once; a negative count cancels any failure. Functions that
// clean up never fail, so that a leak is the host's fault.
void fail_after(int64_t successes);
// The same, but every later call fails too and queued work is lost, as after a kernel's fault.
// FAKE_CUDA_FAILING_CALL sets it at the start.
void fail_for_good_after(int64_t successes);
// The function that has failed since either was called, or null.
const char* failed_function();

int64_t calls_that_may_fail();
int64_t calls_of(const char* function);
int64_t dependent_launches();  // And such edges of graphs.
int64_t launched_blocks();     // Along x, alone or in graphs, since the last time that it was asked for.
int64_t launched_clusters();   // The same, in graphs alone.

// For a plugin: a driver call that queues `work` as a kernel. Aborts if an operand is not on the current GPU.
int launch(void* stream, std::initializer_list<const void*> operands, std::function<void()> work);
std::array<int64_t, 2> launches_by_gpu();  // Since the last time that it was asked for.

// Memory blocks, pools, modules, streams, events, graphs and pushed contexts.
int64_t live_objects();
uint64_t pinned_bytes();
uint64_t device_bytes();
uint64_t peak_device_bytes();  // Since the last time that it was asked for.
void limit_device_bytes(uint64_t bytes);
void support_pools(bool supported);
void make_streams_green(bool green);
// Whether asking about an event runs the work before it, as at the start.
void make_queries_wait(bool wait);
// The stream's next launch starts a branch of its own, as after cudaStreamUpdateCaptureDependencies.
void cut_capture_dependencies(void* stream);

// As cudaDeviceReset: the first GPU's context gets a new id, and loses all but its pools and their memory.
void reset_device();
// Calls on objects that were destroyed or lost, or with no current context.
int64_t misuses();

}  // namespace gemmdock::fake
#pragma GCC visibility pop
