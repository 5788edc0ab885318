// Carries out a checked call. The BLAS has no way to return an error, so every failure needs a way out.
#pragma once

#include "tools/dropin/blas/arguments.hpp"
#include "tools/dropin/blas/program_symbols.hpp"

namespace gemmdock::blas {

// Returns false if gemmdock is disabled, or cannot serve the call as `blas` would. C is then still fit for another try.
// `function` names the entry point in the log.
bool serve(const Arguments& call, const char* function, const ProgramBlas& blas) noexcept;

// The last resort, for a program with no other BLAS: right, but slow.
void multiply_plainly(const Arguments& call);

}  // namespace gemmdock::blas
