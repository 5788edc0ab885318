// Reads lists of problems as people, spreadsheets and other benchmarks save them.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "tools/workbench/problems/workload.hpp"

namespace gemmdock::io {

constexpr size_t kMostProblems = 250'000;

// The header names the columns m, n and k, and any other workload key. Fields that the list leaves out come from
// `defaults`. `notes` gains a message for each column and row that was ignored, unless it has that message already.
// A call log may have any length, and gives each problem once. Both throw GEMMDOCK_INVALID_CONFIG, starting with
// "file:line: ".
std::vector<verify::Workload> read_shape_list(const std::filesystem::path& file, const verify::Workload& defaults = {},
                                              std::vector<std::string>* notes = nullptr);
std::vector<verify::Workload> parse_shape_list(const std::string& bytes, const std::string& origin);

}  // namespace gemmdock::io
