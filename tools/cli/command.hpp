// The subcommands of the gemmdock program. To add one, write its file and list it here and in main.cpp.
#pragma once

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <string>
#include <vector>

#include "tools/workbench/io/json.hpp"

namespace gemmdock::cli {

using io::field, io::has, io::integer_at, io::is_true, io::Json, io::number_at, io::text_at, io::text_of;

enum ExitStatus { kSuccess = 0, kWrongResult = 1, kBadInput = 2, kSystemFailure = 3 };

using Words = std::vector<std::string>;

// Fills the variables behind the options of `app`. Throws CLI::ParseError, which is also how --help ends.
void parse(CLI::App& app, const Words& words);

// Each declares its options, parses its words and returns the exit status. A core::Error's status decides that too.
using Command = int(CLI::App& app, const Words& words);
Command run_command, multiply_command, exec_command, tune_command, explain_command, compare_command, check_command,
    new_command, plugins_command, devices_command, families_command, doctor_command;

}  // namespace gemmdock::cli
