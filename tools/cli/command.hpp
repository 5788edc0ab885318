// A subcommand of the gemmdock program. To add one, write its file and list its factory here and in main.cpp.
#pragma once

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <memory>
#include <string>
#include <vector>

#include "tools/workbench/io/json.hpp"

namespace gemmdock::cli {

using io::field, io::has, io::integer_at, io::is_true, io::Json, io::number_at, io::text_at, io::text_of;

enum ExitStatus { kSuccess = 0, kWrongResult = 1, kBadInput = 2, kSystemFailure = 3 };

class Command {
 public:
  virtual ~Command() = default;

  virtual void add_options(CLI::App& app) = 0;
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
