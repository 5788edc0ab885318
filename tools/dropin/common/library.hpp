// Opens libgemmdock.so for a drop-in, at its first call. Linking it would load it, and libgcc_s, into every program
// that is started with the drop-in.
#pragma once

#include <dlfcn.h>

namespace gemmdock::core {

// The copy beside the drop-in, or else the system's. Null on failure, with the cause in dlerror().
void* open_library();

template <class Function>
Function* function_of(void* library, const char* name) {
  return reinterpret_cast<Function*>(dlsym(library, name));
}

}  // namespace gemmdock::core
