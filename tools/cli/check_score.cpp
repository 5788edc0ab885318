#include "tools/cli/check_score.hpp"

#include <fmt/core.h>

#include <set>

#include "core/support/text.hpp"
#include "tools/cli/terminal.hpp"

namespace gemmdock::cli {
namespace {

std::string left_out_text(const Score& score) {
  if (score.left_out.empty()) return {};
  std::map<std::string, std::set<std::string>> sizes_by_group;
  for (const Json& test : score.left_out)
    sizes_by_group[text_at(test, "group")].insert(core::split(text_at(test, "shape"), ',').front());
  std::string text = fmt::format("{} is slow, so {} cases were left out for time; --only GROUP runs all of a group\n",
                                 printable(score.variant), score.left_out.size());
  for (const auto& [group, sizes] : sizes_by_group)
    text += fmt::format("  {}: {}\n", group, core::join({sizes.begin(), sizes.end()}, ", "));
  return text + "\n";
}

}  // namespace

void Score::add(const Json& outcome) {
  const std::string status = text_at(outcome, "status");
  if (has(outcome, "fault")) {
    const auto [place, is_new] = place_of_fault.try_emplace(text_at(outcome, "fault"), failures.size());
    Json& failure = is_new ? failures.emplace_back(field(outcome, "failure")) : failures[place->second];
    failure["cases"] = integer_at(failure, "cases") + 1;
    ++failed;
    return;
  }
  if (status == "too_slow")
    left_out.push_back({{"group", field(outcome, "group")}, {"shape", field(outcome, "shape")}});
  if (status == "declined" && declined == 0) first_refusal = text_at(outcome, "reason");
  ++(status == "ok" ? passed
                    : (status == "declined" ? declined : (status == "out_of_memory" ? out_of_memory : skipped)));
}

// With --only, a variant whose claims cover none of the cases has nothing to fail.
bool Score::conforms() const { return failures.empty() && (passed > 0 || declined + out_of_memory == 0 || is_excused); }

std::string Score::verdict() const {
  if (!failures.empty()) return "FAILS";
  if (passed == 0 && declined > 0) {
    return fmt::format("{}: it declines every problem ({})", is_excused ? "not checked" : "FAILS", first_refusal);
  }
  if (passed == 0) return out_of_memory > 0 ? "not checked: out of memory" : "not checked: no case applies";
  return out_of_memory > 0 ? fmt::format("passes ({} cases did not fit in memory)", out_of_memory) : "passes";
}

Json Score::json() const {
  return {{"plugin", variant},    {"conforms", conforms()}, {"passed", passed},
          {"declined", declined}, {"skipped", skipped},     {"out_of_memory", out_of_memory},
          {"failures", failures}, {"failed", failed},       {"left_out_for_time", left_out}};
}

std::string score_text(const std::vector<Score>& scores) {
  std::string text;
  std::vector<std::vector<std::string>> lines;
  for (const Score& score : scores) {
    lines.push_back({score.variant, std::to_string(score.passed), std::to_string(score.failed),
                     std::to_string(score.declined), std::to_string(score.skipped), score.verdict()});
    text += left_out_text(score);
    for (const Json& failure : score.failures) {
      const int64_t others = integer_at(failure, "cases") - 1;
      text += fmt::format(
          "{} fails {} ({}){}\n  {}\n", printable(score.variant), text_at(failure, "shape"), text_at(failure, "group"),
          others > 0 ? fmt::format(", and {} more in the same way", others) : "", printable(text_at(failure, "cause")));
      if (has(failure, "smallest_shape"))
        text += "  smallest failing problem: " + text_at(failure, "smallest_shape") + "\n";
      text += "  to repeat: " + printable(text_at(failure, "command")) + "\n\n";
    }
  }
  return text + Table::whole({{"variant"},
                              {"passed", 0, true},
                              {"failed", 0, true},
                              {"declined", 0, true},
                              {"skipped", 0, true},
                              {"verdict"}},
                             lines);
}

}  // namespace gemmdock::cli
