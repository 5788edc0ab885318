// Presents measured rows: as text while they come, and as summaries and files at the end.
#pragma once

#include <string>
#include <vector>

#include "tools/cli/job.hpp"
#include "tools/cli/terminal.hpp"

namespace gemmdock::cli {

// The device and the way of timing, in one line.
std::string describe_conditions(const Json& header);

// Empty for null.
std::string format_number(const Json& value, const char* format);
std::string format_time(const Json& seconds);

// Indented lines on the row's kernels and its share of the roofline; empty unless details were measured.
std::string describe_details(const Json& row);

// The rows' profiles side by side, with the cause first; empty if they have none.
std::string describe_profiles(const std::vector<Json>& rows);

// For when no table shows it: says why a row is not valid.
void report_failure(const Json& row);

// The first columns of a table, as wide as the job's problems need.
std::vector<Table::Column> problem_columns(const Job& job);

// Geometric means of each plugin's speed-ups, for each class and for all problems.
Json summarize(const std::vector<Json>& rows);
std::string summary_table(const Json& summary, const std::string& baseline);

// Fails if an output cannot be written, or would replace an input or another output.
void check_outputs(const Job& job);
// `measured` holds the rows of single plugins, which the plots show.
void write_outputs(const io::Outputs& outputs, const Json& document, const std::vector<Json>& measured);

}  // namespace gemmdock::cli
