// Picks a variant: an explicit choice, then the first matching rule, then a tuning record, then the lowest estimate.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/select/candidates.hpp"
#include "core/select/tuning.hpp"

namespace gemmdock::core {

struct Request {
  Accuracy accuracy = Accuracy::kFp32;
  std::vector<const Variant*> named;     // The explicit choice, from Registry::resolve; empty for none.
  std::vector<const Variant*> excluded;  // Variants that failed to load.
  bool only_if_faster = false;           // See GEMMDOCK_CALL_ONLY_IF_FASTER.
  bool no_fallback = false;              // See GEMMDOCK_CALL_NO_FALLBACK.
};

struct Selection {
  enum class Source { kExplicit, kRule, kTuning, kEstimate, kBaseline };

  Candidate chosen;  // Its variant is null when nothing accepts.
  Source source = Source::kEstimate;
  std::string explanation;            // Why it was chosen, or why nothing was.
  std::vector<Candidate> candidates;  // Those that accept, fastest first; then the rest, each with its reason.
};

class Selector {
 public:
  // Throws GEMMDOCK_INVALID_CONFIG if a rule names an unknown plugin.
  Selector(Registry& registry, const std::vector<Rule>& rules, TuningTable tuning = {});

  // `device_name` finds the tuning records.
  [[nodiscard]] Selection select(const gemmdock_problem& problem, const gemmdock_device& device,
                                 std::string_view device_name, const Request& request) const;

  // The lowest estimate of a vendor's library; infinite if none accepts.
  [[nodiscard]] double baseline_seconds(gemmdock_problem problem, const gemmdock_device& device,
                                        Accuracy accuracy) const;

  [[nodiscard]] const TuningTable& tuning() const { return tuning_; }

 private:
  struct ResolvedRule {
    Rule rule;
    std::vector<const Variant*> variants;
  };

  bool apply_rules(const gemmdock_problem& problem, const gemmdock_device& device, const Request& request,
                   Selection& selection) const;
  bool apply_tuning(const TuningKey& key, Selection& selection) const;

  std::vector<const Variant*> variants_;
  std::vector<ResolvedRule> rules_;
  TuningTable tuning_;
};

}  // namespace gemmdock::core
