// What each kind of kernel file is built from, and what it is built into.
#pragma once

#include <filesystem>
#include <functional>
#include <gemmdock/plugin.hpp>

#include "tools/workbench/bench/contender.hpp"
#include "tools/workbench/kernel_file/launch_line.hpp"
#include "tools/workbench/kernel_file/source.hpp"

namespace gemmdock::kernel_file {

struct SourceFile {
  std::filesystem::path path;
  std::string text;
  std::vector<Function> functions;
};

// One combination of a sweep, with everything that its descriptor points to. The variant's data is this.
struct Kernel {
  Launch launch;
  gemmdock_plugin descriptor{};
  std::string plugin_name, version, variant_name;
  std::vector<gemmdock_image> images;
  std::array<gemmdock_variant, 1> variants{};
  std::vector<std::string> notes;  // What was assumed, and the compiler's warnings.

  std::string symbol, ptx, cubin;                                                                 // Of a bare kernel.
  std::function<void(const gemmdock_problem&, const gemmdock_operands&, void* stream)> multiply;  // Of the others.
  bench::Sampler sampler;
};

// Each sets the descriptor's backend and functions. They throw GEMMDOCK_PLUGIN_ERROR for a fault of the file.
void build_bare_kernel(const SourceFile& file, const gemmdock_device& device, Kernel& kernel);
void build_host_function(const SourceFile& file, const Function& function, const gemmdock_device& device,
                         Kernel& kernel);
void build_python_function(const SourceFile& file, const gemmdock_device& device, double timeout_seconds,
                           Kernel& kernel);

// A descriptor whose plan is one callback to the kernel's `multiply`.
gemmdock_plugin describe_callback(uint32_t backend);

}  // namespace gemmdock::kernel_file
