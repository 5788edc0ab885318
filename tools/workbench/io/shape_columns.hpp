// What the columns of a shape list mean, under our names and those of other benchmarks.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "tools/workbench/problems/workload.hpp"

namespace gemmdock::io {

using Cells = std::vector<std::string>;

// In lower case, without spaces and the marks that join words.
std::string letters_of(std::string_view name);

class ShapeColumns {
 public:
  // Throws if a header names a key twice.
  explicit ShapeColumns(Cells titles);

  bool is_header() const;
  const Cells& titles() const { return titles_; }
  bool is_call_log() const { return has_title("log_version"); }
  // A log has a row for each process and minute, and CUTLASS's profiler one for each kernel.
  bool repeats_problems() const { return is_call_log() || has_title("OperationKind"); }

  // Throws, naming the key and the value.
  verify::Workload read(const Cells& cells, verify::Workload defaults);

  // The columns that read() has passed over, and those whose element type it has replaced.
  std::vector<std::string> notes() const;

 private:
  bool has_title(std::string_view title) const;
  void read_operands(const Cells& cells, verify::Workload& workload);
  void read_routine(const Cells& cells, verify::Workload& workload);

  Cells titles_, keys_;           // A key is empty for a column that is not ours.
  std::vector<size_t> operands_;  // The columns A, B and C, which may hold CUTLASS's "f32:row".
  std::vector<bool> is_ignored_;
  std::map<size_t, std::string> misfits_;  // By column, why the first value that was ignored is unknown.
  std::string other_type_;
};

}  // namespace gemmdock::io
