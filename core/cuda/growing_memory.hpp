#pragma once

#include <cstddef>

#include "core/cuda/driver.hpp"

namespace gemmdock::cuda {

// GPU memory that grows without moving. It belongs to no context or stream, so any thread can free it, with no wait.
class GrowingMemory {
 public:
  // In which it grows on this GPU; 0 if the GPU has no virtual memory management.
  static size_t granule_bytes(int gpu);

  // Takes only addresses. Every size is a multiple of the granule.
  GrowingMemory(int gpu, size_t capacity);
  ~GrowingMemory();
  GrowingMemory(const GrowingMemory&) = delete;
  GrowingMemory& operator=(const GrowingMemory&) = delete;

  // Throws GEMMDOCK_OUT_OF_MEMORY, naming the size.
  void grow_to(size_t bytes);

  [[nodiscard]] void* address() const { return address_; }
  [[nodiscard]] size_t bytes() const { return bytes_; }
  [[nodiscard]] size_t capacity() const { return capacity_; }

 private:
  int gpu_;
  void* address_ = nullptr;
  size_t bytes_ = 0, capacity_;
};

}  // namespace gemmdock::cuda
