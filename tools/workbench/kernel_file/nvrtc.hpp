// The part of NVRTC that the compiler of kernel files calls. Every function returns 0 on success.
#pragma once

#include <dlfcn.h>

#include "core/support/error.hpp"
#include "core/support/import.hpp"

namespace gemmdock::kernel_file {

struct Nvrtc {
  template <class... Arguments>
  struct Function {
    void* library;
    const char* name;

    int operator()(Arguments... arguments) const {
      const auto function = reinterpret_cast<int (*)(Arguments...)>(dlsym(library, name));
      if (function == nullptr) core::fail(GEMMDOCK_SYSTEM_ERROR, "this NVRTC has no {}", name);
      return function(arguments...);
    }
  };

  void* library;
  GEMMDOCK_IMPORT(version, nvrtcVersion, int*, int*);
  GEMMDOCK_IMPORT(create, nvrtcCreateProgram, void**, const char*, const char*, int, const char* const*,
                  const char* const*);
  GEMMDOCK_IMPORT(destroy, nvrtcDestroyProgram, void**);
  GEMMDOCK_IMPORT(add_name, nvrtcAddNameExpression, void*, const char*);
  GEMMDOCK_IMPORT(compile, nvrtcCompileProgram, void*, int, const char* const*);
  GEMMDOCK_IMPORT(log_size, nvrtcGetProgramLogSize, void*, size_t*);
  GEMMDOCK_IMPORT(log, nvrtcGetProgramLog, void*, char*);
  GEMMDOCK_IMPORT(ptx_size, nvrtcGetPTXSize, void*, size_t*);
  GEMMDOCK_IMPORT(ptx, nvrtcGetPTX, void*, char*);
  GEMMDOCK_IMPORT(cubin_size, nvrtcGetCUBINSize, void*, size_t*);
  GEMMDOCK_IMPORT(cubin, nvrtcGetCUBIN, void*, char*);
  GEMMDOCK_IMPORT(lowered_name, nvrtcGetLoweredName, void*, const char*, const char**);
};

}  // namespace gemmdock::kernel_file
