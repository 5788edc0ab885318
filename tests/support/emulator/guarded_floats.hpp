// Memory that ends at an unmapped page, so that an access past its end stops the program.
#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <cstddef>
#include <memory>
#include <new>

namespace gemmdock::shim {

// Pages cost nothing until they are touched, so a sparse matrix may span many gigabytes.
class GuardedFloats {
 public:
  explicit GuardedFloats(size_t count) : count_(count) {
    const auto page = static_cast<size_t>(sysconf(_SC_PAGESIZE));
    const size_t bytes = (count * sizeof(float) + page - 1) / page * page;
    void* mapping = mmap(nullptr, bytes + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (mapping == MAP_FAILED) throw std::bad_alloc();
    mapping_.reset(mapping, [length = bytes + 2 * page](void* address) { munmap(address, length); });
    std::byte* usable = static_cast<std::byte*>(mapping) + page;
    if (mprotect(usable, bytes, PROT_READ | PROT_WRITE) != 0) throw std::bad_alloc();
    data_ = reinterpret_cast<float*>(usable + bytes) - count;
  }

  [[nodiscard]] float* begin() const { return data_; }
  [[nodiscard]] float* end() const { return data_ + count_; }

 private:
  std::shared_ptr<void> mapping_;
  float* data_;
  size_t count_;
};

}  // namespace gemmdock::shim
