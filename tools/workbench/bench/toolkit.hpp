// Finds the programs and libraries of the CUDA Toolkit.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace gemmdock::bench {

// Those that the environment names, and then the usual one.
std::vector<std::filesystem::path> toolkit_folders();

// A path as it is; a name on PATH, or else in the toolkit.
std::optional<std::string> find_program(const std::string& name);

// For "libnvrtc.so", say, of any version that gemmdock knows. Null if it is missing.
void* open_toolkit_library(const std::string& name);

}  // namespace gemmdock::bench
