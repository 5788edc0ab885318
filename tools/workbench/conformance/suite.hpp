// Runs the cases of the conformance suite.
#pragma once

#include <span>
#include <vector>

#include "core/check/cases.hpp"
#include "core/measure/validation.hpp"

namespace gemmdock::check {

// Updates the findings that are still ok, one for each contender, each of which is a single variant. `vendor` is the
// SGEMM that the fp32 promise refers to.
void run_case(measure::Bench& bench, const Case& test, std::span<const measure::Contender> contenders,
              const measure::Contender& vendor, std::vector<measure::Finding>& findings);

// The simplest problem, near one that validation failed, on which the contender shows the same fault.
verify::Workload shrink(measure::Bench& bench, const Case& test, const measure::Contender& contender,
                        const measure::Finding& failure);

}  // namespace gemmdock::check
