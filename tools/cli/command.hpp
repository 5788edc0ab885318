// A subcommand of the gemmdock program. To add one, write its file and list its factory here and in main.cpp.
#pragma once

#include <memory>
#include <string>
#include <variant>
#include <vector>

namespace gemmdock::cli {

enum ExitStatus { kSuccess = 0, kWrongResult = 1, kBadInput = 2, kSystemFailure = 3 };

// A name that starts with '-' makes an option ("-o,--output"); any other makes a positional argument. A bool is a flag,
// and a list may be given many times or, if positional, takes the rest.
struct Option {
  std::string names;
  std::variant<bool*, std::string*, std::vector<std::string>*> target;
  std::string value_name;
  std::string help;
  bool required = false;
};

using Options = std::vector<Option>;

class Command {
 public:
  virtual ~Command() = default;

  virtual Options options() = 0;
  // Where the words after "--" go, untouched by the parser. If the first word is no option, all of them go there.
  virtual std::vector<std::string>* verbatim_words() { return nullptr; }
  virtual std::string examples() const = 0;
  // Returns the exit status. A core::Error is printed, and its status decides the exit status.
  virtual int run() = 0;
};

std::unique_ptr<Command> make_run_command();
std::unique_ptr<Command> make_plugins_command();
std::unique_ptr<Command> make_devices_command();
std::unique_ptr<Command> make_families_command();
std::unique_ptr<Command> make_explain_command();
std::unique_ptr<Command> make_multiply_command();
std::unique_ptr<Command> make_tune_command();
std::unique_ptr<Command> make_new_command();
std::unique_ptr<Command> make_compare_command();
std::unique_ptr<Command> make_check_command();
std::unique_ptr<Command> make_exec_command();

}  // namespace gemmdock::cli
