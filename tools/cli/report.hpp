// The HTML report of `run` and `compare`: one page that needs no other file.
#pragma once

#include <string>
#include <vector>

#include "tools/cli/command.hpp"

namespace gemmdock::cli {

// `measured` holds one row for each plugin and problem.
std::string html_report(const Json& document, const std::vector<Json>& measured);
std::string speed_against_size(const Json& document, const std::vector<Json>& measured);

}  // namespace gemmdock::cli
