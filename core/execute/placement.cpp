#include "core/execute/placement.hpp"

#include "core/cuda/context.hpp"
#include "core/cuda/memory.hpp"
#include "core/support/error.hpp"

namespace gemmdock::core {
namespace {

using Kind = cuda::Residence::Kind;

struct Pointer {
  const char* name;
  const void* address;
};

// C comes first, and decides.
std::array<Pointer, 7> pointers_of(const gemmdock_call& call, Work work) {
  const bool arrays = call.c_array != nullptr;
  const Pointer c = arrays ? Pointer{"c_array", call.c_array} : Pointer{"c", call.c};
  const Pointer a = arrays ? Pointer{"a_array", call.a_array} : Pointer{"a", call.a};
  const Pointer b = arrays ? Pointer{"b_array", call.b_array} : Pointer{"b", call.b};
  const bool product = work == Work::kProduct;
  return {c,
          product ? a : Pointer{},
          product && has_b(call.routine) ? b : Pointer{},
          Pointer{"bias", call.bias},
          Pointer{"device_alpha", call.device_alpha},
          has_triangular_a(call.routine) ? Pointer{} : Pointer{"device_beta", call.device_beta},
          Pointer{"recomputed_elements", call.recomputed_elements}};
}

std::optional<int> detect(const gemmdock_call& call, Work work, DeviceChoice device) {
  const auto pointers = pointers_of(call, work);
  const cuda::Residence c = cuda::residence_of(pointers[0].address);
  const bool on_gpu = c.on_gpu() && device.kind != DeviceChoice::Kind::kCpu;
  int gpu = device.kind == DeviceChoice::Kind::kCuda ? device.index : cuda::ContextScope::kCurrentGpu;

  for (const auto& [name, address] : pointers) {
    if (address == nullptr) continue;
    const cuda::Residence residence = address == pointers[0].address ? c : cuda::residence_of(address);
    if (residence.kind == Kind::kOutOfReach) {
      fail(GEMMDOCK_NO_DEVICE, "{} cannot be read; GPU memory does not reach the child of a fork", name);
    }
    if (on_gpu && residence.kind == Kind::kPageable) {
      fail(GEMMDOCK_INVALID_ARGUMENT, "{} is in host memory, but {} is in GPU memory", name, pointers[0].name);
    }
    if (residence.kind != Kind::kDevice) continue;
    if (device.kind == DeviceChoice::Kind::kCpu)
      fail(GEMMDOCK_INVALID_ARGUMENT, "{} is in GPU memory, but the device is cpu", name);
    if (!on_gpu)
      fail(GEMMDOCK_INVALID_ARGUMENT, "{} is in GPU memory, but {} is in host memory", name, pointers[0].name);
    if (gpu == cuda::ContextScope::kCurrentGpu) gpu = residence.gpu;
    if (gpu != residence.gpu)
      fail(GEMMDOCK_INVALID_ARGUMENT, "{} is on cuda:{}, but the call runs on cuda:{}", name, residence.gpu, gpu);
  }
  return on_gpu ? std::optional(gpu) : std::nullopt;
}

}  // namespace

std::optional<int> locate_operands(const gemmdock_call& call, Work work, DeviceChoice device) {
  if (call.memory == GEMMDOCK_MEMORY_DEVICE) {
    if (device.kind == DeviceChoice::Kind::kCpu) {
      fail(GEMMDOCK_INVALID_ARGUMENT, "memory is GEMMDOCK_MEMORY_DEVICE, but the device is cpu");
    }
    return device.kind == DeviceChoice::Kind::kCuda ? device.index : cuda::ContextScope::kCurrentGpu;
  }
  const std::optional<int> gpu = call.memory == GEMMDOCK_MEMORY_DETECT ? detect(call, work, device) : std::nullopt;
  if (!gpu && call.device_alpha != nullptr) {
    fail(GEMMDOCK_INVALID_ARGUMENT, "device_alpha and device_beta need the matrices in GPU memory");
  }
  return gpu;
}

}  // namespace gemmdock::core
