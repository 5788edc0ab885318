// The fake driver's memory. Its functions are declared by cuda.h, so they check the host's own declarations.
#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "tests/support/fake_cuda/state.hpp"

using gemmdock::fake::Block;
using gemmdock::fake::current_context;
using gemmdock::fake::serve;
using gemmdock::fake::State;

namespace {

constexpr size_t kMappingGranule = size_t{1} << 20U;

bool take_device_bytes(State& fake, uint64_t bytes) {
  for (auto& [handle, pool] : fake.pools) {
    if (fake.device_bytes + bytes > fake.byte_limit) fake.trim(pool, 0);
  }
  if (fake.device_bytes + bytes > fake.byte_limit) return false;
  fake.peak_bytes = std::max(fake.peak_bytes, fake.device_bytes += bytes);
  return true;
}

bool take_pool_bytes(State& fake, gemmdock::fake::Pool& pool, uint64_t bytes) {
  const uint64_t reused = std::min(bytes, pool.reserved - pool.used);
  pool.used += reused;
  if (bytes > reused && !take_device_bytes(fake, bytes - reused)) return pool.used -= reused, false;
  pool.used += bytes - reused;
  pool.reserved += bytes - reused;
  return true;
}

template <class Address>
CUresult allocate(State& fake, Address* address, Block block, CUstream stream = nullptr) {
  if (const CUresult result = fake.use(nullptr)) return result;
  const bool fits = block.type != CU_MEMORYTYPE_DEVICE ||
                    (block.pool != nullptr ? take_pool_bytes(fake, fake.pools[block.pool], block.bytes)
                                           : take_device_bytes(fake, block.bytes));
  if (!fits) return CUDA_ERROR_OUT_OF_MEMORY;
  if (block.pool != nullptr) {
    const auto& spare = fake.pools[block.pool].spare;
    if (spare.bytes == block.bytes && spare.stream == stream)
      block.memory = std::exchange(fake.pools[block.pool].spare, {}).memory;
  }
  void* memory = block.memory.get();
  if (memory == nullptr) {
    if (posix_memalign(&memory, 256, block.bytes) != 0) return CUDA_ERROR_OUT_OF_MEMORY;
    std::memset(memory, 0xFF, std::min<size_t>(block.bytes, 64U << 20U));  // NaNs
    block.memory.reset(memory, std::free);
  }
  block.gpu = current_context()->gpu;
  block.id = ++fake.next_id;
  fake.blocks[reinterpret_cast<uintptr_t>(memory)] = block;
  *address = reinterpret_cast<Address>(memory);
  return CUDA_SUCCESS;
}

// With a stream, the work that is queued there can still use the block.
CUresult release(State& fake, uintptr_t address, const CUstream* stream = nullptr) {
  const auto found = fake.blocks.extract(address);
  if (found.empty()) return fake.check(false);
  const Block& block = found.mapped();
  if (block.pool == nullptr) {
    if (block.type == CU_MEMORYTYPE_DEVICE) fake.device_bytes -= block.bytes;
    return CUDA_SUCCESS;
  }
  gemmdock::fake::Pool& pool = fake.pools[block.pool];
  pool.used -= block.bytes;
  if (stream == nullptr) return CUDA_SUCCESS;
  fake.queues.push(*stream, [memory = block.memory] {});
  pool.spare = {block.memory, block.bytes, *stream};
  return CUDA_SUCCESS;
}

// As the real driver does, it waits for the work that may still use the memory.
CUresult release_when_idle(const char* function, uintptr_t address) {
  return serve<false>(function, [&](State& fake) {
    fake.queues.finish_all();
    return release(fake, address);
  });
}

}  // namespace

CUresult cuMemAlloc(CUdeviceptr* dptr, size_t bytesize) {
  return serve(__func__, [&](State& fake) {
    return allocate(fake, dptr, {bytesize, CU_MEMORYTYPE_DEVICE, false, 0, nullptr});
  });
}

CUresult cuMemAllocManaged(CUdeviceptr* dptr, size_t bytesize, unsigned /*flags*/) {
  return serve(__func__, [&](State& fake) {
    return allocate(fake, dptr, {bytesize, CU_MEMORYTYPE_DEVICE, true, 0, nullptr});
  });
}

CUresult cuMemHostAlloc(void** pp, size_t bytesize, unsigned /*flags*/) {
  return serve(__func__, [&](State& fake) {
    return allocate(fake, pp, {bytesize, CU_MEMORYTYPE_HOST, false, 0, nullptr});
  });
}

CUresult cuMemAllocFromPoolAsync(CUdeviceptr* dptr, size_t bytesize, CUmemoryPool pool, CUstream hStream) {
  return serve(__func__, [&](State& fake) {
    // In a capture, the real driver would add an allocation node.
    const CUresult result = fake.check(fake.pools.contains(pool) && !fake.captures.contains(hStream));
    return result != CUDA_SUCCESS ? result
                                  : allocate(fake, dptr, {bytesize, CU_MEMORYTYPE_DEVICE, false, 0, pool}, hStream);
  });
}

CUresult cuMemFree(CUdeviceptr dptr) { return release_when_idle(__func__, dptr); }
CUresult cuMemFreeHost(void* p) { return release_when_idle(__func__, reinterpret_cast<uintptr_t>(p)); }

CUresult cuMemFreeAsync(CUdeviceptr dptr, CUstream hStream) {
  return serve(__func__, [&](State& fake) {
    if (const CUresult result = fake.use(hStream)) return result;
    fake.pools[fake.block_at(dptr).pool].is_synchronized = false;
    return release(fake, dptr, &hStream);
  });
}

CUresult cuMemPoolCreate(CUmemoryPool* pool, const CUmemPoolProps* poolProps) {
  return serve(__func__, [&](State& fake) {
    *pool = reinterpret_cast<CUmemoryPool>(++fake.next_id);
    fake.pools[*pool] = {};
    return fake.check(poolProps->allocType == CU_MEM_ALLOCATION_TYPE_PINNED &&
                      poolProps->location.type == CU_MEM_LOCATION_TYPE_DEVICE &&
                      poolProps->location.id == current_context()->gpu);
  });
}

CUresult cuMemPoolDestroy(CUmemoryPool pool) {
  return serve<false>(__func__, [&](State& fake) {
    if (fake.pools.contains(pool)) fake.device_bytes -= fake.pools[pool].reserved;
    return fake.check(fake.pools.erase(pool) == 1);
  });
}

CUresult cuMemPoolGetAttribute(CUmemoryPool pool, CUmemPool_attribute attr, void* value) {
  return serve(__func__, [&](State& fake) {
    *static_cast<uint64_t*>(value) = fake.pools.at(pool).reserved;
    return fake.check(attr == CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT);
  });
}

CUresult cuMemPoolSetAttribute(CUmemoryPool pool, CUmemPool_attribute attr, void* value) {
  return serve(__func__, [&](State& fake) {
    if (attr != CU_MEMPOOL_ATTR_RELEASE_THRESHOLD)
      return fake.check(attr == CU_MEMPOOL_ATTR_REUSE_ALLOW_INTERNAL_DEPENDENCIES);
    fake.pools.at(pool).threshold = *static_cast<uint64_t*>(value);
    return CUDA_SUCCESS;
  });
}

CUresult cuMemPoolTrimTo(CUmemoryPool pool, size_t minBytesToKeep) {
  return serve(__func__, [&](State& fake) { fake.trim(fake.pools.at(pool), minBytesToKeep); });
}

CUresult cuMemGetAllocationGranularity(size_t* granularity, const CUmemAllocationProp* /*prop*/,
                                       CUmemAllocationGranularity_flags /*option*/) {
  return serve(__func__, [&](State&) { *granularity = kMappingGranule; });
}

CUresult cuMemAddressReserve(CUdeviceptr* ptr, size_t size, size_t /*alignment*/, CUdeviceptr /*addr*/,
                             unsigned long long /*flags*/) {
  return serve(__func__, [&](State& fake) {
    *ptr = reinterpret_cast<CUdeviceptr>(
        mmap(nullptr, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
    fake.address_ranges[*ptr] = size;
    return fake.check(size % kMappingGranule == 0);
  });
}

CUresult cuMemAddressFree(CUdeviceptr ptr, size_t size) {
  return serve<false>(__func__, [&](State& fake) {
    munmap(reinterpret_cast<void*>(ptr), size);
    return fake.check(fake.address_ranges.extract(ptr).mapped() == size);
  });
}

// A handle is the size. The memory counts from its mapping on.
CUresult cuMemCreate(CUmemGenericAllocationHandle* handle, size_t size, const CUmemAllocationProp* prop,
                     unsigned long long /*flags*/) {
  return serve(__func__, [&](State& fake) {
    if (!take_device_bytes(fake, size)) return CUDA_ERROR_OUT_OF_MEMORY;
    fake.device_bytes -= * handle = size;
    return fake.check(size % kMappingGranule == 0 && prop->type == CU_MEM_ALLOCATION_TYPE_PINNED &&
                      prop->location.type == CU_MEM_LOCATION_TYPE_DEVICE &&
                      prop->location.id == current_context()->gpu);
  });
}

CUresult cuMemRelease(CUmemGenericAllocationHandle /*handle*/) { return CUDA_SUCCESS; }

CUresult cuMemMap(CUdeviceptr ptr, size_t size, size_t /*offset*/, CUmemGenericAllocationHandle handle,
                  unsigned long long /*flags*/) {
  return serve(__func__, [&](State& fake) {
    fake.device_bytes += size;
    const Block block{size, CU_MEMORYTYPE_DEVICE, false, current_context()->gpu, nullptr, ++fake.next_id, true};
    return fake.check(handle == size && fake.blocks.emplace(ptr, block).second);
  });
}

CUresult cuMemSetAccess(CUdeviceptr ptr, size_t size, const CUmemAccessDesc* desc, size_t /*count*/) {
  return serve(__func__, [&](State& fake) {
    mprotect(reinterpret_cast<void*>(ptr), size, PROT_READ | PROT_WRITE);
    return fake.check(desc->flags == CU_MEM_ACCESS_FLAGS_PROT_READWRITE && desc->location.id == current_context()->gpu);
  });
}

CUresult cuMemUnmap(CUdeviceptr ptr, size_t size) {
  return serve<false>(__func__, [&](State& fake) {
    fake.device_bytes -= size;
    fake.blocks.erase(fake.blocks.lower_bound(ptr), fake.blocks.lower_bound(ptr + size));
  });
}

CUresult cuMemGetInfo(size_t* free, size_t* total) {
  return serve(__func__, [&](State& fake) {
    *total = size_t{80} << 30U;
    *free = std::max(std::min<size_t>(*total, fake.byte_limit), fake.device_bytes) - fake.device_bytes;
    return fake.use(nullptr);
  });
}

CUresult cuPointerGetAttributes(unsigned numAttributes, CUpointer_attribute* attributes, void** data, CUdeviceptr ptr) {
  return serve(__func__, [&](State& fake) {
    if (!fake.initialized) return CUDA_ERROR_NOT_INITIALIZED;
    const Block block = fake.block_at(ptr);
    for (unsigned i = 0; i < numAttributes; ++i) {
      if (attributes[i] == CU_POINTER_ATTRIBUTE_MEMORY_TYPE) *static_cast<unsigned*>(data[i]) = block.type;
      if (attributes[i] == CU_POINTER_ATTRIBUTE_BUFFER_ID) *static_cast<uint64_t*>(data[i]) = block.id;
      if (attributes[i] == CU_POINTER_ATTRIBUTE_IS_MANAGED) *static_cast<bool*>(data[i]) = block.managed;
      if (attributes[i] == CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL) *static_cast<int*>(data[i]) = block.gpu;
      if (attributes[i] == CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE) *static_cast<CUmemoryPool*>(data[i]) = block.pool;
    }
    return CUDA_SUCCESS;
  });
}

CUresult cuMemcpyAsync(CUdeviceptr dst, CUdeviceptr src, size_t ByteCount, CUstream hStream) {
  return serve(__func__, [&](State& fake) {
    const auto copy = [=] { std::memcpy(reinterpret_cast<void*>(dst), reinterpret_cast<const void*>(src), ByteCount); };
    return fake.push(hStream, copy);
  });
}

CUresult cuMemcpy2DAsync(const CUDA_MEMCPY2D* pCopy, CUstream hStream) {
  return serve(__func__, [&](State& fake) {
    const CUDA_MEMCPY2D& copy = *pCopy;
    if (copy.srcMemoryType != CU_MEMORYTYPE_UNIFIED || copy.dstMemoryType != CU_MEMORYTYPE_UNIFIED ||
        std::min(copy.srcPitch, copy.dstPitch) < copy.WidthInBytes) {
      return fake.check(false);
    }
    return fake.push(hStream, [copy] {
      for (size_t line = 0; line < copy.Height; ++line) {
        std::memcpy(reinterpret_cast<void*>(copy.dstDevice + line * copy.dstPitch),
                    reinterpret_cast<const void*>(copy.srcDevice + line * copy.srcPitch), copy.WidthInBytes);
      }
    });
  });
}

CUresult cuMemsetD32Async(CUdeviceptr dstDevice, unsigned ui, size_t N, CUstream hStream) {
  return serve(__func__, [&](State& fake) {
    return fake.push(hStream, [=] { std::fill_n(reinterpret_cast<unsigned*>(dstDevice), N, ui); });
  });
}
