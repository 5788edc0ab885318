// A problem to validate or time, as a user describes it.
#pragma once

#include <gemmdock/gemmdock.h>
#include <gemmdock/plugin.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/problem/key.hpp"

namespace gemmdock::verify {

constexpr uint64_t kMostMatrixBytes = uint64_t{1} << 40;

struct Storage {
  int64_t leading = 0;              // Zero for the least.
  std::optional<int64_t> stride{};  // Between the matrices of a batch; packed by default.
  int64_t offset = 0;               // Elements past an aligned address.
};

enum class Bias { kNone, kPerRow, kPerColumn };

struct Workload {
  int64_t m = 0, n = 0, k = 0, batch = 1;
  bool transpose_a = false, transpose_b = false, row_major = false;
  float alpha = 1, beta = 0;
  std::string data = "normal";
  uint64_t seed = 0;
  std::string label{};  // The class of shapes that it belongs to.
  Storage a{}, b{}, c{};
  bool device_scalars = false;
  bool one_array = false;     // A, B and C are blocks of one matrix, as in an LU update.
  bool same_operand = false;  // B is A's memory, from B's offset on: X times its transpose, if one side is transposed.
  Bias bias = Bias::kNone;    // One vector for the whole batch.
  gemmdock_activation activation = GEMMDOCK_ACTIVATION_NONE;

  bool gpu_only = false;  // Too large for a quick run on a CPU.

  uint8_t type = GEMMDOCK_TYPE_FLOAT32;

  // In the workload's own layout: a row-major one is not turned round.
  core::ProblemKey key() const { return {m, n, k, batch, transpose_a, transpose_b, GEMMDOCK_STRUCTURE_FULL, type}; }
  int64_t element_bytes() const { return core::element_bytes(type); }
  double flops() const { return 2.0 * m * n * k * batch; }
  // What the call must read and write at the least.
  double bytes() const {
    return 1.0 * element_bytes() * batch * (1.0 * m * k + 1.0 * k * n + (beta == 0 ? 1.0 : 2.0) * m * n);
  }
};

// The keys that a config, a shape list and --shape share.
const std::vector<std::string>& workload_keys();

// These throw GEMMDOCK_INVALID_ARGUMENT, naming the key and the value.
void set_field(Workload& workload, std::string_view key, std::string_view value);
void check_workload(const Workload& workload);
// "4096", "64x32x16", "64x32x16x8" for a batch, then perhaps ",TN" and ",key=value".
Workload parse_workload(std::string_view text, Workload defaults = {});

// The shortest text that parse_workload reads back, without the label.
std::string to_string(const Workload& workload);

// The call with null matrices.
gemmdock_call call_of(const Workload& workload);

// What a plugin is asked.
gemmdock_problem problem_of(const Workload& workload);

}  // namespace gemmdock::verify
