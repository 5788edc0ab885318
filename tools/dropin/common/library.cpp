#include "tools/dropin/common/library_opener.hpp"

#include <array>
#include <climits>
#include <cstdlib>
#include <string>

namespace gemmdock::core {
namespace {

std::array<char, PATH_MAX> own_path{};

// The loader may know us by a relative path, so it is resolved before the program can change its folder.
[[gnu::constructor]] void remember_own_path() {
  Dl_info info{};
  if (dladdr(own_path.data(), &info) == 0 || realpath(info.dli_fname, own_path.data()) == nullptr) own_path[0] = '\0';
}

}  // namespace

void* open_library() {
  constexpr const char* kName = "libgemmdock.so.1";
  // Another library's constructor may multiply before ours has run.
  if (own_path[0] == '\0') remember_own_path();
  const std::string path = own_path.data();
  void* beside = dlopen((path.substr(0, path.rfind('/') + 1) + kName).c_str(), RTLD_NOW | RTLD_LOCAL);
  return beside != nullptr ? beside : dlopen(kName, RTLD_NOW | RTLD_LOCAL);
}

}  // namespace gemmdock::core
