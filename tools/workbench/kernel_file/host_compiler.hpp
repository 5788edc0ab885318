// Builds a shared library with nvcc, cc or c++, and keeps it in the user's cache.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

#include "tools/workbench/kernel_file/kernel.hpp"

namespace gemmdock::kernel_file {

// `wrapper` is a source that includes the file, whose extension chooses the compiler. The library's name changes with
// the file and with the headers that it includes. Throws GEMMDOCK_PLUGIN_ERROR with the compiler's messages, and
// GEMMDOCK_SYSTEM_ERROR if there is no compiler.
std::filesystem::path build_library(const SourceFile& file, const std::string& wrapper, uint32_t compute_capability);

}  // namespace gemmdock::kernel_file
