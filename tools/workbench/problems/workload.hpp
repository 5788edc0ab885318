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
#include "core/verify/matrix.hpp"

namespace gemmdock::verify {

constexpr uint64_t kMostMatrixBytes = uint64_t{1} << 40;
constexpr int64_t kNoSize = -1;  // Not given. settle() fills it in if the routine implies it.

struct Storage {
  int64_t leading = 0;              // Zero for the least.
  std::optional<int64_t> stride{};  // Between the matrices of a batch; packed by default.
  int64_t offset = 0;               // Elements past an aligned address.
};

enum class Bias { kNone, kPerRow, kPerColumn };
inline constexpr std::array kBiasNames{"none", "row", "column"};
inline constexpr std::array kActivationNames{"none", "relu", "gelu"};  // As gemmdock_activation counts.

struct Workload {
  int64_t m = 0, n = 0, k = 0, batch = 1;
  uint8_t transpose_a = GEMMDOCK_NO_TRANSPOSE, transpose_b = GEMMDOCK_NO_TRANSPOSE;
  bool row_major = false;
  Scalar alpha = 1, beta = 0;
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

  uint16_t routine = GEMMDOCK_GEMM;
  std::optional<uint8_t> type{};           // By default float32, if the routine has it.
  uint8_t uplo = GEMMDOCK_STRUCTURE_FULL;  // Which is lower for a routine that needs a triangle.
  bool right_side = false, unit_diagonal = false;
  bool in_place = false;  // B is C's memory, as in the TRMM of BLAS.

  // With the defaults filled in, and in the workload's own layout: a row-major one is not turned round.
  core::ProblemKey key() const;
  bool is_complex() const { return key().type == GEMMDOCK_COMPLEX64; }
  bool is_real_gemm() const { return core::is_real_gemm(key()); }
  bool has_epilogue() const { return bias != Bias::kNone || activation != GEMMDOCK_ACTIVATION_NONE; }
  // Whether each call works on what the one before it left in C.
  bool overwrites_an_input() const { return routine == GEMMDOCK_TRSM || in_place; }
  int64_t element_bytes() const { return core::element_bytes(key().type); }
  double flops() const { return core::flops_of(key()); }
  // What the call must read and write at the least.
  double bytes() const;
};

Workload workload_of(const core::ProblemKey& key);

// The keys that a config, a shape list and --shape share.
const std::vector<std::string>& workload_keys();

// These throw GEMMDOCK_INVALID_ARGUMENT, naming the key and the value.
void set_field(Workload& workload, std::string_view key, std::string_view value);
// Fills in the size that the routine implies, and checks the whole.
Workload settle(Workload workload);
// "4096", "64x32x16", "64x32x16x8" for a batch, or the two free sizes of another routine; then perhaps ",TN" and
// ",key=value". The first leaves it to be settled.
Workload parse_fields(std::string_view text, Workload defaults);
inline Workload parse_workload(std::string_view text, const Workload& defaults = {}) {
  return settle(parse_fields(text, defaults));
}

// Resets those of uplo, side and diag that the routine does not have.
void drop_foreign_keys(Workload& workload);
// Makes a problem of the routine out of any sizes and transposes, as random ones are.
Workload fit_to_routine(Workload workload);

// The shortest text that parse_workload reads back, without the label.
std::string to_string(const Workload& workload);

// The operands as the routine multiplies them, with no data. The B of SYRK, HERK and TRSM is no matrix of its own.
Product product_of(const Workload& workload);

// The call with null matrices.
gemmdock_call call_of(const Workload& workload);

// What a plugin is asked.
gemmdock_problem problem_of(const Workload& workload);

}  // namespace gemmdock::verify
