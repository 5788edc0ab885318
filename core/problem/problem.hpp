// Checks a caller's arguments and brings them to the one form that plugins see.
#pragma once

#include <gemmdock/gemmdock.h>
#include <gemmdock/plugin.h>

#include <string>

#include "core/problem/key.hpp"

namespace gemmdock::core {

enum class Work {
  kNothing,  // C is empty, or stays as it is.
  kScale,    // k = 0 or alpha = 0, so A and B are not read.
  kProduct
};

constexpr uint32_t kMaxAlignment = 256;  // That a problem records.

struct Canonical {
  Work work = Work::kNothing;
  gemmdock_problem problem{};
  gemmdock_operands operands{};
};

// Throws GEMMDOCK_INVALID_ARGUMENT, naming the argument as the caller knows it.
Canonical canonicalize(const gemmdock_call& call);

// The same without the checks for null and aliased pointers, to plan a call whose matrices do not exist.
Canonical canonicalize_shape(const gemmdock_call& call);

constexpr bool has_one_matrix_twice(const gemmdock_operands& operands) {
  return operands.a == operands.b && operands.a_array == operands.b_array;
}

// A column-major problem with tight, aligned matrices and beta = 0.
gemmdock_problem dense_problem(int64_t m, int64_t n, int64_t k, bool transpose_a = false, bool transpose_b = false,
                               int64_t batch = 1);

// For plans that never run. The operands have the problem's alignments, and an alpha of 1.
float* invented_address(uintptr_t region, uintptr_t alignment = 0);
gemmdock_operands invented_operands(const gemmdock_problem& problem);

// "4096x4096x64 NT", with " batch 8" for a batch; or "strsm 512x64x512 N left lower unit".
std::string to_string(const gemmdock_problem& problem);

}  // namespace gemmdock::core
