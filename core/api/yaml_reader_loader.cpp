// Gives the library its YAML reader, which it loads for the first config file.
#include <dlfcn.h>

#include "core/config/yaml_events.hpp"
#include "core/support/error.hpp"
#include "core/support/files.hpp"

namespace gemmdock::core::yaml {

// In a namespace of its own, the system's C++ runtime cannot take the place of one that the program loads later.
Reader reader() {
  static const Reader loaded = [] {
    const std::filesystem::path file = own_binary().parent_path() / "gemmdock" / "yaml_reader.so";
    void* library = dlmopen(LM_ID_NEWLM, file.c_str(), RTLD_NOW);
    if (library == nullptr) library = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);  // A process has few namespaces.
    void* function = library != nullptr ? dlsym(library, "gemmdock_read_yaml") : nullptr;
    if (function == nullptr) fail(GEMMDOCK_SYSTEM_ERROR, "cannot load the reader of config files: {}", dlerror());
    return reinterpret_cast<Reader>(function);
  }();
  return loaded;
}

}  // namespace gemmdock::core::yaml
