// libgemmdock.so for a drop-in, which opens it at its first call. Linking it would load it, and libgcc_s, into every
// program that is started with the drop-in.
#pragma once

#include <dlfcn.h>
#include <gemmdock/gemmdock.h>

#include <optional>

namespace gemmdock::dropin {

struct Library {
  // The copy beside the drop-in, or else the system's. Nothing on failure, with the cause in dlerror().
  static std::optional<Library> open();

  template <class Test>
  bool has_variant(gemmdock_handle handle, const Test& test) const {
    gemmdock_variant_info info{};
    info.size = sizeof(info);
    for (size_t index = 0; variant_at(handle, index, &info) == GEMMDOCK_SUCCESS; ++index) {
      if (test(info)) return true;
    }
    return false;
  }

  const char* notes_of(gemmdock_handle handle) const {
    const char* text = "";
    notes(handle, &text);
    return text;
  }

  decltype(&gemmdock_create) create;
  decltype(&gemmdock_level3_ex) multiply;
  decltype(&gemmdock_last_error) last_error;
  decltype(&gemmdock_notes) notes;
  decltype(&gemmdock_variant_at) variant_at;
};

}  // namespace gemmdock::dropin
