// Calls a file's own host function: a launcher on a GPU, or a C or C++ function on the CPU.
#include <dlfcn.h>

#include "core/cuda/driver.hpp"
#include "core/support/error.hpp"
#include "tools/workbench/bench/gpu_trace.hpp"
#include "tools/workbench/kernel_file/host_compiler.hpp"
#include "tools/workbench/kernel_file/loader.hpp"
#include "tools/workbench/kernel_file/product.hpp"
#include "tools/workbench/kernel_file/signature.hpp"

namespace gemmdock::kernel_file {
namespace {

// Returns the text of a CUDA error, or null.
using EntryPoint = const char* (*)(float* const* matrices, const int32_t* sizes, const float* scalars);

// Its names have a prefix, since the file may define macros such as M.
std::string wrapper_of(const SourceFile& file, const std::string& callee, const Launch& launch, bool on_gpu) {
  constexpr std::array kValues{"matrices[0]", "matrices[1]", "matrices[2]", "sizes[0]",   "sizes[1]",  "sizes[2]",
                               "sizes[3]",    "sizes[4]",    "sizes[5]",    "scalars[0]", "scalars[1]"};
  const std::string path = std::filesystem::absolute(file.path);
  if (path.find_first_of("\"\n\r") != std::string::npos) {
    core::fail(GEMMDOCK_PLUGIN_ERROR, "a compiler cannot include {}: its path has a quote or a line break",
               core::quote(path));
  }
  std::string text;
  for (const auto& [name, value] : macros_to_define(file.functions, launch))
    text += fmt::format("#define {} {}\n", name, value);
  std::vector<std::string> values;
  values.reserve(launch.arguments.size());
  for (const Argument argument : launch.arguments) {
    values.push_back(
        argument == Argument::kStream ? "0" : fmt::format("gemmdock_{}", kValues[static_cast<size_t>(argument)]));
  }
  return text + fmt::format(
                    "#include \"{}\"\n#line 1 \"the call from gemmdock\"\n{}const char* gemmdock_entry("
                    "float* const* gemmdock_matrices, const int* gemmdock_sizes, const float* gemmdock_scalars) {{\n"
                    "  {}({});\n  return {};\n}}\n",
                    path, file.path.extension() == ".c" ? "" : "extern \"C\" ", callee, core::join(values, ", "),
                    on_gpu ? "cudaPeekAtLastError() ? cudaGetErrorString(cudaGetLastError()) : 0" : "0");
}

EntryPoint open_entry(const std::filesystem::path& library) {
  // Lazily, so that the file's main may call what is defined elsewhere.
  void* handle = dlopen(library.c_str(), RTLD_LAZY | RTLD_LOCAL);
  if (handle == nullptr) core::fail(GEMMDOCK_PLUGIN_ERROR, "{}", dlerror());  // NOLINT(concurrency-mt-unsafe)
  return reinterpret_cast<EntryPoint>(dlsym(handle, "gemmdock_entry"));
}

bench::Interval sample_launcher(const bench::Sample& sample) {
  if (!sample.is_profiled) return {bench::traced_seconds(sample.call, sample.calls)};
  sample.call();
  return {};
}

}  // namespace

void build_host_function(const SourceFile& file, const Function& function, const gemmdock_device& device,
                         Kernel& kernel) {
  Launch& launch = kernel.launch;
  if (launch.arguments.empty()) {
    const auto placed = place_arguments(function, file.functions);
    if (!placed) fail_to_place(function, file.path);
    launch.arguments = *placed;
  }
  check_matrix_types(function.name, function.parameters, launch, file.path);
  const bool on_gpu = !FileChoice{file.path, ""}.is_for_cpu();
  const std::string callee =
      launch.entry.find('<') != std::string::npos ? launch.entry : instance_of(function, launch, file.path);
  const std::filesystem::path library =
      build_library(file, wrapper_of(file, callee, launch, on_gpu), device.compute_capability);

  kernel.notes.push_back(file.path.string() + ": " + describe_assumption(function, launch));
  kernel.version = library.stem();
  kernel.descriptor = describe_callback(on_gpu ? GEMMDOCK_BACKEND_CUDA : GEMMDOCK_BACKEND_CPU);
  if (on_gpu) kernel.sampler = sample_launcher;
  // The first call opens the library, so that a crash in its constructors costs one result.
  kernel.multiply = [&launch, library, on_gpu, entry = EntryPoint{}](
                        const gemmdock_problem& problem, const gemmdock_operands& operands, void* /*stream*/) mutable {
    if (entry == nullptr) entry = open_entry(library);
    // A launcher may use any stream, so the device is idle round it.
    if (on_gpu) cuda::driver().synchronize_context();
    const std::array scalars{operands.alpha, operands.beta};
    for (int64_t item = 0; item < problem.batch; ++item) {
      const Matrices matrices = matrices_of(launch, problem, operands, item);
      if (const char* error = entry(matrices.data(), sizes_of(launch, problem).data(), scalars.data()))
        core::fail(GEMMDOCK_EXECUTION_FAILED, "{}", error);
    }
    if (on_gpu) cuda::driver().synchronize_context();
  };
}

}  // namespace gemmdock::kernel_file
