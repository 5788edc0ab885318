// The fake driver's memory. Its functions are declared by cuda.h, so they check the host's own declarations.
#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "tests/fake_cuda/state.hpp"

using gemmdock::fake::Block;
using gemmdock::fake::current_context;
using gemmdock::fake::serve;
using gemmdock::fake::State;

namespace {

template <class Address>
CUresult allocate(State& fake, Address* address, Block block) {
  if (const CUresult result = fake.use(nullptr)) return result;
  const bool on_device = block.type == CU_MEMORYTYPE_DEVICE;
  void* memory = nullptr;
  if ((on_device && fake.device_bytes + block.bytes > fake.byte_limit) ||
      posix_memalign(&memory, 256, block.bytes) != 0) {
    return CUDA_ERROR_OUT_OF_MEMORY;
  }
  std::memset(memory, 0xFF, block.bytes);  // NaNs
  if (on_device) fake.peak_bytes = std::max(fake.peak_bytes, fake.device_bytes += block.bytes);
  block.gpu = current_context()->gpu;
  fake.blocks[reinterpret_cast<uintptr_t>(memory)] = block;
  *address = reinterpret_cast<Address>(memory);
  return CUDA_SUCCESS;
}

CUresult release(State& fake, uintptr_t address) {
  const auto found = fake.blocks.find(address);
  if (found == fake.blocks.end()) return fake.check(false);
  if (found->second.type == CU_MEMORYTYPE_DEVICE) fake.device_bytes -= found->second.bytes;
  fake.blocks.erase(found);
  std::free(reinterpret_cast<void*>(address));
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
    const CUresult result =
        fake.check(fake.pools.contains(reinterpret_cast<uintptr_t>(pool)) && !fake.captures.contains(hStream));
    return result != CUDA_SUCCESS ? result : allocate(fake, dptr, {bytesize, CU_MEMORYTYPE_DEVICE, false, 0, pool});
  });
}

CUresult cuMemFree(CUdeviceptr dptr) { return release_when_idle(__func__, dptr); }
CUresult cuMemFreeHost(void* p) { return release_when_idle(__func__, reinterpret_cast<uintptr_t>(p)); }

CUresult cuMemFreeAsync(CUdeviceptr dptr, CUstream hStream) {
  return serve(__func__, [&](State& fake) {
    if (const CUresult result = fake.use(hStream)) return result;
    fake.queues.finish(hStream);
    return release(fake, dptr);
  });
}

CUresult cuMemPoolCreate(CUmemoryPool* pool, const CUmemPoolProps* poolProps) {
  return serve(__func__, [&](State& fake) {
    fake.pools.insert(++fake.next_id);
    *pool = reinterpret_cast<CUmemoryPool>(fake.next_id);
    return fake.check(poolProps->allocType == CU_MEM_ALLOCATION_TYPE_PINNED &&
                      poolProps->location.type == CU_MEM_LOCATION_TYPE_DEVICE &&
                      poolProps->location.id == current_context()->gpu);
  });
}

CUresult cuMemPoolDestroy(CUmemoryPool pool) {
  return serve<false>(
      __func__, [&](State& fake) { return fake.check(fake.pools.erase(reinterpret_cast<uintptr_t>(pool)) == 1); });
}

CUresult cuMemGetInfo(size_t* free, size_t* total) {
  return serve(__func__, [&](State& fake) {
    *total = size_t{80} << 30U;
    *free = std::max(std::min<size_t>(*total, fake.byte_limit), fake.device_bytes) - fake.device_bytes;
    return fake.use(nullptr);
  });
}

CUresult cuMemHostGetDevicePointer(CUdeviceptr* pdptr, void* p, unsigned /*flags*/) {
  return serve(__func__, [&](State&) { *pdptr = reinterpret_cast<CUdeviceptr>(p); });
}

CUresult cuPointerGetAttributes(unsigned numAttributes, CUpointer_attribute* attributes, void** data, CUdeviceptr ptr) {
  return serve(__func__, [&](State& fake) {
    if (!fake.initialized) return CUDA_ERROR_NOT_INITIALIZED;
    const Block block = fake.block_at(ptr);
    for (unsigned i = 0; i < numAttributes; ++i) {
      if (attributes[i] == CU_POINTER_ATTRIBUTE_MEMORY_TYPE) *static_cast<unsigned*>(data[i]) = block.type;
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
