// Adds up the outcomes of `gemmdock check` for each variant.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "tools/cli/job.hpp"

namespace gemmdock::cli {

struct Score {
  std::string variant, file;
  int64_t passed = 0, failed = 0, declined = 0, skipped = 0, out_of_memory = 0;
  std::string first_refusal{};
  std::vector<Json> failures{};  // The first of each kind.
  std::map<std::string, size_t> place_of_fault{};
  std::vector<Json> left_out{};  // For time. They count as skipped.
  bool is_excused = false;       // It may decline everything here, since a variant beside it does not.

  void add(const Json& outcome);
  bool conforms() const;
  std::string verdict() const;
  Json json() const;
};

std::string score_text(const std::vector<Score>& scores);

}  // namespace gemmdock::cli
