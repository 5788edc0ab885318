// The problems of the conformance suite, small ones first.
#pragma once

#include <string>
#include <vector>

#include "core/registry/registry.hpp"
#include "tools/workbench/problems/workload.hpp"

namespace gemmdock::conformance {

enum class Method {
  kValidate,   // On its own data.
  kProbe,      // On the exact probes too.
  kPromise,    // Its error is also held to that of the vendor's routine.
  kExactCopy,  // A x I must equal A.
  kRepeat,     // Many runs, beside a busy stream, give one bit pattern.
  kCapture,    // Captured in a graph, and replayed on new data.
  kFarApart    // Each operand in turn is spread over more than 2^31 floats.
};

struct Case {
  std::string group;
  verify::Workload workload;
  Method method = Method::kValidate;
};

struct SuiteOptions {
  bool on_gpu = false;
  bool quick = false;         // Only small problems, as a memory checker needs.
  int64_t random_cases = -1;  // Negative for the usual number.
  uint64_t seed = 0;
};

const std::vector<std::string>& group_names();

// Those of real GEMM, and those of the other routines and types.
std::vector<Case> make_cases(const SuiteOptions& options);
std::vector<Case> make_routine_cases(const SuiteOptions& options);

// Whether the variant's claims cover the case.
bool applies(const Case& test, const core::Variant& variant);

}  // namespace gemmdock::conformance
