// Child processes: the worker, compilers, Python and the profiler.
#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

namespace gemmdock::bench {

// Kills the child unless it was waited for.
class Process {
 public:
  explicit Process(pid_t id) : id_(id) {}
  // Runs a program, with no shell and no input. Both of its outputs go to `output`, and it inherits `kept`.
  Process(const std::vector<std::string>& command, int output, const std::vector<int>& kept = {});
  ~Process() { kill(); }
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;

  void kill();
  // The status, as from waitpid.
  int wait();

 private:
  pid_t id_ = 0;
};

// "crashed: Segmentation fault"
std::string describe_end(int status);

struct Finished {
  bool succeeded = false;
  std::string output;
};

Finished run_program(const std::vector<std::string>& command);

}  // namespace gemmdock::bench
