// Reads the kernels' signatures and the target from PTX.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "tools/workbench/kernel_file/launch_line.hpp"

namespace gemmdock::kernel_file {

struct Entry {
  std::string symbol;
  std::string name;                     // As in the source, with no parameters.
  std::vector<std::string> parameters;  // PTX types, such as "u64".
};

struct PtxSummary {
  uint32_t compute_capability = 0;  // Zero if the text is no PTX.
  bool exact_target = false;
  std::vector<Entry> entries;
};

PtxSummary summarize_ptx(const std::string& ptx);

// The entry named `wanted`, or the only one if that is empty, once its parameters are found to fit the launch's
// arguments. Throws GEMMDOCK_PLUGIN_ERROR.
const Entry& find_entry(const PtxSummary& summary, const std::string& wanted, const Launch& launch,
                        const std::string& file);

}  // namespace gemmdock::kernel_file
