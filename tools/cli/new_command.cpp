#include <sys/stat.h>

#include <algorithm>
#include <cctype>

#include "core/support/descriptor.hpp"
#include "core/support/error.hpp"
#include "core/support/files.hpp"
#include "core/support/text.hpp"
#include "tools/cli/command.hpp"
#include "tools/cli/templates.hpp"
#include "tools/cli/terminal.hpp"

namespace gemmdock::cli {
namespace {

void check_plugin_name(const std::string& name) {
  constexpr size_t kLongest = 128;
  const auto is_allowed = [](unsigned char letter) { return std::isalnum(letter) != 0 || letter == '_'; };
  if (name.empty() || name.size() > kLongest || std::isdigit(static_cast<unsigned char>(name.front())) != 0 ||
      !std::all_of(name.begin(), name.end(), is_allowed)) {
    core::fail(GEMMDOCK_INVALID_ARGUMENT,
               "the name {} is no identifier: use up to {} letters, digits and '_', and start with no digit",
               core::quote(name), kLongest);
  }
  for (const char* reserved :
       {"auto", "all", "baseline", "clean", "help", "install", "package", "preinstall", "edit_cache", "rebuild_cache",
        "ALL_BUILD", "ZERO_CHECK", "debug", "optimized", "general"}) {
    if (name == reserved)
      core::fail(GEMMDOCK_INVALID_ARGUMENT, "the name {} is reserved by gemmdock or CMake", core::quote(name));
  }
}

class NewCommand {
 public:
  int run(CLI::App& app, const Words& words) {
    app.add_option("NAME", name_, "The plugin's name, and that of the folder to make")->type_name("")->required();
    app.add_option("--backend", backend_, "cuda (default) or cpu")->type_name("BACKEND");
    app.add_option("--language", language_, "Of the launch policy: c++ (default) or c")->type_name("LANGUAGE");
    app.footer(
        "Examples:\n"
        "  gemmdock new my_kernel\n  gemmdock new my_loops --backend cpu --language c");
    parse(app, words);

    check_plugin_name(name_);
    core::index_of_name("backend", backend_, {"cuda", "cpu"});
    core::index_of_name("language", language_, {"c++", "c"});
    constexpr mode_t kOpenToAll = 0777;
    if (mkdir(name_.c_str(), kOpenToAll) != 0) {
      if (errno == EEXIST) core::fail(GEMMDOCK_INVALID_ARGUMENT, "{} already exists; choose another name", name_);
      core::fail(GEMMDOCK_SYSTEM_ERROR, "cannot make the folder {}: {}", name_, core::errno_text());
    }
    try {
      write_files();
    } catch (const core::Error&) {
      std::error_code ignored;
      std::filesystem::remove_all(name_, ignored);
      throw;
    }
    print(
        fmt::format("Wrote {0}/. To build and check it:\n"
                    "  cmake -S {0} -B {0}/build -DCMAKE_PREFIX_PATH={1}\n"
                    "  cmake --build {0}/build\n"
                    "  gemmdock check {0}/build/{0}.so\n"
                    "  gemmdock compare baseline {0}/build/{0}.so\n",
                    name_, shell_word(core::own_binary().parent_path().parent_path())));
    return kSuccess;
  }

 private:
  void write_files() const {
    const bool in_c = language_ == "c";
    const bool has_kernel = backend_ == "cuda";
    const std::string source = name_ + (in_c ? ".c" : ".cpp");
    const auto write = [&](const std::string& file, const std::string& template_name) {
      const std::string text =
          fill_template(template_name, {{"C_WORK", fill_template(backend_ + ".c")},
                                        {"CPU_PRODUCT", fill_template("cpu_product")},
                                        {"LANGUAGE", in_c ? "C" : "CXX"},
                                        {"FILES", "SOURCES " + source + (has_kernel ? " KERNELS @NAME@.cu" : "")},
                                        {"NAME", name_}});
      core::write_file_atomically(std::filesystem::path(name_) / file, text);
    };
    write("CMakeLists.txt", "CMakeLists.txt");
    write(source, in_c ? "plugin.c" : backend_ + ".cpp");
    if (has_kernel) write(name_ + ".cu", "kernel.cu");
  }

  std::string name_, backend_ = "cuda", language_ = "c++";
};

}  // namespace

int new_command(CLI::App& app, const Words& words) { return NewCommand().run(app, words); }

}  // namespace gemmdock::cli
