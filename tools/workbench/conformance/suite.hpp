// Runs the cases of the conformance suite.
#pragma once

#include <span>
#include <vector>

#include "tools/workbench/bench/validation.hpp"
#include "tools/workbench/conformance/cases.hpp"

namespace gemmdock::conformance {

// Updates the findings that are still ok, one for each contender, each of which is a single variant. `vendor` is the
// library that the fp32 promise refers to.
void run_case(bench::Bench& bench, const Case& test, std::span<const bench::Contender> contenders,
              const bench::Contender& vendor, std::vector<bench::Finding>& findings);

// The simplest problem, near one that validation failed, on which the contender shows the same fault.
verify::Workload shrink(bench::Bench& bench, const Case& test, const bench::Contender& contender,
                        const bench::Finding& failure);

}  // namespace gemmdock::conformance
