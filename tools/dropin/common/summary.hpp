// Counts a drop-in's calls for `gemmdock exec --summary`.
#pragma once

#include <string_view>

#include "tools/dropin/common/summary_table.hpp"

namespace gemmdock::dropin {

// Null unless a summary is asked for, and its file can be mapped. The mapping stays for good, also across a fork.
SummaryTable* map_summary() noexcept;

struct CountedCall {
  core::ProblemKey problem;
  bool is_for_cublas = false;
  std::string_view served_by, reason;
  uint64_t workspace_bytes = 0;
  double estimated_seconds = 0;
};

// Returns the row that counts it; null for an empty shape.
SummaryRow* count_call(SummaryTable& table, const CountedCall& call) noexcept;

}  // namespace gemmdock::dropin
