// Compiles CUDA C++ with NVRTC, which is opened on first use and needs no GPU.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

#include "tools/workbench/kernel_file/launch_line.hpp"

namespace gemmdock::kernel_file {

struct Compiled {
  std::string ptx, cubin;
  std::string symbol;  // Of a kernel that was named as an instance of a template.
  std::string warnings;
};

// "90a": with the instructions of that GPU alone. Zero, for no GPU, stands for 8.0.
std::string architecture_of(uint32_t compute_capability);

// Throws GEMMDOCK_PLUGIN_ERROR with the compiler's messages, and GEMMDOCK_SYSTEM_ERROR if there is no NVRTC.
Compiled compile(const std::string& source, const std::filesystem::path& file, const Launch& launch,
                 uint32_t compute_capability);

}  // namespace gemmdock::kernel_file
