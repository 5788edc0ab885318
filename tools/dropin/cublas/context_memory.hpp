// GPU memory that the drop-in keeps in one of the program's contexts, which may end at any time.
#pragma once

#include "core/cuda/driver.hpp"

namespace gemmdock::cublas {

class ContextMemory {
 public:
  // In the current context. It is never freed, since it is read at exit.
  ContextMemory(const cuda::Driver& driver, size_t bytes) : driver_(driver) {
    if (driver.current_context.attempt(&context_) != cuda::kSuccess ||
        driver.allocate.attempt(&address_, bytes) != cuda::kSuccess) {
      address_ = nullptr;
      return;
    }
    buffer_id_ = current_buffer_id();
  }

  // Null if it could not be had.
  [[nodiscard]] uint64_t* words() const { return static_cast<uint64_t*>(address_); }

  // Runs `action` in the memory's context, and returns its result; or false if that context has ended.
  template <class Action>
  bool in_context(const Action& action) const {
    if (address_ == nullptr || current_buffer_id() != buffer_id_ ||
        driver_.push_context.attempt(context_) != cuda::kSuccess) {
      return false;
    }
    const bool result = action();
    cuda::ContextHandle popped = nullptr;
    driver_.pop_context.attempt(&popped);
    return result;
  }

 private:
  // Unlike the handles of a context that has ended, an address is always safe to ask about.
  [[nodiscard]] unsigned long long current_buffer_id() const {
    unsigned long long id = 0;
    auto attribute = cuda::PointerAttribute::kBufferId;
    void* result = &id;
    driver_.pointer_attributes.attempt(1, &attribute, &result, address_);
    return id;
  }

  const cuda::Driver& driver_;
  cuda::ContextHandle context_ = nullptr;
  void* address_ = nullptr;
  unsigned long long buffer_id_ = 0;
};

}  // namespace gemmdock::cublas
