#include "tools/cli/program.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <cstdlib>

#include "core/support/descriptor.hpp"
#include "core/support/error.hpp"
#include "core/support/text.hpp"

namespace gemmdock::cli {
namespace {

// Returns only on failure, with the cause in errno.
void try_to_become(std::vector<std::string>& words) {
  std::vector<char*> arguments;
  arguments.reserve(words.size() + 1);
  for (std::string& word : words) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  execvp(arguments.front(), arguments.data());
}

[[noreturn]] void refuse(const std::string& program, int cause) {
  core::fail(GEMMDOCK_INVALID_ARGUMENT, "cannot run {}: {}", core::quote(program),
             std::generic_category().message(cause));
}

}  // namespace

void become_program(std::vector<std::string> words) {
  try_to_become(words);
  refuse(words.front(), errno);
}

int wait_for_program(std::vector<std::string> words) {
  sigset_t awaited, usual_mask;
  sigemptyset(&awaited);
  for (const int number : {SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM})
    sigaddset(&awaited, number);
  sigprocmask(SIG_BLOCK, &awaited, &usual_mask);
  const auto usual_handler = std::signal(SIGCHLD, SIG_DFL);  // Ignoring it would lose the status.

  std::array<int, 2> ends{};
  const pid_t parent = getpid();
  const pid_t child = pipe2(ends.data(), O_CLOEXEC) == 0 ? fork() : -1;
  if (child < 0) core::fail(GEMMDOCK_SYSTEM_ERROR, "cannot start a process: {}", core::errno_text());
  if (child == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent) _exit(1);
    std::signal(SIGCHLD, usual_handler);
    sigprocmask(SIG_SETMASK, &usual_mask, nullptr);
    try_to_become(words);
    const int cause = errno;
    _exit(write(ends[1], &cause, sizeof(cause)) < 0 ? 2 : 1);
  }
  close(ends[1]);
  const core::Descriptor failures(ends[0]);
  if (int cause = 0; read(failures.get(), &cause, sizeof(cause)) > 0) refuse(words.front(), cause);

  int status = 0;
  while (waitpid(child, &status, WNOHANG) == 0) {
    siginfo_t signal{};
    if (sigwaitinfo(&awaited, &signal) < 0 || signal.si_signo == SIGCHLD) continue;
    // The terminal's keys reach the program too, and one Ctrl-C must not become two.
    const bool is_from_keys = signal.si_code == SI_KERNEL && (signal.si_signo == SIGINT || signal.si_signo == SIGQUIT);
    if (!is_from_keys && signal.si_pid != child) kill(child, signal.si_signo);
  }
  return status;
}

void end_like_program(int wait_status) {
  if (WIFEXITED(wait_status)) std::exit(WEXITSTATUS(wait_status));
  const int number = WTERMSIG(wait_status);
  const rlimit no_core{};  // Ours would replace the program's.
  setrlimit(RLIMIT_CORE, &no_core);
  std::signal(number, SIG_DFL);
  sigset_t only;
  sigemptyset(&only);
  sigaddset(&only, number);
  sigprocmask(SIG_UNBLOCK, &only, nullptr);
  raise(number);
  std::exit(128 + number);  // The first process of a container cannot signal itself.
}

}  // namespace gemmdock::cli
