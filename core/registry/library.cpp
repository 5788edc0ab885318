#include "core/registry/library.hpp"

#include <dlfcn.h>

#include <boost/dll/shared_library.hpp>

#include "core/support/error.hpp"

namespace gemmdock::core {

const gemmdock_plugin& open_plugin(const std::filesystem::path& absolute_file) {
  check_elf_file(absolute_file);

  namespace mode = boost::dll::load_mode;
  boost::dll::shared_library library;
  boost::dll::fs::error_code error;
  library.load(absolute_file, error, mode::rtld_now | mode::rtld_local | static_cast<mode::type>(RTLD_NODELETE));
  if (error) {
    const char* cause = dlerror();
    fail(GEMMDOCK_PLUGIN_ERROR, "cannot load: {}", cause != nullptr ? cause : error.message());
  }

  constexpr const char* kEntryName = "gemmdock_plugin_entry";
  if (!library.has(kEntryName)) fail(GEMMDOCK_PLUGIN_ERROR, "no entry point: it does not export {}", kEntryName);
  const gemmdock_plugin* descriptor = library.get<decltype(gemmdock_plugin_entry)>(kEntryName)(GEMMDOCK_ABI_VERSION);
  if (descriptor == nullptr) {
    fail(GEMMDOCK_PLUGIN_ERROR, "built for another ABI version: it refuses this host's version {}",
         GEMMDOCK_ABI_VERSION);
  }
  return *descriptor;
}

}  // namespace gemmdock::core
