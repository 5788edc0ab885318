// A call's steps, recorded whole and checked against the device's limits before anything runs. Needs no GPU.
#pragma once

#include <gemmdock/plugin.h>

#include <array>
#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "core/lower/host_steps.hpp"
#include "core/problem/problem.hpp"
#include "core/registry/registry.hpp"

namespace gemmdock::core {

struct Step {
  enum class Kind { kLaunch, kFill, kCallback };
  Kind kind = Kind::kLaunch;

  const char* kernel = nullptr;
  std::array<uint32_t, 3> grid{}, block{}, cluster{};
  uint32_t shared_bytes = 0;
  bool dependent = false;

  void* address = nullptr;
  uint32_t value = 0;
  uint64_t word_count = 0;

  gemmdock_callback callback = nullptr;

  // A launch's arguments, or a callback's one payload: see Plan::argument.
  size_t first_argument = 0, argument_count = 0;
};

// Turns a checked layout into the driver's encoding.
class TensorMapEncoder {
 public:
  virtual void encode(const gemmdock_tensor_layout& layout, gemmdock_tensor_map& encoded) = 0;

 protected:
  ~TensorMapEncoder() = default;
};

// Reusable: recording again allocates nothing once the plan has held as many steps.
class Plan {
 public:
  // Throws GEMMDOCK_PLUGIN_ERROR, naming the variant and the limit. The query must have accepted the problem. Pointers
  // are never followed, so they may be invented. With no encoder, tensor maps are checked and left zero.
  void record(const Variant& variant, const gemmdock_problem& problem, const gemmdock_device& device,
              const gemmdock_operands& operands, void* workspace, TensorMapEncoder* encoder = nullptr);
  void record(const lower::HostStep& step, const gemmdock_device& device);

  [[nodiscard]] const std::vector<Step>& steps() const { return steps_; }
  [[nodiscard]] std::span<const std::byte> argument(const Step& step, size_t index) const;
  // All of a step's arguments, with zeros between them.
  [[nodiscard]] std::span<const std::byte> argument_bytes(const Step& step) const;

 private:
  friend class PlanRecorder;

  void clear();

  struct alignas(64) Chunk {
    std::array<std::byte, 64> bytes;
  };
  struct Slice {
    size_t first_chunk, bytes;
  };

  std::vector<Step> steps_;
  std::vector<Slice> arguments_;
  std::vector<Chunk> storage_;
};

inline void* invented_workspace() { return invented_address(6); }

// Records with invented addresses that have the problem's alignments.
Plan dry_plan(const Variant& variant, const gemmdock_problem& problem, const gemmdock_device& device);

// "launch sgemm_tiled grid 32x32x1 block 256x1x1 shared 8192"
std::string to_string(const Step& step);

}  // namespace gemmdock::core
