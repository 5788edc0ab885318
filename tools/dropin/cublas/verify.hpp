// GEMMDOCK_VERIFY: checks a sample of the live calls against FP64, and prints the worst error beside cuBLAS's at exit.
#pragma once

#include "core/calllog/call_log.hpp"
#include "tools/dropin/cublas/backend.hpp"
#include "tools/dropin/cublas/serve.hpp"

namespace gemmdock::cublas {

// Backend::multiply, which for the 1st, 4th, 16th... call of a shape also waits for the stream and checks a block of C.
gemmdock_status multiply_and_verify(const Backend& backend, const gemmdock_call& call, const core::LoggedShape& shape,
                                    const Forward& forward);

}  // namespace gemmdock::cublas
