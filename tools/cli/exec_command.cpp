// `gemmdock exec`: becomes the program, with the drop-ins preloaded, so signals and the exit status are the program's
// own. For a summary it waits for the program instead, and then ends in the same way.
#include <csignal>
#include <cstdlib>

#include "core/config/settings.hpp"
#include "core/registry/registry.hpp"
#include "core/support/error.hpp"
#include "tools/cli/command.hpp"
#include "tools/cli/program.hpp"
#include "tools/cli/summary.hpp"

namespace gemmdock::cli {
namespace {

namespace fs = std::filesystem;

void set_if_given(const char* variable, const std::string& value) {
  if (!value.empty() && setenv(variable, value.c_str(), 1) != 0) throw std::bad_alloc();
}

// The program may change its folder before it first multiplies.
void make_absolute(const char* variable) {
  if (const auto path = core::environment(variable)) set_if_given(variable, fs::absolute(*path));
}

// After what the user preloads, since a sanitizer must come first.
void append(const char* variable, const std::string& entry) {
  const auto old = core::environment(variable);
  set_if_given(variable, old ? *old + ':' + entry : entry);
}

void preload_drop_ins() {
  const fs::path folder = core::builtin_plugin_folder().parent_path().parent_path();
  if (folder.string().find_first_of(":;$") != std::string::npos) {
    core::fail(GEMMDOCK_SYSTEM_ERROR, "the loader cannot preload from {}: its name holds ':', ';' or '$'",
               folder.string());
  }
  // LD_PRELOAD splits at spaces, but LD_LIBRARY_PATH does not.
  const bool by_name = folder.string().find(' ') != std::string::npos;
  if (by_name) append("LD_LIBRARY_PATH", folder);

  bool found = false;
  for (const char* name : {"libgemmdock_cublas.so", "libgemmdock_blas.so"}) {
    if (!fs::exists(folder / name)) continue;  // The first needs the CUDA Toolkit to be built.
    append("LD_PRELOAD", by_name ? name : folder / name);
    found = true;
  }
  // A program built with AddressSanitizer would refuse to start, for fear that a preloaded library replaces malloc.
  append("ASAN_OPTIONS", "verify_asan_link_order=0");
  if (!found) core::fail(GEMMDOCK_SYSTEM_ERROR, "{} holds no drop-in library", folder.string());
}

class ExecCommand {
 public:
  int run(CLI::App& app, const Words& words) {
    app.add_option("--log", log_, "Append each shape, its count and who served it; or `stderr`")->type_name("FILE");
    app.add_flag("--verify", verify_, "Check a sample of the GPU's calls against FP64, beside cuBLAS");
    app.add_flag("--summary", summary_, "When the program ends, show what was served and what that gained");
    app.add_option("--config", config_, "A YAML config")->type_name("FILE");
    app.add_option("--accuracy", accuracy_, "strict, fp32 or tf32")->type_name("CLASS");
    app.add_option("--plugin", plugin_, "Use only this plugin or variant")->type_name("NAME");
    app.add_option("--device", device_, "Where BLAS calls on host matrices run: cpu or cuda:N")->type_name("DEVICE");
    app.add_option("--workspace-cap", workspace_cap_, "The most GPU memory that gemmdock may take, such as 512MiB")
        ->type_name("SIZE");
    app.footer(
        "Examples:\n"
        "  gemmdock exec --summary -- python train.py\n  gemmdock exec --log calls.csv --verify -- ./solver input.dat");
    // What follows "--" is the program's. So is everything, if the first word is no option.
    const bool has_options = !words.empty() && words.front().starts_with('-');
    const auto end = has_options ? std::ranges::find(words, "--") : words.begin();
    program_.assign(has_options && end != words.end() ? end + 1 : end, words.end());
    parse(app, {words.begin(), end});

    if (program_.empty())
      core::fail(GEMMDOCK_INVALID_ARGUMENT, "name a program: gemmdock exec -- PROGRAM [ARGUMENT...]");
    pass_on_flags();
    preload_drop_ins();

    if (!summary_) become_program(program_);
    end_like_program(run_and_summarize());
  }

 private:
  int run_and_summarize() const {
    const SummaryFile file;
    set_if_given(dropin::kSummaryVariable, file.path());
    const int wait_status = wait_for_program(program_);
    std::signal(SIGPIPE, SIG_IGN);  // A reader that has gone must not change the status.
    std::fputs(summary_text(file.table()).c_str(), stderr);
    return wait_status;
  }

  // A mistyped flag stops here. A bad variable or config is left to the drop-ins, which warn and forward.
  void pass_on_flags() const {
    if (!accuracy_.empty()) core::parse_accuracy(accuracy_);
    if (!device_.empty()) core::parse_device(device_);
    if (!workspace_cap_.empty() && !core::parse_bytes(workspace_cap_)) {
      core::fail(GEMMDOCK_INVALID_ARGUMENT, "--workspace-cap must be a size such as 512MiB, but is {}",
                 core::quote(workspace_cap_));
    }
    set_if_given("GEMMDOCK_LOG", log_);
    set_if_given("GEMMDOCK_VERIFY", verify_ ? "1" : "");
    set_if_given("GEMMDOCK_CONFIG", config_);
    set_if_given("GEMMDOCK_ACCURACY", accuracy_);
    set_if_given("GEMMDOCK_PLUGIN", plugin_);
    set_if_given("GEMMDOCK_DEVICE", device_);
    set_if_given("GEMMDOCK_WORKSPACE_CAP", workspace_cap_);

    make_absolute("GEMMDOCK_CONFIG");
    if (core::is_plugin_path(core::environment("GEMMDOCK_PLUGIN").value_or(""))) make_absolute("GEMMDOCK_PLUGIN");
    if (const auto log = core::environment("GEMMDOCK_LOG"); log != "stderr" && log != "1" && log != "0")
      make_absolute("GEMMDOCK_LOG");
  }

  std::vector<std::string> program_;
  std::string log_, config_, accuracy_, plugin_, device_, workspace_cap_;
  bool verify_ = false, summary_ = false;
};

}  // namespace

int exec_command(CLI::App& app, const Words& words) { return ExecCommand().run(app, words); }

}  // namespace gemmdock::cli
