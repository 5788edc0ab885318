#include "core/execute/tensor_maps.hpp"

#include <bit>

#include "core/cuda/driver.hpp"

namespace gemmdock::core {

void TensorMapCache::encode(const gemmdock_tensor_layout& layout, gemmdock_tensor_map& encoded) {
  const Key key{context_, layout};
  if (const gemmdock_tensor_map* known = maps_.find(key)) {
    encoded = *known;
    return;
  }
  constexpr std::array<uint32_t, 5> kEveryElement{1, 1, 1, 1, 1};
  const int type = layout.element == GEMMDOCK_ELEMENT_FP32 ? cuda::kTensorFloat32 : cuda::kTensorFloat16;
  const auto swizzle = static_cast<int>(std::bit_width(layout.swizzle_bytes / 32));  // 0, 1, 2, 3 for 0, 32, 64, 128.
  // Small boxes come several at a time, side by side, and would fetch each other's bytes.
  const bool is_small = layout.box[0] * (layout.rank > 1 ? layout.box[1] : 1) <= 1024;
  const int promotion = is_small ? cuda::kTensorPromote128Bytes : cuda::kTensorPromote256Bytes;
  alignas(128) gemmdock_tensor_map fresh{};  // CUDA 13's header asks for more than the 64 bytes of its manual.
  cuda::driver().encode_tensor_map(&fresh, type, layout.rank, layout.address, layout.extents, layout.stride_bytes,
                                   layout.box, kEveryElement.data(), cuda::kTensorNotInterleaved, swizzle, promotion,
                                   cuda::kTensorFillZero);
  maps_.trim();
  encoded = maps_.insert(key, gemmdock_tensor_map(fresh));
}

}  // namespace gemmdock::core
