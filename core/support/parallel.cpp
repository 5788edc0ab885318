#include "core/support/parallel.hpp"

#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <csignal>
#include <exception>
#include <mutex>
#include <thread>
#include <utility>

#include "core/support/cores.hpp"

namespace gemmdock::core {
namespace {

// Each thread may hold one of OpenBLAS's buffers, of which it has a fixed number.
constexpr int kMostThreads = 32;

class Pool {
 public:
  Pool() {
    for (int i = std::min(usable_cores(), kMostThreads); i > 1; --i) start_thread([this] { serve(); });
  }

  void run(int64_t count, const std::function<void(int64_t)>& task) {
    const std::scoped_lock one_loop(caller_);
    std::unique_lock lock(mutex_);
    task_ = &task;
    count_ = count;
    next_ = 0;
    for (int64_t i = std::min<int64_t>(count, kMostThreads); i > 1; --i) work_.notify_one();
    take_tasks(lock);
    idle_.wait(lock, [this] { return busy_ == 0; });
    if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
  }

 private:
  [[noreturn]] void serve() {
    std::unique_lock lock(mutex_);
    for (;;) {
      work_.wait(lock, [this] { return next_ < count_; });
      take_tasks(lock);
    }
  }

  void take_tasks(std::unique_lock<std::mutex>& lock) {
    ++busy_;
    lock.unlock();
    std::exception_ptr failure;
    try {
      for (int64_t i = next_++; i < count_; i = next_++) (*task_)(i);
    } catch (...) {
      failure = std::current_exception();
      next_ = count_;
    }
    lock.lock();
    if (failure) failure_ = failure;
    if (--busy_ == 0) idle_.notify_one();
  }

  std::mutex caller_, mutex_;
  std::condition_variable work_, idle_;
  const std::function<void(int64_t)>* task_ = nullptr;
  int64_t count_ = 0;
  std::atomic<int64_t> next_ = 0;
  int busy_ = 0;
  std::exception_ptr failure_;
};

}  // namespace

bool start_thread(const std::function<void()>& work) noexcept {
  sigset_t all, previous;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &previous);
  bool has_started = true;
  try {
    std::thread(work).detach();
  } catch (const std::exception&) {
    has_started = false;
  }
  pthread_sigmask(SIG_SETMASK, &previous, nullptr);
  return has_started;
}

void parallel_for(int64_t count, const std::function<void(int64_t)>& task) {
  if (count == 1) task(0);
  if (count <= 1) return;
  static Pool* const pool = new Pool;  // Never destroyed: its threads sleep until the process ends.
  pool->run(count, task);
}

void parallel_ranges(int64_t count, int64_t grain, const std::function<void(int64_t, int64_t)>& task) {
  parallel_for((count + grain - 1) / grain, [&](int64_t i) { task(i * grain, std::min(count, (i + 1) * grain)); });
}

}  // namespace gemmdock::core
