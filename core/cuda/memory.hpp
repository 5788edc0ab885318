#pragma once

#include <cstddef>

#include "core/cuda/owned.hpp"

namespace gemmdock::cuda {

// The allocating constructors throw GEMMDOCK_OUT_OF_MEMORY, naming the size. Zero bytes give a null pointer.
class DeviceMemory {
 public:
  DeviceMemory() = default;
  explicit DeviceMemory(size_t bytes);
  static DeviceMemory managed(size_t bytes);

  template <class Element = float>
  [[nodiscard]] Element* data() const {
    return static_cast<Element*>(memory_.get());
  }
  [[nodiscard]] size_t bytes() const { return memory_ ? bytes_ : 0; }

 private:
  Owned<void, &Driver::free> memory_;
  size_t bytes_ = 0;
};

class PinnedMemory {
 public:
  PinnedMemory() = default;
  explicit PinnedMemory(size_t bytes);

  template <class Element = float>
  [[nodiscard]] Element* data() const {
    return static_cast<Element*>(memory_.get());
  }
  [[nodiscard]] size_t bytes() const { return memory_ ? bytes_ : 0; }

 private:
  Owned<void, &Driver::free_pinned> memory_;
  size_t bytes_ = 0;
};

// In any direction, in stream order.
void copy_async(void* destination, const void* source, size_t bytes, StreamHandle stream);
void copy_2d_async(void* destination, size_t destination_pitch, const void* source, size_t source_pitch,
                   size_t width_bytes, size_t height, StreamHandle stream);
void fill_async(void* destination, uint32_t word, size_t word_count, StreamHandle stream);

size_t free_memory_bytes();

// Throws as the allocating constructors do, unless `result` is success. `what` reads like "GPU memory".
void check_allocation(Result result, size_t bytes, const char* what);

struct Residence {
  enum class Kind { kPageable, kPinned, kDevice, kManaged, kOutOfReach };
  Kind kind = Kind::kPageable;
  int gpu = 0;

  [[nodiscard]] bool on_gpu() const { return kind == Kind::kDevice || kind == Kind::kManaged; }
};

// Where a pointer leads. Needs no context, and does not start the driver.
Residence residence_of(const void* pointer);

}  // namespace gemmdock::cuda
