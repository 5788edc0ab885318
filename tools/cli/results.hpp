// Presents measured rows: as text while they come, and as summaries and files at the end.
#pragma once

#include <string>
#include <vector>

#include "tools/cli/job.hpp"
#include "tools/cli/terminal.hpp"
#include "tools/workbench/io/json.hpp"

namespace gemmdock::cli {

// The device and the way of timing, in one line.
std::string describe_conditions(const io::Json& header);

// Empty for null.
std::string format_number(const io::Json& value, const char* format);
std::string format_time(const io::Json& seconds);

// Indented lines on the row's kernels and its share of the roofs; empty unless details were measured.
std::string describe_details(const io::Json& row);

// For when no table shows it: says why a row is not valid.
void report_failure(const io::Json& row);

// The first columns of a table, as wide as the job's problems need.
std::vector<Table::Column> problem_columns(const Job& job);

// Geometric means of each plugin's speed-ups, for each class and for all problems.
io::Json summarize(const std::vector<io::Json>& rows);
std::string summary_table(const io::Json& summary, const std::string& baseline);

// Fails if an output cannot be written, or would replace an input or another output.
void check_outputs(const Job& job);
// `measured` holds the rows of single plugins, which the plots show.
void write_outputs(const io::Outputs& outputs, const io::Json& document, const std::vector<io::Json>& measured);

}  // namespace gemmdock::cli
