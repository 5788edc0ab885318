// Finds built files relative to the test program, so that the build tree can be moved.
#pragma once

#include <filesystem>

namespace gemmdock::testing {

inline std::filesystem::path build_root() {
  return std::filesystem::canonical("/proc/self/exe").parent_path().parent_path().parent_path();
}

inline std::filesystem::path plugin_folder() { return build_root() / "lib" / "gemmdock" / "plugins"; }

}  // namespace gemmdock::testing
