#include "core/cuda/pool.hpp"

#include "core/cuda/context.hpp"
#include "core/cuda/memory.hpp"

namespace gemmdock::cuda {

MemoryPool::MemoryPool(int gpu) {
  if (device_attribute(DeviceAttribute::kMemoryPoolsSupported, gpu) == 0) return;
  const PoolProperties properties{.device = gpu};
  CUmemPoolHandle_st* pool = nullptr;
  driver().create_pool(&pool, &properties);
  pool_.reset(pool);
  int allowed = 0;  // A wait for another stream can hang a program whose streams wait for each other.
  driver().set_pool_attribute(pool, PoolAttribute::kReuseByHiddenWaits, &allowed);
}

void* MemoryPool::allocate(size_t bytes, StreamHandle stream) const {
  const Driver& api = driver();
  void* address = nullptr;
  check_allocation(
      pool_ ? api.allocate_async.attempt(&address, bytes, pool_.get(), stream) : api.allocate.attempt(&address, bytes),
      bytes, "GPU workspace");
  return address;
}

void MemoryPool::free(void* address, StreamHandle stream) const {
  if (pool_) return driver().free_async(address, stream);
  driver().synchronize_stream(stream);
  driver().free(address);
}

uint64_t MemoryPool::reserved_bytes() const {
  uint64_t bytes = 0;
  if (pool_) driver().pool_attribute(pool_.get(), PoolAttribute::kReservedBytes, &bytes);
  return bytes;
}

void MemoryPool::keep_at_most(uint64_t bytes) const {
  if (pool_) driver().set_pool_attribute(pool_.get(), PoolAttribute::kReleaseThreshold, &bytes);
}

void MemoryPool::trim_to(uint64_t bytes) const {
  if (pool_) driver().trim_pool(pool_.get(), bytes);
}

void MemoryPool::free_after_reset(void* address) const noexcept {
  const Driver& api = *loaded_driver();
  CUmemPoolHandle_st* owner = nullptr;
  auto attribute = PointerAttribute::kPool;
  void* result = &owner;
  if (pool_ && api.pointer_attributes.attempt(1, &attribute, &result, address) == kSuccess && owner == pool_.get()) {
    api.free.attempt(address);
  }
}

}  // namespace gemmdock::cuda
