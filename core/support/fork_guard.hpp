// Keeps fork() away from code that holds locks, loads libraries or fills statics, whose state a child would inherit
// half-made. Each library that links this has its own.
#pragma once

namespace gemmdock::core {

// While one lives, a fork in another thread waits. Guards nest, and threads share no lock. Every wait has a limit,
// since the other side may need a lock that another library's fork handler holds.
class ForkGuard {
 public:
  ForkGuard() noexcept;
  ~ForkGuard();
  ForkGuard(const ForkGuard&) = delete;
  ForkGuard& operator=(const ForkGuard&) = delete;

  // Lifts this thread's guards during long work that shares nothing with a child.
  class Pause {
   public:
    Pause() noexcept;
    ~Pause();
    Pause(const Pause&) = delete;
    Pause& operator=(const Pause&) = delete;

   private:
    int depth_;
  };
};

}  // namespace gemmdock::core
