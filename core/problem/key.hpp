// Which call is computed, wherever its matrices lie. The selection cache, tuning records, the call log and saved
// results all name a problem by this.
#pragma once

#include <gemmdock/plugin.h>

#include <array>
#include <compare>
#include <cstdint>

namespace gemmdock::core {

// With no padding, so that it can be hashed as bytes. The fields are those of gemmdock_problem.
struct ProblemKey {
  int64_t m = 0, n = 0, k = 0, batch = 1;
  uint8_t transpose_a = 0, transpose_b = 0;
  uint8_t structure = GEMMDOCK_STRUCTURE_FULL;
  uint8_t type = GEMMDOCK_TYPE_FLOAT32;
  uint16_t routine = GEMMDOCK_ROUTINE_GEMM;
  bool right_side = false, unit_diagonal = false;

  auto operator<=>(const ProblemKey&) const = default;  // NOLINT(modernize-use-nullptr)
};

// What users read and write, by each field's value.
inline constexpr std::array kTransposeNames{"N", "T", "C"};
inline constexpr std::array kStructureNames{"full", "lower", "upper"};
inline constexpr std::array kTypeNames{"float32", "complex64"};
inline constexpr std::array kRoutineNames{"gemm", "syrk", "syrkx", "syr2k", "herk", "symm", "trmm", "trsm"};
inline constexpr std::array kSideNames{"left", "right"};
inline constexpr std::array kDiagonalNames{"nonunit", "unit"};

constexpr bool updates_triangle(uint32_t routine) {
  return routine >= GEMMDOCK_ROUTINE_SYRK && routine <= GEMMDOCK_ROUTINE_HERK;
}
constexpr bool has_side(uint32_t routine) { return routine >= GEMMDOCK_ROUTINE_SYMM; }
// These have a `diag`, and no beta.
constexpr bool has_triangular_a(uint32_t routine) { return routine >= GEMMDOCK_ROUTINE_TRMM; }
constexpr bool has_b(uint32_t routine) {
  return routine != GEMMDOCK_ROUTINE_SYRK && routine != GEMMDOCK_ROUTINE_HERK && routine != GEMMDOCK_ROUTINE_TRSM;
}
constexpr bool takes_type(uint32_t routine, uint32_t type) {
  return routine == GEMMDOCK_ROUTINE_GEMM || routine == GEMMDOCK_ROUTINE_TRSM ||
         (routine == GEMMDOCK_ROUTINE_HERK) == (type == GEMMDOCK_TYPE_COMPLEX64);
}

// Of a key, a problem or a call: whether it is what every plugin takes.
constexpr bool is_real_gemm(const auto& problem) { return problem.routine == 0 && problem.type == 0; }

constexpr ProblemKey key_of(const gemmdock_problem& p) {
  return {p.m,
          p.n,
          p.k,
          p.batch,
          static_cast<uint8_t>(p.transpose_a),
          static_cast<uint8_t>(p.transpose_b),
          static_cast<uint8_t>(p.structure),
          static_cast<uint8_t>(p.type),
          static_cast<uint16_t>(p.routine),
          p.right_side != 0,
          p.unit_diagonal != 0};
}

constexpr int64_t floats_per_element(uint32_t type) { return type == GEMMDOCK_TYPE_COMPLEX64 ? 2 : 1; }
constexpr int64_t element_bytes(uint32_t type) { return 4 * floats_per_element(type); }

// The usual count: a complex multiply-add is eight operations, and a triangle is half the work.
constexpr double flops_of(const ProblemKey& p) {
  const bool is_half =
      has_triangular_a(p.routine) || (updates_triangle(p.routine) && p.routine != GEMMDOCK_ROUTINE_SYR2K);
  const double each = (p.type == GEMMDOCK_TYPE_COMPLEX64 ? 8.0 : 2.0) / (is_half ? 2 : 1);
  return each * double(p.m) * double(p.n) * double(p.k) * double(p.batch);
}

}  // namespace gemmdock::core
