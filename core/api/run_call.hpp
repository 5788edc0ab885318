#pragma once

#include <gemmdock/gemmdock.h>

namespace gemmdock::core {

// As CBLAS passes them.
struct ComplexScalars {
  const void* alpha = nullptr;
  const void* beta = nullptr;
};

// Runs a call that the library built from the arguments of `function`.
gemmdock_status run_call(gemmdock_handle handle, gemmdock_call& call, const char* function,
                         ComplexScalars scalars = {});

}  // namespace gemmdock::core
