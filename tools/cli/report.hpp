// The HTML report of `run` and `compare`: one page that needs no other file.
#pragma once

#include <string>
#include <vector>

#include "tools/workbench/io/json.hpp"

namespace gemmdock::cli {

// `measured` holds one row for each plugin and problem.
std::string html_report(const io::Json& document, const std::vector<io::Json>& measured);
std::string speed_against_size(const io::Json& document, const std::vector<io::Json>& measured);

}  // namespace gemmdock::cli
