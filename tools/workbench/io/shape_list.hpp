// Reads lists of problems as people and spreadsheets save them.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "tools/workbench/problems/workload.hpp"

namespace gemmdock::io {

constexpr uint64_t kMostShapeListBytes = uint64_t{32} << 20;
constexpr size_t kMostProblems = 250'000;

// The header names the columns m, n and k, and any other workload key; further columns are ignored. Fields that the
// list leaves out come from `defaults`. Both throw GEMMDOCK_INVALID_CONFIG, starting with "file:line: ".
std::vector<verify::Workload> read_shape_list(const std::filesystem::path& file, const verify::Workload& defaults = {});
std::vector<verify::Workload> parse_shape_list(const std::string& bytes, const std::string& origin,
                                               const verify::Workload& defaults = {});

}  // namespace gemmdock::io
