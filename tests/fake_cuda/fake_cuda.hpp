// Controls a stand-in for libcuda.so.1. It has two Hopper GPUs, whose memory is the host's. Copies and fills happen at
// once, and kernels do nothing; the one named "typed" takes 8 bytes and then 4, and "missing" does not exist.
// A program that links it makes gemmdock open it in place of the real driver.
#pragma once

#include <cstddef>
#include <cstdint>

#pragma GCC visibility push(default)
namespace gemmdock::fake {

constexpr int kOutOfMemory = 2, kUnknownError = 999;

// Makes the call that comes after `successes` others fail, once; a negative count cancels that. With a name, only that
// function counts. Functions that free or look at pointers never fail.
void fail_after(int64_t successes, int result = kUnknownError, const char* function = nullptr);
// The function that has failed since fail_after(), or null.
const char* failed_function();

int64_t calls_of(const char* function);
int64_t dependent_launches();

// Memory blocks, pools, modules, streams, events, graphs and pushed contexts.
int64_t live_objects();
uint64_t device_bytes();
uint64_t peak_device_bytes();  // Since the last time that it was asked for.
void limit_device_bytes(uint64_t bytes);

// As cudaDeviceReset: the first GPU's context gets a new id, and loses all but its pools and their memory.
void reset_device();
// Calls on objects that were destroyed or lost, or with no current context.
int64_t misuses();

}  // namespace gemmdock::fake
#pragma GCC visibility pop
