// Gives this thread IEEE arithmetic while it lives: round to nearest, subnormals kept, no traps.
//
// A library built with -ffast-math turns on flush-to-zero for its whole program. That would break the strict class,
// and make the bits depend on which thread ran a task.
#pragma once

#ifdef __x86_64__
#include <xmmintrin.h>
#else
#include <cfenv>
#endif

namespace gemmdock::cpu {

class IeeeMode {
 public:
  IeeeMode(const IeeeMode&) = delete;
  IeeeMode& operator=(const IeeeMode&) = delete;

#ifdef __x86_64__
  // Writing the register is slow, and seldom needed.
  IeeeMode() {
    if (is_unusual()) _mm_setcsr(kDefault);
  }
  ~IeeeMode() {
    if (is_unusual()) _mm_setcsr(saved_);
  }

 private:
  static constexpr unsigned kDefault = 0x1F80;
  static constexpr unsigned kExceptionFlags = 0x3F;
  bool is_unusual() const { return (saved_ & ~kExceptionFlags) != kDefault; }
  unsigned saved_ = _mm_getcsr();
#else
  IeeeMode() {
    std::fegetenv(&saved_);
    std::fesetenv(FE_DFL_ENV);
  }
  ~IeeeMode() { std::fesetenv(&saved_); }

 private:
  std::fenv_t saved_{};
#endif
};

}  // namespace gemmdock::cpu
