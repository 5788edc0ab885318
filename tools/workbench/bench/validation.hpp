// Runs contenders on shared data, judges their results against one reference, and names the cause of a failure.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "tools/workbench/bench/bench.hpp"

namespace gemmdock::bench {

enum class Status {
  kOk,
  kWrong,
  kDeclined,
  kFailed,     // The plugin reported an error, recorded an illegal plan, or crashed.
  kNoResource  // Memory ran out.
};

const char* to_string(Status status);

struct Finding {
  Status status = Status::kOk;
  std::string cause;
  core::Outcome outcome;
  verify::Verdict verdict;  // On the workload's own data.
  double recomputed_share = 0;
  uint64_t fingerprint = 0;  // Of the start of the latest result.
  double seconds = 0;        // That the latest call took, roughly.
  bool reads_c = false;      // It needs a finite C at beta = 0, which its ReadingC::kNoted lets it have.

  bool ok() const { return status == Status::kOk; }
  void set(Status new_status, std::string new_cause);
  void set(const core::Error& error);
  // Makes reading C a fault, once there is nothing more to learn.
  void conclude();
  // The cause without its particulars.
  std::string fault() const;
};

// What C holds before a call with beta = 0.
uint32_t prefill_for(const Contender& contender, const Finding& finding);

struct ValidationOptions {
  // Also run the problem on exact integers and on single products, which see faults that a bound on real data cannot.
  bool probes = true;
  bool whole = false;  // Check every element against OpenBLAS, however large the problem.
};

// The most exact class that a variant claims, as a GEMMDOCK_CLASS_* bit.
uint32_t class_of(const core::Variant* variant);

// Whether the variant that ran has a callback. The host submits launches and fills itself.
bool can_leave_its_stream(const Bench& bench, const Finding& finding);

// Updates the findings that are still ok, one for each contender. Leaves the workload's own data on the bench.
void validate(Bench& bench, const verify::Workload& workload, std::span<const Contender> contenders,
              std::vector<Finding>& findings, const ValidationOptions& options);

}  // namespace gemmdock::bench
