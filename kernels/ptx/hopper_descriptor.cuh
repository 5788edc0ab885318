// How wgmma is told where an operand lies.
#pragma once

#include <cstdint>

namespace gemmdock::kernels::ptx {

// An operand in shared memory: lines of 128 bytes along k, swizzled, in groups of eight that lie GroupBytes apart.
template <int GroupBytes>
class SharedOperand {
 public:
  __device__ __forceinline__ explicit SharedOperand(uint32_t address) : start_((address & 0x3FFFF) >> 4) {}

  // The descriptor of the part that starts `bytes` further on.
  [[nodiscard]] __device__ __forceinline__ uint64_t at(uint32_t bytes) const {
    constexpr uint64_t kSwizzle128 = uint64_t{1} << 62;
    return kSwizzle128 | uint64_t{GroupBytes >> 4} << 32 | (start_ + (bytes >> 4));
  }

 private:
  uint32_t start_;
};

}  // namespace gemmdock::kernels::ptx
