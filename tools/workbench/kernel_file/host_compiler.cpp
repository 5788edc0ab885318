#include "tools/workbench/kernel_file/host_compiler.hpp"

#include <sys/utsname.h>

#include "core/support/error.hpp"
#include "core/support/files.hpp"
#include "core/support/hash.hpp"
#include "tools/workbench/bench/process.hpp"
#include "tools/workbench/bench/toolkit.hpp"
#include "tools/workbench/kernel_file/compiler.hpp"

namespace gemmdock::kernel_file {
namespace {

namespace fs = std::filesystem;

constexpr uint64_t kMostBytes = 64 << 20;

fs::path cache_folder() {
  if (const auto cache = core::environment("XDG_CACHE_HOME")) return *cache + "/gemmdock/kernels";
  if (const auto home = core::environment("HOME")) return *home + "/.cache/gemmdock/kernels";
  core::fail(GEMMDOCK_SYSTEM_ERROR, "there is no folder for compiled kernels: set HOME or XDG_CACHE_HOME");
}

// The compiler and what follows the source on its command line.
std::vector<std::string> command_for(const SourceFile& file, uint32_t capability) {
  const bool is_c = file.path.extension() == ".c";
  if (is_c || file.path.extension() == ".cpp") {
    const std::string name = core::environment(is_c ? "CC" : "CXX").value_or(is_c ? "cc" : "c++");
    const auto compiler = bench::find_program(name);
    if (!compiler)
      core::fail(GEMMDOCK_SYSTEM_ERROR, "{} needs the compiler {}, which is missing", file.path.string(), name);
    return {*compiler,
            is_c ? "-std=gnu17" : "-std=gnu++20",
            "-O3",
            "-march=native",
            "-fopenmp",
            "-fPIC",
            "-shared",
            "-Werror=incompatible-pointer-types",
            "-Wl,-Bsymbolic",
            "-lm"};
  }
  const std::string name = core::environment("NVCC").value_or("nvcc");
  const auto nvcc = bench::find_program(name);
  if (!nvcc) {
    core::fail(
        GEMMDOCK_SYSTEM_ERROR,
        "{} has a launcher, which needs nvcc, but {} is missing: install the CUDA Toolkit, or set CUDA_HOME or NVCC",
        file.path.string(), name);
  }
  std::vector<std::string> command{*nvcc,
                                   "-std=c++20",
                                   "-O3",
                                   "--expt-relaxed-constexpr",
                                   "-Xcompiler=-fPIC",
                                   "-shared",
                                   "-Xlinker=-Bsymbolic",
                                   fmt::format("-gencode=arch=compute_{0},code=sm_{0}", architecture_of(capability))};
  for (const auto& [word, library] :
       {std::pair{"cublas", "-lcublas"}, {"cublasLt", "-lcublasLt"}, {"curand", "-lcurand"}}) {
    if (file.text.find(word) != std::string::npos) command.emplace_back(library);
  }
  command.push_back("-Xlinker=-rpath=" + (fs::canonical(*nvcc).parent_path().parent_path() / "lib64").string());
  return command;
}

// Of the content of each file that a make rule depends on.
uint64_t hash_dependencies(const std::string& rule) {
  uint64_t hash = 0;
  std::string name;
  for (size_t at = rule.find(": ") + 1; at < rule.size(); ++at) {
    const bool is_escape = rule[at] == '\\' || (rule[at] == '$' && rule[at + 1] == '$');
    if (is_escape) ++at;
    if (rule[at] != '\n' && (is_escape || rule[at] != ' ')) {
      name += rule[at];
      continue;
    }
    if (fs::is_regular_file(name)) hash = core::mix(hash ^ core::hash_text(core::read_file(name, kMostBytes)));
    name.clear();
  }
  return hash;
}

}  // namespace

fs::path build_library(const SourceFile& file, const std::string& wrapper, uint32_t compute_capability) {
  std::vector<std::string> command = command_for(file, compute_capability);
  utsname machine{};  // Machines may share a home folder, but not -march=native.
  uname(&machine);
  const std::string recipe = fmt::format("{}\n{}\n{}\n{}", core::join(command, " "), std::string(machine.nodename),
                                         fs::last_write_time(command[0]).time_since_epoch().count(), wrapper);
  const fs::path folder = cache_folder() / fmt::format("{:016x}", core::hash_text(recipe));
  const fs::path rule = folder / "dependencies.d";
  const auto current = [&] {
    const uint64_t headers = fs::exists(rule) ? hash_dependencies(core::read_file(rule, kMostBytes)) : 0;
    return folder / fmt::format("{:016x}.so", core::mix(headers ^ core::hash_text(file.text)));
  };

  fs::create_directories(folder);
  fs::path library;
  core::with_file_lock(folder / "lock", [&] {
    if (fs::exists(library = current())) return;
    const fs::path source =
        folder / ("entry" + (file.path.extension() == ".cuh" ? ".cu" : file.path.extension().string()));
    const fs::path output = folder / "output";
    core::write_file_atomically(source, wrapper);
    command.insert(command.begin() + 1, {source, "-o", output, "-MMD", "-MF", rule, "-w"});
    if (const bench::Finished finished = bench::run_program(command); !finished.succeeded) {
      core::fail(GEMMDOCK_PLUGIN_ERROR, "{} does not compile:\n{}", file.path.string(), core::trim(finished.output));
    }
    fs::rename(output, library = current());
  });
  return library;
}

}  // namespace gemmdock::kernel_file
