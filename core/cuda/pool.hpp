#pragma once

#include "core/cuda/owned.hpp"

namespace gemmdock::cuda {

// Allocates and frees in stream order, so the host never waits. The pool keeps what is freed, but the driver takes that
// for any allocation that needs it, once the stream or one of its events has been synchronised.
//
// On the few GPUs without memory pools this falls back to the plain allocator, whose free does wait.
class MemoryPool {
 public:
  static constexpr uint64_t kGranuleBytes = uint64_t{32} << 20U;  // In which the driver grows a pool.

  explicit MemoryPool(int gpu);

  [[nodiscard]] bool is_stream_ordered() const { return pool_ != nullptr; }

  // Throws GEMMDOCK_OUT_OF_MEMORY, naming the size.
  [[nodiscard]] void* allocate(size_t bytes, StreamHandle stream) const;
  void free(void* address, StreamHandle stream) const;

  // In use or kept.
  [[nodiscard]] uint64_t reserved_bytes() const;
  // Each synchronisation returns the rest to the system.
  void keep_at_most(uint64_t bytes) const;
  // Returns to the system what the driver knows to be idle, down to `bytes`.
  void trim_to(uint64_t bytes) const;

  // Pools outlive a device reset, and so may their memory: this frees an allocation if it is still this pool's.
  void free_after_reset(void* address) const noexcept;

 private:
  Owned<CUmemPoolHandle_st, &Driver::destroy_pool> pool_;
};

}  // namespace gemmdock::cuda
