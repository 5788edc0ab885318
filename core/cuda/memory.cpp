#include "core/cuda/memory.hpp"

#include <sys/uio.h>
#include <unistd.h>

#include <cerrno>

#include "core/support/error.hpp"
#include "core/support/text.hpp"

namespace gemmdock::cuda {
namespace {

// Where the driver cannot say. The child of a fork has the addresses of GPU memory, but nothing behind them.
Residence residence_without_driver(const void* pointer) {
  char byte = 0;
  const iovec here{&byte, 1};
  const iovec there{const_cast<void*>(pointer), 1};
  const bool is_missing = process_vm_readv(getpid(), &here, 1, &there, 1, 0) < 0 && errno == EFAULT;
  return {is_missing ? Residence::Kind::kOutOfReach : Residence::Kind::kPageable};
}

}  // namespace

void check_allocation(Result result, size_t bytes, const char* what) {
  if (result == kSuccess) return;
  core::fail(result == kOutOfMemory ? GEMMDOCK_OUT_OF_MEMORY : GEMMDOCK_DEVICE_ERROR, "cannot allocate {} of {}: {}",
             core::format_bytes(bytes), what, describe(result));
}

DeviceMemory::DeviceMemory(size_t bytes) : bytes_(bytes) {
  void* address = nullptr;
  if (bytes > 0) check_allocation(driver().allocate.attempt(&address, bytes), bytes, "GPU memory");
  memory_.reset(address);
}

DeviceMemory DeviceMemory::managed(size_t bytes) {
  constexpr unsigned kAttachGlobal = 1;
  void* address = nullptr;
  if (bytes > 0)
    check_allocation(driver().allocate_managed.attempt(&address, bytes, kAttachGlobal), bytes, "managed memory");
  DeviceMemory memory;
  memory.memory_.reset(address);
  memory.bytes_ = bytes;
  return memory;
}

PinnedMemory::PinnedMemory(size_t bytes) : bytes_(bytes) {
  constexpr unsigned kPortable = 1;
  void* address = nullptr;
  if (bytes > 0)
    check_allocation(driver().allocate_pinned.attempt(&address, bytes, kPortable), bytes, "pinned host memory");
  memory_.reset(address);
}

void copy_async(void* destination, const void* source, size_t bytes, StreamHandle stream) {
  if (bytes > 0) driver().copy_async(destination, source, bytes, stream);
}

void copy_2d_async(void* destination, size_t destination_pitch, const void* source, size_t source_pitch,
                   size_t width_bytes, size_t height, StreamHandle stream) {
  if (height <= 1 || (destination_pitch == width_bytes && source_pitch == width_bytes)) {
    return copy_async(destination, source, width_bytes * height, stream);
  }
  if (constexpr size_t kMaxPitch = INT32_MAX; destination_pitch > kMaxPitch || source_pitch > kMaxPitch) {
    for (size_t line = 0; line < height; ++line) {
      copy_async(static_cast<char*>(destination) + line * destination_pitch,
                 static_cast<const char*>(source) + line * source_pitch, width_bytes, stream);
    }
    return;
  }
  const Copy2d description{{.address = source, .pitch = source_pitch},
                           {.address = destination, .pitch = destination_pitch},
                           width_bytes,
                           height};
  driver().copy_2d_async(&description, stream);
}

void fill_async(void* destination, uint32_t word, size_t word_count, StreamHandle stream) {
  if (word_count > 0) driver().fill_async(destination, word, word_count, stream);
}

size_t free_memory_bytes() {
  size_t free = 0;
  size_t total = 0;
  driver().memory_info(&free, &total);
  return free;
}

Residence residence_of(const void* pointer) {
  const Driver* api = loaded_driver();
  if (api == nullptr) return {};
  if (in_forked_child()) return residence_without_driver(pointer);
  unsigned memory_type = 0;
  unsigned is_managed = 0;
  int gpu = 0;
  std::array attributes{PointerAttribute::kMemoryType, PointerAttribute::kIsManaged, PointerAttribute::kDeviceOrdinal};
  std::array<void*, 3> results{&memory_type, &is_managed, &gpu};
  const Result result = api->pointer_attributes.attempt(attributes.size(), attributes.data(), results.data(), pointer);
  // Any other failure must not pass for host memory, which the CPU would then read.
  if (result == kNotInitialized) return residence_without_driver(pointer);
  if (result == kNoDevice || result == kStubLibrary) return {};
  if (result != kSuccess) throw_driver_error("cuPointerGetAttributes", result);
  if (is_managed != 0) return {Residence::Kind::kManaged, gpu};
  if (memory_type == kMemoryTypeDevice) return {Residence::Kind::kDevice, gpu};
  return {memory_type == kMemoryTypeHost ? Residence::Kind::kPinned : Residence::Kind::kPageable, 0};
}

}  // namespace gemmdock::cuda
