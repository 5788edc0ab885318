// Which product is computed, wherever its matrices lie. The selection cache, tuning records, the call log and saved
// results all name a problem by this.
#pragma once

#include <gemmdock/plugin.h>

#include <compare>
#include <cstdint>

namespace gemmdock::core {

// With no padding, so that it can be hashed as bytes.
struct ProblemKey {
  int64_t m = 0, n = 0, k = 0, batch = 1;
  bool transpose_a = false, transpose_b = false;
  uint16_t structure = GEMMDOCK_STRUCTURE_FULL;
  uint32_t type = GEMMDOCK_TYPE_FLOAT32;

  auto operator<=>(const ProblemKey&) const = default;  // NOLINT(modernize-use-nullptr)
};

constexpr ProblemKey key_of(const gemmdock_problem& p) {
  return {p.m, p.n, p.k, p.batch, p.transpose_a != 0, p.transpose_b != 0, static_cast<uint16_t>(p.structure), p.type};
}

constexpr int64_t element_bytes(uint32_t type) { return type == GEMMDOCK_TYPE_COMPLEX64 ? 8 : 4; }

}  // namespace gemmdock::core
