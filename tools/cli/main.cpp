#include "core/support/error.hpp"
#include "core/support/text.hpp"
#include "tools/cli/command.hpp"
#include "tools/cli/terminal.hpp"

namespace gemmdock::cli {
namespace {

struct Entry {
  const char* name;
  const char* summary;
  Command* command;
};

constexpr Entry kCommands[] = {
    {"run", "Validate and time plugins on problems", run_command},
    {"multiply", "Multiply matrices in .npy files", multiply_command},
    {"exec", "Run a program with the drop-ins preloaded", exec_command},
    {"tune", "Measure the variants, and store the winners", tune_command},
    {"explain", "Show which variant a problem gets, why, and its plan", explain_command},
    {"compare", "Tell whether B is faster than A, with a confidence interval", compare_command},
    {"check", "Run the conformance suite on plugins", check_command},
    {"new", "Start a plugin in a new folder", new_command},
    {"doctor", "Check the driver, the GPU and the libraries, and say what to mend", doctor_command},
    {"plugins", "List the plugins, and the files that were rejected", plugins_command},
    {"devices", "List the devices", devices_command},
    {"families", "List the families of test data", families_command},
};

std::string overview() {
  std::string text = "FP32 matrix multiplication through plugins, validated against OpenBLAS.\n\n";
  text += "Usage: gemmdock COMMAND [OPTIONS]\n\nCommands:\n";
  for (const Entry& entry : kCommands) text += fmt::format("  {:<12}{}\n", entry.name, entry.summary);
  return text +
         "\nExamples:\n"
         "  gemmdock run --shape 4096x4096x4096\n"
         "  gemmdock multiply a.npy b.npy -o c.npy\n"
         "  gemmdock compare cublas my_kernel.cu\n"
         "  gemmdock COMMAND --help\n"
         "\nExit status: 0 success; 1 a wrong result or a regression; 2 bad input; 3 a device or system failure.\n";
}

int run(const std::string& name, const Words& words) {
  std::vector<std::string> names;
  for (const Entry& entry : kCommands) names.emplace_back(entry.name);
  const Entry& entry = kCommands[core::index_of_name("command", name, names)];
  CLI::App app(entry.summary, "gemmdock " + name);
  try {
    return entry.command(app, words);
  } catch (const CLI::CallForHelp&) {
    print(app.help());
    return kSuccess;
  } catch (const CLI::ParseError& error) {
    core::fail(GEMMDOCK_INVALID_ARGUMENT, "{}; see `gemmdock {} --help`", error.what(), name);
  }
}

int dispatch(const std::vector<std::string>& arguments) {
  if (arguments.empty()) {
    std::fputs(overview().c_str(), stderr);
    return kBadInput;
  }
  const std::string& first = arguments.front();
  if (first == "help" && arguments.size() > 1) return run(arguments[1], {"--help"});
  if (first == "help" || first == "--help" || first == "-h" || first == "--version") {
    print(first == "--version" ? "gemmdock " GEMMDOCK_VERSION "\n" : overview());
    return kSuccess;
  }
  return run(first, {arguments.begin() + 1, arguments.end()});
}

bool is_bad_input(gemmdock_status status) {
  return status == GEMMDOCK_INVALID_ARGUMENT || status == GEMMDOCK_INVALID_CONFIG || status == GEMMDOCK_NOT_SUPPORTED ||
         status == GEMMDOCK_PLUGIN_ERROR;
}

}  // namespace

void parse(CLI::App& app, const Words& words) {
  // Each use of a list's option gives one value, so that the word after it may be positional.
  for (CLI::Option* option : app.get_options()) {
    if (option->get_allow_extra_args() && option->nonpositional())
      option->expected(1)->allow_extra_args(false)->take_all();
  }
  app.parse(Words(words.rbegin(), words.rend()));
  // Commands take an empty value for an absent flag, so a script's unset variable would pass unseen.
  for (const CLI::Option* option : app.get_options()) {
    if (std::ranges::count(option->results(), "") > 0)
      core::fail(GEMMDOCK_INVALID_ARGUMENT, "the value of {} is empty", option->get_name(false, true));
  }
}

}  // namespace gemmdock::cli

int main(int count, char** values) {
  using namespace gemmdock;
  try {
    return cli::dispatch({values + 1, values + count});
  } catch (const core::Error& error) {
    cli::say(error.what());
    return cli::is_bad_input(error.status()) ? cli::kBadInput : cli::kSystemFailure;
  } catch (const std::bad_alloc&) {
    cli::say("out of host memory");
  } catch (const std::exception& error) {
    cli::say(error.what());
  }
  return cli::kSystemFailure;
}
