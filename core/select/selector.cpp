#include "core/select/selector.hpp"

#include <algorithm>
#include <limits>

#include "core/problem/problem.hpp"
#include "core/select/tuning_file.hpp"
#include "core/support/error.hpp"

namespace gemmdock::core {
namespace {

using Source = Selection::Source;
using Variants = std::vector<const Variant*>;

bool contains(const Range& range, int64_t value) {
  return value >= range.min && value <= range.max && value % range.multiple_of == 0;
}

bool matches(const Rule& rule, const gemmdock_problem& problem) {
  const bool transpose_a = problem.transpose_a != 0;
  const bool transpose_b = problem.transpose_b != 0;
  return contains(rule.m, problem.m) && contains(rule.n, problem.n) && contains(rule.k, problem.k) &&
         contains(rule.batch, problem.batch) && rule.transpose_a.value_or(transpose_a) == transpose_a &&
         rule.transpose_b.value_or(transpose_b) == transpose_b;
}

bool has_class(const Variant& variant, uint32_t classes) { return (variant.traits.accuracy_classes & classes) != 0; }

template <class Test>
Variants keep_if(Variants variants, const Test& test) {
  std::erase_if(variants, [&](const Variant* variant) { return !test(*variant); });
  return variants;
}

// Of the variants that a user named, those nearest the class asked for. A plugin's name never stands for a less
// accurate variant merely because a more accurate one declines.
Variants nearest_in_class(const Variants& named, Accuracy accuracy) {
  Variants nearest = keep_if(named, [&](const Variant& variant) { return serves(variant, accuracy); });
  if (nearest.empty()) {
    nearest = keep_if(
        named, [](const Variant& variant) { return has_class(variant, GEMMDOCK_CLASS_STRICT | GEMMDOCK_CLASS_FP32); });
  }
  return nearest.empty() ? named : nearest;
}

// A rule names its variant, so a strict one may serve fp32; but a rule never lowers the accuracy.
bool rule_may_use(const Variant& variant, Accuracy accuracy) {
  return serves(variant, accuracy) || has_class(variant, GEMMDOCK_CLASS_STRICT);
}

std::vector<Candidate> rank(const Variants& variants, const gemmdock_problem& problem, const gemmdock_device& device,
                            const Request& request, bool check_class) {
  std::vector<Candidate> candidates;
  candidates.reserve(variants.size());
  for (const Variant* variant : variants) {
    if (std::find(request.excluded.begin(), request.excluded.end(), variant) != request.excluded.end()) {
      candidates.push_back({variant, "failed to load"});
    } else if (check_class && variant->plugin->descriptor.backend == device.backend &&
               !serves(*variant, request.accuracy)) {
      candidates.push_back({variant, fmt::format("keeps {}, not {}", class_names(variant->traits.accuracy_classes),
                                                 to_string(request.accuracy))});
    } else {
      candidates.push_back(query(*variant, problem, device));
    }
  }
  std::stable_sort(candidates.begin(), candidates.end(), [](const Candidate& left, const Candidate& right) {
    return left.accepts() && (!right.accepts() || left.seconds < right.seconds);
  });
  return candidates;
}

const Candidate* fastest(const std::vector<Candidate>& ranked, bool baseline) {
  for (const Candidate& candidate : ranked) {
    if (candidate.accepts() && candidate.variant->is_baseline() == baseline) return &candidate;
  }
  return nullptr;
}

std::string list_reasons(const std::vector<Candidate>& candidates) {
  std::vector<std::string> reasons;
  reasons.reserve(candidates.size());
  for (const Candidate& candidate : candidates) reasons.push_back(candidate.variant->name + ": " + candidate.reason);
  return join(reasons, "; ");
}

void choose(Selection& selection, const Candidate& candidate, Source source, std::string explanation) {
  selection.chosen = candidate;
  selection.source = source;
  selection.explanation = std::move(explanation) + selection.explanation;
}

void choose_explicitly(const gemmdock_problem& problem, Selection& selection) {
  if (selection.candidates.front().accepts()) {
    return choose(selection, selection.candidates.front(), Source::kExplicit, "named explicitly");
  }
  selection.explanation =
      fmt::format("the chosen plugin declines {}: {}", to_string(problem), list_reasons(selection.candidates));
}

void choose_by_estimate(const gemmdock_problem& problem, const gemmdock_device& device, const Request& request,
                        Selection& selection) {
  if (const Candidate* own = fastest(selection.candidates, false)) {
    return choose(selection, *own, Source::kEstimate, "lowest estimate");
  }
  if (const Candidate* baseline = request.no_fallback ? nullptr : fastest(selection.candidates, true)) {
    return choose(selection, *baseline, Source::kBaseline, "a baseline, since no other variant accepts");
  }
  std::vector<Candidate> relevant = selection.candidates;
  std::erase_if(relevant, [&](const Candidate& other) {
    return other.accepts() || other.variant->plugin->descriptor.backend != device.backend;
  });
  selection.explanation = relevant.empty()
                              ? fmt::format("no plugin for the {} backend was found; check GEMMDOCK_PLUGIN_PATH",
                                            backend_name(device.backend))
                              : fmt::format("no variant accepts {} with accuracy {}: {}", to_string(problem),
                                            to_string(request.accuracy), list_reasons(relevant));
}

// A name, a rule or a tuning record speaks for itself; only an estimate is held against the baseline's.
void require_gain(const gemmdock_problem& problem, double baseline_seconds, Selection& selection) {
  const Variant* chosen = selection.chosen.variant;
  if (chosen == nullptr) return;
  if (chosen->is_baseline() ||
      (selection.source == Source::kEstimate && baseline_seconds <= selection.chosen.seconds)) {
    selection.explanation = fmt::format("no gain is expected over the baseline for {}", to_string(problem));
    selection.chosen = {};
  }
}

}  // namespace

Selector::Selector(Registry& registry, const std::vector<Rule>& rules, TuningTable tuning)
    : tuning_(std::move(tuning)) {
  for (const Plugin* plugin : registry.plugins()) {
    for (const Variant& variant : plugin->variants) variants_.push_back(&variant);
  }
  for (const Rule& rule : rules) {
    const auto resolve = [&] { return registry.resolve(rule.use); };
    rules_.push_back({rule, rule.use == "auto" ? Variants{} : at_location(rule.location, resolve)});
  }
}

bool Selector::apply_rules(const gemmdock_problem& problem, const gemmdock_device& device, const Request& request,
                           Selection& selection) const {
  for (const auto& [rule, variants] : rules_) {
    if (!matches(rule, problem)) continue;
    if (variants.empty()) return false;
    const Variants allowed =
        keep_if(variants, [&](const Variant& variant) { return rule_may_use(variant, request.accuracy); });
    const auto ranked = rank(nearest_in_class(allowed, request.accuracy), problem, device, request, false);
    if (!ranked.empty() && ranked.front().accepts()) {
      choose(selection, ranked.front(), Source::kRule, "the rule at " + rule.location);
      return true;
    }
    selection.explanation +=
        fmt::format("; passed over the rule at {} ({})", rule.location,
                    ranked.empty() ? rule.use + " does not keep " + to_string(request.accuracy) : list_reasons(ranked));
  }
  return false;
}

bool Selector::apply_tuning(const TuningKey& key, Selection& selection) const {
  const TuningRecord* record = tuning_.find(key);
  if (record == nullptr) return false;
  if (record->variant == kNoWinner) {
    selection.explanation += "; tuning found nothing measurably faster";
    return false;
  }

  std::string objection = "is missing";
  for (const Candidate& candidate : selection.candidates) {
    if (candidate.variant->name != record->variant) continue;
    objection = record->is_for(*candidate.variant->plugin) ? candidate.reason : "has changed its version or its code";
    if (objection.empty()) {
      choose(selection, candidate, Source::kTuning, "a tuning record");
      return true;
    }
  }
  selection.explanation += fmt::format("; passed over a tuning record ({} {})", quote(record->variant), objection);
  return false;
}

// The vendor has its own fused forms, so its time is that of the plain product.
double Selector::baseline_seconds(gemmdock_problem problem, const gemmdock_device& device, Accuracy accuracy) const {
  problem.features = 0;
  double least = std::numeric_limits<double>::infinity();
  for (const Variant* variant : variants_) {
    if (!variant->is_baseline() || variant->plugin->descriptor.backend != device.backend || !serves(*variant, accuracy))
      continue;
    if (const Candidate plain = query(*variant, problem, device); plain.accepts())
      least = std::min(least, plain.seconds);
  }
  return least;
}

Selection Selector::select(const gemmdock_problem& problem, const gemmdock_device& device, std::string_view device_name,
                           const Request& request) const {
  Selection selection;
  if (!request.named.empty()) {
    selection.candidates = rank(nearest_in_class(request.named, request.accuracy), problem, device, request, false);
    choose_explicitly(problem, selection);
  } else {
    selection.candidates = rank(variants_, problem, device, request, true);
    if (!apply_rules(problem, device, request, selection) &&
        !apply_tuning(tuning_key(device_name, device.cpu_threads, request.accuracy, problem), selection)) {
      choose_by_estimate(problem, device, request, selection);
    }
  }
  if (request.only_if_faster) require_gain(problem, baseline_seconds(problem, device, request.accuracy), selection);
  return selection;
}

}  // namespace gemmdock::core
