#include "tools/dropin/common/library.hpp"

#include <array>
#include <climits>
#include <cstdlib>
#include <string>

namespace gemmdock::dropin {
namespace {

std::array<char, PATH_MAX> own_path{};

// The loader may know us by a relative path, so it is resolved before the program can change its folder.
[[gnu::constructor]] void remember_own_path() {
  Dl_info info{};
  if (dladdr(own_path.data(), &info) == 0 || realpath(info.dli_fname, own_path.data()) == nullptr) own_path[0] = '\0';
}

}  // namespace

std::optional<Library> Library::open() {
  constexpr const char* kName = "libgemmdock.so.1";
  // Another library's constructor may multiply before ours has run.
  if (own_path[0] == '\0') remember_own_path();
  const std::string path = own_path.data();
  void* file = dlopen((path.substr(0, path.rfind('/') + 1) + kName).c_str(), RTLD_NOW | RTLD_LOCAL);
  if (file == nullptr) file = dlopen(kName, RTLD_NOW | RTLD_LOCAL);
  if (file == nullptr) return std::nullopt;
  Library library{};
  const auto find = [&]<class Function>(Function& function, const char* name) {
    function = reinterpret_cast<Function>(dlsym(file, name));
  };
  find(library.create, "gemmdock_create");
  find(library.multiply, "gemmdock_level3_ex");
  find(library.last_error, "gemmdock_last_error");
  find(library.notes, "gemmdock_notes");
  find(library.variant_at, "gemmdock_variant_at");
  return library;
}

}  // namespace gemmdock::dropin
