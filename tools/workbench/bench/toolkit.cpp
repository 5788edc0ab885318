#include "tools/workbench/bench/toolkit.hpp"

#include <dlfcn.h>
#include <unistd.h>

#include "core/support/text.hpp"

namespace gemmdock::bench {

std::vector<std::filesystem::path> toolkit_folders() {
  std::vector<std::filesystem::path> folders;
  for (const char* variable : {"CUDAToolkit_ROOT", "CUDA_HOME", "CUDA_PATH"}) {
    if (const auto folder = core::environment(variable)) folders.emplace_back(*folder);
  }
  folders.emplace_back("/usr/local/cuda");
  return folders;
}

std::optional<std::string> find_program(const std::string& name) {
  std::vector<std::string> folders = core::split(core::environment("PATH").value_or(""), ':');
  for (const auto& toolkit : toolkit_folders()) folders.push_back(toolkit / "bin");
  if (name.find('/') != std::string::npos) folders = {""};
  for (const std::string& folder : folders) {
    std::filesystem::path program = std::filesystem::path(folder) / name;
    if (access(program.c_str(), X_OK) == 0 && !std::filesystem::is_directory(program)) return program;
  }
  return std::nullopt;
}

void* open_toolkit_library(const std::string& name) {
  std::vector<std::filesystem::path> folders{""};
  for (const auto& toolkit : toolkit_folders())
    folders.insert(folders.end(), {toolkit / "lib64", toolkit / "extras/CUPTI/lib64"});
  for (const auto& folder : folders) {
    for (const char* version : {".13", ".12", ""}) {
      if (void* library = dlopen((folder / (name + version)).c_str(), RTLD_NOW | RTLD_LOCAL)) return library;
    }
  }
  return nullptr;
}

}  // namespace gemmdock::bench
