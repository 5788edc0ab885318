#include "tools/workbench/bench/process.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include <csignal>
#include <cstring>
#include <utility>

#include "core/support/descriptor.hpp"
#include "core/support/error.hpp"

namespace gemmdock::bench {

Process::Process(const std::vector<std::string>& command, int output, const std::vector<int>& kept) {
  std::vector<char*> words(command.size() + 1);
  for (size_t i = 0; i < command.size(); ++i) words[i] = const_cast<char*>(command[i].c_str());
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  for (const int target : {STDOUT_FILENO, STDERR_FILENO}) posix_spawn_file_actions_adddup2(&actions, output, target);
  for (const int descriptor : kept) posix_spawn_file_actions_adddup2(&actions, descriptor, descriptor);
  const int error = posix_spawn(&id_, words[0], &actions, nullptr, words.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0)
    core::fail(GEMMDOCK_SYSTEM_ERROR, "cannot run {}: {}", command[0], std::generic_category().message(error));
}

void Process::kill() {
  if (id_ <= 0) return;
  ::kill(id_, SIGKILL);
  wait();
}

int Process::wait() {
  int status = 0;
  const pid_t id = std::exchange(id_, 0);
  TEMP_FAILURE_RETRY(waitpid(id, &status, 0));
  return status;
}

std::string describe_end(int status) {
  if (WIFSIGNALED(status)) return fmt::format("crashed: {}", strsignal(WTERMSIG(status)));
  return fmt::format("ended the process with status {}", WEXITSTATUS(status));
}

Finished run_program(const std::vector<std::string>& command) {
  const core::Descriptor output(memfd_create("output", MFD_CLOEXEC));
  Finished finished{Process(command, output.get()).wait() == 0, ""};
  finished.output.resize(lseek(output.get(), 0, SEEK_END));
  if (pread(output.get(), finished.output.data(), finished.output.size(), 0) < 0)
    core::fail(GEMMDOCK_SYSTEM_ERROR, "cannot read the output of {}: {}", command[0], core::errno_text());
  return finished;
}

}  // namespace gemmdock::bench
