#include "tools/workbench/bench/worker.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <memory>

#include "core/support/descriptor.hpp"
#include "core/support/error.hpp"
#include "tools/workbench/bench/bench.hpp"
#include "tools/workbench/bench/process.hpp"

namespace gemmdock::bench {

// In memory that both processes share.
struct Heartbeat {
  std::atomic<size_t> item = 0;
  std::atomic<double> deadline = 0;  // Zero while no contender runs.
  std::atomic<double> allowed_seconds = 0;
  std::array<char, 4096> contender{};
};

namespace {

using io::Json;

constexpr int64_t kMostCrashesEach = 3;

std::string as_stored(const std::string& contender) { return contender.substr(0, sizeof(Heartbeat::contender) - 1); }

double now() { return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count(); }

[[noreturn]] void fail_to(const char* action) {
  core::fail(GEMMDOCK_SYSTEM_ERROR, "cannot {} for the worker process: {}", action, core::errno_text());
}

// Each line on the pipe is {"message": ...}, or else says how the work ended.
[[noreturn]] void serve(int pipe, Heartbeat& heartbeat, const std::vector<Crash>& crashes,
                        const std::function<void(WorkerLink&)>& work) {
  const core::Descriptor output(pipe);
  const auto write = [&](const Json& line) {
    if (!output.write_all(io::to_text(line, -1))) _exit(1);
  };
  dup2(STDERR_FILENO, STDOUT_FILENO);  // What a plugin prints must not spoil the results.
  WorkerLink link(heartbeat, crashes, [&](const Json& message) { write({{"message", message}}); });
  try {
    work(link);
    write({{"done", true}});
  } catch (const DeviceLost& lost) {
    write({{"lost", lost.what()}});
  } catch (const core::Error& error) {
    write({{"error", error.what()}, {"status", error.status()}});
  } catch (const std::bad_alloc&) {
    write({{"error", "out of host memory"}, {"status", int{GEMMDOCK_OUT_OF_MEMORY}}});
  } catch (const std::exception& error) {
    write({{"error", error.what()}, {"status", int{GEMMDOCK_SYSTEM_ERROR}}});
  }
  std::fflush(nullptr);
  _exit(0);
}

// Returns why the worker died, or nothing once the work is done.
std::optional<std::string> listen(Process& child, int pipe, const Heartbeat& heartbeat,
                                  const WorkerLink::Send& receive) {
  std::string pending;
  for (;;) {
    pollfd waiting{pipe, POLLIN, 0};
    if (poll(&waiting, 1, 50) <= 0) {
      const double checked_at = now();
      if (const double deadline = heartbeat.deadline; deadline == 0 || checked_at < deadline) continue;
      child.kill();
      return fmt::format("timed out after {:.3g} s", heartbeat.allowed_seconds.load());
    }
    std::array<char, 65536> block;
    const ssize_t count = read(pipe, block.data(), block.size());
    if (count < 0 && errno == EINTR) continue;
    if (count <= 0) return describe_end(child.wait());
    pending.append(block.data(), count);
    for (size_t end = 0; (end = pending.find('\n')) != std::string::npos; pending.erase(0, end + 1)) {
      const Json line = io::parse_json(pending.substr(0, end), "the worker's output");
      if (io::has(line, "message")) {
        receive(io::field(line, "message"));
        continue;
      }
      child.wait();
      if (io::has(line, "error"))
        throw core::Error(static_cast<gemmdock_status>(io::integer_at(line, "status")), io::text_at(line, "error"));
      return io::has(line, "lost") ? std::optional("crashed on the device: " + io::text_at(line, "lost"))
                                   : std::nullopt;
    }
  }
}

}  // namespace

WorkerLink::WorkerLink(Heartbeat& heartbeat, const std::vector<Crash>& crashes, Send send)
    : heartbeat_(heartbeat), crashes_(crashes), send_(std::move(send)) {}

void WorkerLink::begin_item(size_t item) { heartbeat_.item = item; }

std::optional<std::string> WorkerLink::crash(const std::string& contender) const {
  for (const Crash& crash : crashes_) {
    if (crash.item == heartbeat_.item && crash.contender == as_stored(contender)) return crash.cause;
  }
  if (!has_given_up_on(contender)) return std::nullopt;
  return fmt::format("not run, after crashing or timing out on {} problems", kMostCrashesEach);
}

bool WorkerLink::has_given_up_on(const std::string& contender) const {
  return std::ranges::count_if(crashes_, [&](const Crash& crash) {
           return crash.item != heartbeat_.item && crash.contender == as_stored(contender);
         }) >= kMostCrashesEach;
}

void WorkerLink::enter(const std::string& contender, double seconds) {
  heartbeat_.contender[contender.copy(heartbeat_.contender.data(), heartbeat_.contender.size() - 1)] = '\0';
  heartbeat_.allowed_seconds = seconds;
  heartbeat_.deadline = now() + seconds;
}

void WorkerLink::leave() { heartbeat_.deadline = 0; }

void supervise(bool isolate, const std::function<void(WorkerLink&)>& work, const WorkerLink::Send& receive) {
  void* shared = mmap(nullptr, sizeof(Heartbeat), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (shared == MAP_FAILED) fail_to("map memory");
  const std::shared_ptr<Heartbeat> heartbeat(new (shared) Heartbeat, [](Heartbeat* h) { munmap(h, sizeof(*h)); });
  std::vector<Crash> crashes;
  if (!isolate) {
    WorkerLink link(*heartbeat, crashes, receive);
    return work(link);
  }

  for (const pid_t parent = getpid();;) {
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) != 0) fail_to("make a pipe");
    const core::Descriptor input(ends[0]);
    heartbeat->deadline = 0;
    std::fflush(nullptr);
    const pid_t id = fork();
    if (id == 0) {
      prctl(PR_SET_PDEATHSIG, SIGKILL);
      if (getppid() != parent) _exit(1);
      serve(ends[1], *heartbeat, crashes, work);
    }
    close(ends[1]);
    if (id < 0) fail_to("fork");
    Process child(id);
    const std::optional<std::string> death = listen(child, input.get(), *heartbeat, receive);
    if (!death) return;
    if (heartbeat->deadline == 0) core::fail(GEMMDOCK_SYSTEM_ERROR, "the worker process {}, outside any call", *death);
    crashes.push_back({heartbeat->item, heartbeat->contender.data(), *death});
  }
}

}  // namespace gemmdock::bench
