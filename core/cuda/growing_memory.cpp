#include "core/cuda/growing_memory.hpp"

#include "core/cuda/context.hpp"
#include "core/cuda/memory.hpp"

namespace gemmdock::cuda {

size_t GrowingMemory::granule_bytes(int gpu) {
  if (device_attribute(DeviceAttribute::kVirtualMemorySupported, gpu) == 0) return 0;
  const PhysicalProperties properties{.device = gpu};
  size_t bytes = 0;
  driver().granularity(&bytes, &properties, 0);
  return bytes;
}

GrowingMemory::GrowingMemory(int gpu, size_t capacity) : gpu_(gpu), capacity_(capacity) {
  check_allocation(driver().reserve_addresses.attempt(&address_, capacity, 0, nullptr, 0), capacity, "GPU addresses");
}

GrowingMemory::~GrowingMemory() {
  const Driver& api = *loaded_driver();
  if (bytes_ > 0) api.unmap.attempt(address_, bytes_);
  api.free_addresses.attempt(address_, capacity_);
}

void GrowingMemory::grow_to(size_t bytes) {
  const Driver& api = driver();
  void* const end = static_cast<char*>(address_) + bytes_;
  const size_t added = bytes - bytes_;
  const PhysicalProperties properties{.device = gpu_};
  const MemoryAccess access{.device = gpu_};
  unsigned long long physical = 0;
  check_allocation(api.create_physical.attempt(&physical, added, &properties, 0), added, "GPU workspace");
  Result result = api.map.attempt(end, added, 0, physical, 0);
  api.release_physical.attempt(physical);  // The mapping now holds it.
  if (result == kSuccess) {
    result = api.set_access.attempt(end, added, &access, 1);
    if (result != kSuccess) api.unmap.attempt(end, added);
  }
  check_allocation(result, added, "GPU workspace");
  bytes_ = bytes;
}

}  // namespace gemmdock::cuda
