// The HTML report of `run` and `compare`: one page that needs no other file.
#pragma once

#include <string>
#include <vector>

#include "core/formats/json.hpp"

namespace gemmdock::cli {

// `measured` holds one row for each plugin and problem.
std::string html_report(const formats::Json& document, const std::vector<formats::Json>& measured);
std::string speed_against_size(const formats::Json& document, const std::vector<formats::Json>& measured);

}  // namespace gemmdock::cli
