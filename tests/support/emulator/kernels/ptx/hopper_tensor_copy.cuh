// Stands in for the header of the same name. A box lands at once, and leaves only when it is waited for. So a copy
// that starts too soon, or a missing wait, spoils the result.
#pragma once

#include <gemmdock/plugin.h>

#include <cstdint>
#include <cstring>
#include <functional>
#include <map>
#include <utility>
#include <vector>

#include "tests/support/emulator/kernels/ptx/hopper_barrier.cuh"

namespace gemmdock::kernels::ptx {

// run_plan() encodes a layout as itself.
struct TensorMap {
  gemmdock_tensor_layout layout;
  std::byte unused[sizeof(gemmdock_tensor_map) - sizeof(layout)];
};

inline bool is_elected() { return shim::thread_index.x % 32 == 0; }

inline void prefetch_map(const TensorMap& /*map*/) {}

// Calls visit(shared, global) for each float, with null for `global` outside the tensor. Returns the box's bytes.
template <class Visit>
int32_t for_each_in_box(uint32_t first, const gemmdock_tensor_layout& layout, int x, int y, int z, Visit visit) {
  const uint32_t swizzle = layout.swizzle_bytes;
  if (layout.rank != 3 || layout.element != GEMMDOCK_ELEMENT_FP32 || first % 128 != 0) __builtin_trap();
  const uint32_t floats = layout.box[0] * layout.box[1] * layout.box[2];
  for (uint32_t i = 0; i < floats; ++i) {
    const uint64_t at[3] = {x + i % layout.box[0], y + i / layout.box[0] % layout.box[1],
                            z + i / layout.box[0] / layout.box[1]};
    const bool is_inside = at[0] < layout.extents[0] && at[1] < layout.extents[1] && at[2] < layout.extents[2];
    const uint64_t offset = at[0] + (at[1] * layout.stride_bytes[0] + at[2] * layout.stride_bytes[1]) / sizeof(float);
    const uint32_t address = first + i * sizeof(float);
    const uint32_t twist = swizzle == 0 ? 0 : address / 128 * 16 % swizzle;
    visit(*reinterpret_cast<float*>(shared_bytes_at(address ^ twist)),
          is_inside ? static_cast<float*>(const_cast<void*>(layout.address)) + offset : nullptr);
  }
  return static_cast<int32_t>(floats * sizeof(float));
}

inline void copy_box(uint32_t target, const TensorMap& map, int x, int y, int z, uint32_t barrier) {
  const auto load = [](float& shared, const float* global) { shared = global == nullptr ? 0 : *global; };
  barrier_at(barrier).count(0, -for_each_in_box(target, map.layout, x, y, z, load));
}

inline std::vector<std::function<void()>>& own_stores() {
  static std::map<std::pair<uint32_t, uint32_t>, std::vector<std::function<void()>>> of_thread;
  return of_thread[{shim::cluster_rank(), shim::thread_index.x}];
}

inline void store_box(const TensorMap& map, int x, int y, int z, uint32_t source, uint64_t /*policy*/) {
  own_stores().emplace_back([=] {
    for_each_in_box(source, map.layout, x, y, z, [](float shared, float* global) {
      if (global != nullptr) *global = shared;
    });
  });
}

inline void wait_until_boxes_are_read() {
  for (const auto& store : std::exchange(own_stores(), {})) store();
}

}  // namespace gemmdock::kernels::ptx
