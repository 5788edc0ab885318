#pragma once

#include "core/cuda/owned.hpp"

namespace gemmdock::cuda {

// Allocates and frees in stream order, so the host never waits. On the few GPUs without memory pools it falls back to
// the plain allocator, whose free does wait.
class MemoryPool {
 public:
  explicit MemoryPool(int gpu);

  // Throws GEMMDOCK_OUT_OF_MEMORY, naming the size.
  [[nodiscard]] void* allocate(size_t bytes, StreamHandle stream) const;
  void free(void* address, StreamHandle stream) const;

  // Pools outlive a device reset, and so may their memory: this frees an allocation if it is still this pool's.
  void free_after_reset(void* address) const noexcept;

 private:
  Owned<CUmemPoolHandle_st, &Driver::destroy_pool> pool_;
};

}  // namespace gemmdock::cuda
