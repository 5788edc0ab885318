#include "core/execute/limits.hpp"

#include <array>
#include <span>

#include "core/support/error.hpp"

namespace gemmdock::core {
namespace {

constexpr uint32_t kHopper = 90;

void check_range(const char* owner, const char* what, uint64_t value, uint64_t least, uint64_t most) {
  if (value < least || value > most) {
    fail(GEMMDOCK_PLUGIN_ERROR, "{}: {} is {}, but must be from {} to {}", owner, what, value, least, most);
  }
}

void check_multiple(const char* owner, const char* what, uint64_t value, uint64_t factor) {
  if (value % factor != 0)
    fail(GEMMDOCK_PLUGIN_ERROR, "{}: {} is {}, but must be a multiple of {}", owner, what, value, factor);
}

void require_hopper(const char* owner, const char* feature, const gemmdock_device& device) {
  if (device.compute_capability < kHopper) {
    fail(GEMMDOCK_PLUGIN_ERROR, "{}: {} needs sm_90 or later, not sm_{}", owner, feature, device.compute_capability);
  }
}

void check_cluster(const gemmdock_launch& launch, const gemmdock_device& device) {
  if ((launch.cluster[0] | launch.cluster[1] | launch.cluster[2]) == 0) return;
  require_hopper(launch.kernel, "a cluster", device);
  const uint64_t most = device.compute_capability < 110 ? 16 : 8;
  uint64_t blocks = 1;
  for (size_t axis = 0; axis < 3; ++axis) {
    check_range(launch.kernel, "a side of the cluster", launch.cluster[axis], 1, most);
    check_multiple(launch.kernel, "a side of the grid of clusters", launch.grid[axis], launch.cluster[axis]);
    blocks *= launch.cluster[axis];
  }
  check_range(launch.kernel, "blocks per cluster", blocks, 1, most);
}

void check_arguments(const gemmdock_launch& launch) {
  constexpr uint64_t kMaxParameterBytes = 32764;
  check_range(launch.kernel, "the argument count", launch.argument_count, 0,
              launch.arguments != nullptr ? kMaxParameterBytes : 0);
  uint64_t total = 0;
  for (const auto& [data, bytes] : std::span(launch.arguments, launch.argument_count)) {
    if (data == nullptr) fail(GEMMDOCK_PLUGIN_ERROR, "{}: an argument's data is null", launch.kernel);
    check_range(launch.kernel, "an argument's size", bytes, 1, kMaxParameterBytes);
    total += bytes;
  }
  check_range(launch.kernel, "the size of all arguments", total, 0, kMaxParameterBytes);
}

}  // namespace

void check_launch(const gemmdock_launch& launch, const gemmdock_device& device) {
  const char* kernel = launch.kernel;
  if (kernel == nullptr) fail(GEMMDOCK_PLUGIN_ERROR, "a launch names no kernel");
  check_range(kernel, "grid.x", launch.grid[0], 1, INT32_MAX);
  check_range(kernel, "grid.y", launch.grid[1], 1, UINT16_MAX);
  check_range(kernel, "grid.z", launch.grid[2], 1, UINT16_MAX);
  check_range(kernel, "block.x", launch.block[0], 1, 1024);
  check_range(kernel, "block.y", launch.block[1], 1, 1024);
  check_range(kernel, "block.z", launch.block[2], 1, 64);
  check_range(kernel, "threads per block", launch.block[0] * launch.block[1] * launch.block[2], 1, 1024);
  check_range(kernel, "dynamic shared memory", launch.shared_bytes, 0, device.shared_bytes_per_block);
  check_cluster(launch, device);
  check_arguments(launch);
}

void check_tensor_layout(const gemmdock_tensor_layout& layout, const gemmdock_device& device) {
  constexpr const char* kOwner = "tensor map";
  constexpr uint64_t kAlignment = 16;
  require_hopper(kOwner, "TMA", device);
  check_range(kOwner, "the element type", layout.element, GEMMDOCK_ELEMENT_FP32, GEMMDOCK_ELEMENT_FP16);
  check_range(kOwner, "the rank", layout.rank, 1, 5);
  if (layout.address == nullptr) fail(GEMMDOCK_PLUGIN_ERROR, "{}: the address is null", kOwner);
  check_multiple(kOwner, "the address", reinterpret_cast<uintptr_t>(layout.address), kAlignment);
  for (size_t axis = 0; axis < layout.rank; ++axis) {
    check_range(kOwner, "an extent", layout.extents[axis], 1, uint64_t{1} << 32U);
    check_range(kOwner, "a side of the box", layout.box[axis], 1, 256);
    if (axis == 0) continue;
    check_range(kOwner, "a stride", layout.stride_bytes[axis - 1], 0, (uint64_t{1} << 40U) - 1);
    check_multiple(kOwner, "a stride", layout.stride_bytes[axis - 1], kAlignment);
  }
  const uint64_t line_bytes = uint64_t{layout.box[0]} * (layout.element == GEMMDOCK_ELEMENT_FP32 ? 4 : 2);
  check_multiple(kOwner, "the box's inner side in bytes", line_bytes, kAlignment);
  const uint32_t swizzle = layout.swizzle_bytes;
  if (swizzle == 0) return;
  if (swizzle != 32 && swizzle != 64 && swizzle != 128) {
    fail(GEMMDOCK_PLUGIN_ERROR, "{}: the swizzle is {}, but must be 0, 32, 64 or 128", kOwner, swizzle);
  }
  check_range(kOwner, "the swizzled box's inner side in bytes", line_bytes, kAlignment, swizzle);
}

}  // namespace gemmdock::core
