// `gemmdock exec --summary`: the table that the drop-ins fill, and its text.
#pragma once

#include <string>

#include "tools/dropin/common/summary_table.hpp"

namespace gemmdock::cli {

// A temporary file. Throws GEMMDOCK_SYSTEM_ERROR.
class SummaryFile {
 public:
  SummaryFile();
  ~SummaryFile();
  SummaryFile(const SummaryFile&) = delete;
  SummaryFile& operator=(const SummaryFile&) = delete;

  const std::string& path() const { return path_; }
  const dropin::SummaryTable& table() const { return *table_; }

 private:
  std::string path_;
  dropin::SummaryTable* table_ = nullptr;
};

std::string summary_text(const dropin::SummaryTable& table);

}  // namespace gemmdock::cli
