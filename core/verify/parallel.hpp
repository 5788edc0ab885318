// What the loops of the validator share.
#pragma once

#include <gemmdock/plugin.hpp>

#include "core/support/parallel.hpp"

namespace gemmdock::verify {

using core::parallel_for;
using core::parallel_ranges;
using plugin::ceil_div;

}  // namespace gemmdock::verify

// Compiles a hot loop for AVX2 as well. Sanitizers cannot start a program that resolves clones at load time.
#if defined(__x86_64__) && !defined(__clang__) && !defined(__SANITIZE_THREAD__) && !defined(__SANITIZE_ADDRESS__)
#define GEMMDOCK_VECTORISED __attribute__((target_clones("avx2", "default")))
#else
#define GEMMDOCK_VECTORISED
#endif
