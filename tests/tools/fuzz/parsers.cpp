// libFuzzer targets for the parsers. FUZZ_TARGET names one; each may only succeed or throw core::Error.
#include <sys/mman.h>

#include <cstdio>
#include <cstdlib>
#include <map>

#include "core/config/settings.hpp"
#include "core/registry/library.hpp"
#include "core/select/tuning.hpp"
#include "core/support/descriptor.hpp"
#include "core/support/error.hpp"
#include "core/support/text.hpp"
#include "tools/workbench/io/json.hpp"
#include "tools/workbench/io/npy.hpp"
#include "tools/workbench/io/run_config.hpp"
#include "tools/workbench/io/shape_list.hpp"
#include "tools/workbench/kernel_file/launch_line.hpp"
#include "tools/workbench/kernel_file/ptx.hpp"

namespace gemmdock {
namespace {

// For the parsers that take a path.
std::string as_file(const std::string& bytes) {
  static const core::Descriptor file(memfd_create("input", 0));
  if (ftruncate(file.get(), 0) != 0 || lseek(file.get(), 0, SEEK_SET) != 0 || !file.write_all(bytes)) std::abort();
  return fmt::format("/proc/self/fd/{}", file.get());
}

void config(const std::string& bytes) {
  const core::yaml::Node root = core::yaml::parse(bytes, "input.yaml");
  core::make_settings(root, io::kRunConfigKeys);
  // A problem may name a shape list, and the fuzzer must not open paths that it invents.
  if (const auto problems = root.find("problems")) {
    for (const core::yaml::Node& problem : problems->items()) {
      if (problem.is_map() && problem.find("file")) return;
    }
  }
  io::read_run_config(root);
}

void shapes(const std::string& bytes) { io::parse_shape_list(bytes, "input.csv"); }
void npy(const std::string& bytes) { io::decode_npy(bytes, nullptr, "input.npy", true); }
void json(const std::string& bytes) { io::parse_json(bytes, "input.json"); }
void tuning(const std::string& bytes) { core::read_tuning(as_file(bytes)); }
void elf(const std::string& bytes) { core::check_elf_file(as_file(bytes)); }

void workload(const std::string& bytes) { verify::parse_workload(bytes); }

void kernel(const std::string& bytes) {
  kernel_file::parse_launches(kernel_file::find_launch_lines(bytes, "input.ptx", "//"));
  kernel_file::summarize_ptx(bytes);
}

auto chosen_target() {
  const std::map<std::string, void (*)(const std::string&)> targets{
      {"config", config}, {"shapes", shapes}, {"npy", npy},           {"json", json},
      {"tuning", tuning}, {"elf", elf},       {"workload", workload}, {"kernel", kernel}};
  const auto found = targets.find(core::environment("FUZZ_TARGET").value_or(""));
  if (found == targets.end()) {
    std::fputs("set FUZZ_TARGET to config, shapes, npy, json, tuning, elf, workload or kernel\n", stderr);
    std::_Exit(2);
  }
  return found->second;
}

}  // namespace
}  // namespace gemmdock

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static const auto target = gemmdock::chosen_target();
  try {
    target(std::string(data, data + size));
  } catch (const gemmdock::core::Error& error) {
    if (*error.what() == '\0') std::abort();
  }
  return 0;
}
