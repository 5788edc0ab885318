// Validates and times a job's plugins on its problems, in a worker. `run`, `compare` and `tune` are views of this.
#pragma once

#include <functional>
#include <vector>

#include "tools/cli/job.hpp"

namespace gemmdock::cli {

class Session;

constexpr const char* kResultsFormat = "gemmdock results";
constexpr int kResultsVersion = 1;

struct Observer {
  // The device, the versions and the contenders' names. Called once, before any row.
  std::function<void(const Json& header)> begin;
  // One row for each contender, in their order, but for those of a pattern that decline.
  std::function<void(size_t problem, const std::vector<Json>& rows)> rows;
  // Runs in the worker.
  std::function<bool(Session&, const verify::Workload&)> should_skip{};
};

// Speed-ups refer to the config's baseline, which joins the plugins, or else to the first vendor library among them.
// With `first_is_baseline` they refer to the first plugin, and each choice must stand for one contender.
void measure_job(const Job& job, const Observer& observer, bool first_is_baseline = false);

// The fields that name a problem.
Json describe(const verify::Workload& workload);

// Each valid row has a time, and so has that of a kernel file whose one fault is to read C.
inline bool is_timed(const Json& row) { return is_true(row, "valid") || number_at(row, "seconds") > 0; }

// The worst of the rows' statuses.
int exit_status_of(const std::vector<Json>& rows);

}  // namespace gemmdock::cli
