// The plugin's threads. OpenMP would be less code, but GNU's runtime hangs in the child of a fork.
#pragma once

#include <cstdint>

namespace gemmdock::cpu {

constexpr int kMostThreads = 256;

using TaskFunction = void (*)(const void* context, int64_t task, int thread);

// Runs every task below `count` once, on the calling thread (number 0) and at most `threads` - 1 others. The caller
// works alone while another call holds the pool, or when no thread can be started.
void run_tasks(int64_t count, int threads, TaskFunction function, const void* context);

template <class Body>
void run_tasks(int64_t count, int threads, const Body& body) {
  const TaskFunction function = [](const void* context, int64_t task, int thread) {
    (*static_cast<const Body*>(context))(task, thread);
  };
  run_tasks(count, threads, function, &body);
}

}  // namespace gemmdock::cpu
