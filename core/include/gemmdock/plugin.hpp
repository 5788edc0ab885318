// A header-only C++ helper for plugin authors, over the C ABI in plugin.h.
//
// A plugin is a policy type with two static functions, and a table of variants:
//
//   struct Policy {
//     static Answer query(const Problem&, const Device&, const Variant&);
//     static void record(const Call&, Recorder&);
//   };
//   constexpr std::array kVariants{variant("default", GEMMDOCK_CLASS_STRICT)};
//   GEMMDOCK_CUDA_PLUGIN(Policy, "name", "1.0", kVariants)
#pragma once

#include <gemmdock/plugin.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <span>
#include <type_traits>

namespace gemmdock::plugin {

using Problem = gemmdock_problem;
using Device = gemmdock_device;
using Variant = gemmdock_variant;
using Operands = gemmdock_operands;

constexpr int64_t ceil_div(int64_t value, int64_t divisor) { return value / divisor + (value % divisor > 0 ? 1 : 0); }
constexpr int64_t round_up(int64_t value, int64_t multiple) { return ceil_div(value, multiple) * multiple; }

constexpr double flops(const Problem& problem) {
  return 2.0 * static_cast<double>(problem.m) * static_cast<double>(problem.n) * static_cast<double>(problem.k) *
         static_cast<double>(problem.batch);
}

// What a query returns: make one with accept() or decline().
struct Answer {
  double seconds = 0;
  uint64_t workspace_bytes = 0;
  const char* reason = nullptr;
};
constexpr Answer accept(double seconds, uint64_t workspace_bytes = 0) { return {seconds, workspace_bytes, nullptr}; }
constexpr Answer decline(const char* reason) { return {0, 0, reason}; }

struct Call {
  const Problem& problem;
  const Device& device;
  const Variant& variant;
  const Operands& operands;
  std::byte* workspace;
};

struct Dim3 {
  constexpr Dim3(int64_t width = 1, int64_t height = 1, int64_t depth = 1) : x(width), y(height), z(depth) {}
  int64_t x, y, z;
};

struct Launch {
  const char* kernel = nullptr;
  Dim3 grid{};
  Dim3 block{};
  uint32_t shared_bytes = 0;
  Dim3 cluster{0, 0, 0};
  bool dependent = false;  // See GEMMDOCK_LAUNCH_DEPENDENT.
};

class Recorder {
 public:
  explicit Recorder(gemmdock_recorder* recorder) : recorder_(recorder) {}

  // The arguments must have the kernel's parameter types exactly.
  template <class... Arguments>
  void launch(const Launch& launch, const Arguments&... arguments) {
    static_assert((std::is_trivially_copyable_v<Arguments> && ...), "kernel arguments are copied as bytes");
    const std::array<gemmdock_argument, sizeof...(Arguments)> list{
        gemmdock_argument{&arguments, sizeof(Arguments)}...};  // NOLINT(bugprone-sizeof-expression)
    const gemmdock_launch step{sizeof(gemmdock_launch),
                               launch.dependent ? uint32_t{GEMMDOCK_LAUNCH_DEPENDENT} : 0U,
                               launch.kernel,
                               {saturate(launch.grid.x), saturate(launch.grid.y), saturate(launch.grid.z)},
                               {saturate(launch.block.x), saturate(launch.block.y), saturate(launch.block.z)},
                               {saturate(launch.cluster.x), saturate(launch.cluster.y), saturate(launch.cluster.z)},
                               launch.shared_bytes,
                               list.data(),
                               list.size()};
    recorder_->launch(recorder_, &step);
  }

  void fill(void* address, uint32_t value, uint64_t word_count) {
    recorder_->fill(recorder_, address, value, word_count);
  }

  gemmdock_tensor_map tensor_map(gemmdock_tensor_layout layout) {
    layout.size = sizeof(layout);
    gemmdock_tensor_map encoded{};
    recorder_->tensor_map(recorder_, &layout, &encoded);
    return encoded;
  }

  template <class Payload>
  void callback(gemmdock_callback function, const Payload& payload) {
    static_assert(std::is_trivially_copyable_v<Payload> && alignof(Payload) <= 16, "the payload is copied as bytes");
    recorder_->callback(recorder_, function, &payload, sizeof(Payload));
  }

 private:
  // A size past 32 bits must reach the host as too large, not wrap round to a legal one.
  static uint32_t saturate(int64_t size) {
    return size < 0 || size > int64_t{UINT32_MAX} ? UINT32_MAX : static_cast<uint32_t>(size);
  }

  gemmdock_recorder* recorder_;
};

struct VariantOptions {
  const char* parameters = nullptr;
  const void* data = nullptr;
  uint32_t flags = GEMMDOCK_VARIANT_REPEATABLE;
  uint32_t features = 0;
};

constexpr Variant variant(const char* name, uint32_t accuracy_classes, const VariantOptions& options = {}) {
  return {sizeof(Variant), accuracy_classes, options.flags, options.features, name, options.parameters, options.data};
}

template <class Data>
const Data& data_of(const Variant& variant) {
  return *static_cast<const Data*>(variant.data);
}

// Builds the descriptor. A policy may also have static `open` and `close` functions with the C hooks' signatures.
template <class Policy>
gemmdock_plugin describe(const char* name, const char* version, uint32_t backend, std::span<const Variant> variants,
                         std::span<const gemmdock_image> images = {}) {
  gemmdock_plugin plugin{};
  plugin.size = sizeof(plugin);
  plugin.abi_version = GEMMDOCK_ABI_VERSION;
  plugin.name = name;
  plugin.version = version;
  plugin.backend = backend;
  plugin.images = images.data();
  plugin.image_count = static_cast<uint32_t>(images.size());
  plugin.variants = variants.data();
  plugin.variant_count = static_cast<uint32_t>(variants.size());
  // NOLINTNEXTLINE(bugprone-exception-escape): no exception may cross the C boundary.
  plugin.query = [](const Problem* problem, const Device* device, const Variant* chosen,
                    gemmdock_estimate* estimate) noexcept -> int32_t {
    const Answer answer = Policy::query(*problem, *device, *chosen);
    if (answer.reason != nullptr) {
      std::snprintf(estimate->reason, sizeof(estimate->reason), "%s", answer.reason);
      return 1;
    }
    estimate->seconds = answer.seconds;
    estimate->workspace_bytes = answer.workspace_bytes;
    return 0;
  };
  plugin.record = [](const Problem* problem, const Device* device, const Variant* chosen, const Operands* operands,
                     void* workspace, gemmdock_recorder* host) noexcept -> int32_t {
    Recorder recorder(host);
    try {
      Policy::record(Call{*problem, *device, *chosen, *operands, static_cast<std::byte*>(workspace)}, recorder);
    } catch (...) {
      return 1;
    }
    return 0;
  };
  if constexpr (requires { &Policy::open; }) plugin.open = &Policy::open;
  if constexpr (requires { &Policy::close; }) plugin.close = &Policy::close;
  return plugin;
}

}  // namespace gemmdock::plugin

// Defines the entry point from the arguments of describe().
#define GEMMDOCK_PLUGIN(Policy, ...)                                                                          \
  extern "C" GEMMDOCK_PLUGIN_EXPORT const gemmdock_plugin* gemmdock_plugin_entry(uint32_t host_abi_version) { \
    static const gemmdock_plugin plugin = ::gemmdock::plugin::describe<Policy>(__VA_ARGS__);                  \
    return host_abi_version >= GEMMDOCK_ABI_VERSION ? &plugin : nullptr;                                      \
  }

// For a plugin whose kernels gemmdock_add_plugin() embeds.
#define GEMMDOCK_CUDA_PLUGIN(Policy, name, version, variants)             \
  GEMMDOCK_PLUGIN(Policy, name, version, GEMMDOCK_BACKEND_CUDA, variants, \
                  std::span(&gemmdock_embedded_images[0], gemmdock_embedded_image_count))

#define GEMMDOCK_CPU_PLUGIN(Policy, name, version, variants) \
  GEMMDOCK_PLUGIN(Policy, name, version, GEMMDOCK_BACKEND_CPU, variants)
