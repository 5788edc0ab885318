#include "plugins/cpu_simd/thread_pool.hpp"

#include <pthread.h>

#include <array>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <csignal>
#include <memory>
#include <mutex>
#include <new>
#include <thread>

namespace gemmdock::cpu {
namespace {

struct Job {
  TaskFunction function;
  const void* context;
  int64_t count;
  std::atomic<int64_t> next{0};

  void work(int thread) {
    for (int64_t task = next++; task < count; task = next++) function(context, task, thread);
  }
};

class alignas(64) Worker {
 public:
  // Returns null if the system has no thread to give.
  static Worker* start(int number) {
    std::unique_ptr<Worker> worker(new (std::nothrow) Worker(number));
    if (!worker) return nullptr;
    // A thread inherits its signal mask, and the program's handlers must not run on ours.
    sigset_t all, previous;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    pthread_t thread{};
    const int error = pthread_create(&thread, nullptr, serve, worker.get());
    pthread_sigmask(SIG_SETMASK, &previous, nullptr);
    if (error != 0) return nullptr;
    pthread_detach(thread);
    return worker.release();
  }

  void offer(Job& job) {
    job_ = &job;
    announce(State::kOffered);
  }

  // Takes the offer back if the worker has not woken yet, so that a call never waits for a thread with no task.
  void finish() {
    State offered = State::kOffered;
    if (!state_.compare_exchange_strong(offered, State::kIdle)) await(State::kIdle);
  }

 private:
  enum class State { kIdle, kOffered, kWorking };

  explicit Worker(int number) : number_(number) {}

  static void* serve(void* worker) {
    Worker& self = *static_cast<Worker*>(worker);
    pthread_setname_np(pthread_self(), "gemmdock-cpu");
    for (;;) {
      self.await(State::kOffered);
      State offered = State::kOffered;
      if (!self.state_.compare_exchange_strong(offered, State::kWorking)) continue;
      self.job_->work(self.number_);
      self.announce(State::kIdle);
    }
  }

  void announce(State state) {
    state_ = state;
    const std::lock_guard lock(mutex_);
    changed_.notify_all();
  }

  // Calls tend to come in runs, and waking a thread takes as long as a small product. So poll before sleeping.
  void await(State state) {
    const auto patience = std::chrono::steady_clock::now() + std::chrono::microseconds(200);
    while (state_ != state) {
      if (std::chrono::steady_clock::now() < patience) {
        std::this_thread::yield();
      } else {
        std::unique_lock lock(mutex_);
        changed_.wait(lock, [&] { return state_ == state; });
        return;
      }
    }
  }

  std::atomic<State> state_{State::kIdle};
  Job* job_ = nullptr;
  const int number_;
  std::mutex mutex_;
  std::condition_variable changed_;
};

// Workers live as long as the process, since another thread may still multiply while static destructors run.
class Pool {
 public:
  bool try_run(Job& job, int threads) {
    if (busy_.exchange(true)) return false;
    grow(threads - 1);
    const int woken = threads - 1 < size_ ? threads - 1 : size_;
    for (int index = 0; index < woken; ++index) workers_[index]->offer(job);
    job.work(0);
    for (int index = 0; index < woken; ++index) workers_[index]->finish();
    busy_ = false;
    return true;
  }

  // The child of a fork has none of the parent's threads, and their locks may be held for ever.
  void forget_workers() {
    size_ = 0;
    busy_ = false;
  }

 private:
  void grow(int size);

  std::atomic<bool> busy_{false};
  bool watches_forks_ = false;
  int size_ = 0;
  std::array<Worker*, kMostThreads> workers_{};
};

constinit Pool pool;

void Pool::grow(int size) {
  if (!watches_forks_) watches_forks_ = pthread_atfork(nullptr, nullptr, [] { pool.forget_workers(); }) == 0;
  while (watches_forks_ && size_ < size) {
    workers_[size_] = Worker::start(size_ + 1);
    if (workers_[size_] == nullptr) return;
    ++size_;
  }
}

}  // namespace

void run_tasks(int64_t count, int threads, TaskFunction function, const void* context) {
  Job job{function, context, count};
  if (threads > 1 && pool.try_run(job, threads)) return;
  for (int64_t task = 0; task < count; ++task) function(context, task, 0);
}

}  // namespace gemmdock::cpu
