// Stands in for the header of the same name. A box lands at once, so a copy that starts too soon spoils the result.
#pragma once

#include <gemmdock/plugin.h>

#include <cstdint>
#include <cstring>

#include "tests/support/emulator/kernels/ptx/hopper_barrier.cuh"

namespace gemmdock::kernels::ptx {

// run_plan() encodes a layout as itself.
struct TensorMap {
  gemmdock_tensor_layout layout;
  std::byte unused[sizeof(gemmdock_tensor_map) - sizeof(layout)];
};

inline void copy_box(uint32_t target, const TensorMap& map, int x, int y, int z, uint32_t barrier) {
  const gemmdock_tensor_layout& layout = map.layout;
  const uint32_t swizzle = layout.swizzle_bytes;
  if (layout.rank != 3 || layout.element != GEMMDOCK_ELEMENT_FP32 || target % 128 != 0) __builtin_trap();
  const uint32_t floats = layout.box[0] * layout.box[1] * layout.box[2];
  for (uint32_t i = 0; i < floats; ++i) {
    const uint64_t at[3] = {x + i % layout.box[0], y + i / layout.box[0] % layout.box[1],
                            z + i / layout.box[0] / layout.box[1]};
    float value = 0;
    if (at[0] < layout.extents[0] && at[1] < layout.extents[1] && at[2] < layout.extents[2]) {
      const uint64_t offset = at[0] * sizeof(float) + at[1] * layout.stride_bytes[0] + at[2] * layout.stride_bytes[1];
      std::memcpy(&value, static_cast<const std::byte*>(layout.address) + offset, sizeof(value));
    }
    const uint32_t address = target + i * sizeof(float);
    const uint32_t twist = swizzle == 0 ? 0 : address / 128 * 16 % swizzle;
    std::memcpy(shared_bytes_at(address ^ twist), &value, sizeof(value));
  }
  barrier_at(barrier).count(0, -static_cast<int32_t>(floats * sizeof(float)));
}

}  // namespace gemmdock::kernels::ptx
