#include "core/execute/plan.hpp"
#include "tools/cli/measurement.hpp"
#include "tools/cli/results.hpp"
#include "tools/cli/session.hpp"

namespace gemmdock::cli {
namespace {

Json explain(Session& session, const bench::Contender& contender, const verify::Workload& workload) {
  Json json = describe(workload);
  json["plugin"] = contender.name;
  if (workload.flops() == 0 || (workload.alpha == 0.0F && !workload.device_scalars)) {
    json.update({{"variant", "none"}, {"reason", "no product is needed, so the host at most scales C"}});
    return json;
  }
  const core::Device& device = session.device();
  gemmdock_problem problem = problem_of(workload);
  if (!device.is_gpu()) problem.features = 0;  // There the host applies the bias and the activation itself.
  const auto [selection, lowered] = select(session.engine(), device, contender, problem);

  std::vector<Json> candidates;
  for (const core::Candidate& candidate : selection.candidates) {
    if (contender.is_automatic() && candidate.variant->plugin->descriptor.backend != device.traits.backend) continue;
    candidates.push_back({{"variant", candidate.variant->name},
                          {"baseline", candidate.variant->is_baseline()},
                          {"estimated_seconds", candidate.accepts() ? candidate.seconds : Json()},
                          {"workspace_bytes", candidate.accepts() ? candidate.workspace_bytes : Json()},
                          {"declines", candidate.accepts() ? Json() : candidate.reason}});
  }
  std::vector<Json> steps;
  const core::Variant* chosen = selection.chosen.variant;
  for (const core::StepSummary& step : lowered) {
    const Json variant = step.variant != nullptr ? step.variant->name : Json();
    json["steps"].push_back(
        {{"step", step.what}, {"count", step.count}, {"variant", variant}, {"estimated_seconds", step.seconds}});
    steps.emplace_back(fmt::format("{} x {}{}, {}", step.count, step.what,
                                   step.variant != nullptr ? " with " + step.variant->name : "",
                                   format_seconds(step.seconds)));
  }
  if (chosen != nullptr && lowered.empty()) {
    const core::Plan plan = core::dry_plan(*chosen, problem, device.traits);
    for (const core::Step& step : plan.steps()) steps.emplace_back(to_string(step));
  }
  json.update({{"variant", chosen != nullptr ? chosen->name : Json()},
               {"reason", selection.explanation},
               {"estimated_seconds", chosen != nullptr ? selection.chosen.seconds : Json()},
               {"workspace_bytes", chosen != nullptr ? selection.chosen.workspace_bytes : Json()},
               {"plan", steps},
               {"candidates", candidates}});
  return json;
}

std::string explanation_text(const Json& json) {
  std::string text =
      printable(fmt::format("{} gets {}: {}", text_at(json, "shape"),
                            has(json, "variant") ? text_at(json, "variant") : "no variant", text_at(json, "reason"))) +
      "\n";
  for (const Json& step : field(json, "plan")) text += "  " + printable(text_of(step)) + "\n";
  if (has(json, "steps")) {
    text += fmt::format("  in all {}, with {} of workspace\n", format_time(field(json, "estimated_seconds")),
                        core::format_bytes(integer_at(json, "workspace_bytes")));
  }
  std::vector<std::vector<std::string>> lines;
  for (const Json& candidate : field(json, "candidates")) {
    const std::string note =
        is_true(candidate, "baseline") ? "a baseline: only by name, or if nothing else accepts" : "";
    lines.push_back(
        {text_at(candidate, "variant"), format_time(field(candidate, "estimated_seconds")),
         has(candidate, "workspace_bytes") ? core::format_bytes(integer_at(candidate, "workspace_bytes")) : "",
         has(candidate, "declines") ? "declines: " + text_at(candidate, "declines") : note});
  }
  if (lines.empty()) return text;
  const char* const title = has(json, "steps") ? "for the largest product" : "candidate";
  return text + "\n" + Table::whole({{title}, {"estimate", 0, true}, {"workspace", 0, true}, {""}}, lines);
}

}  // namespace

int explain_command(CLI::App& app, const Words& words) {
  Flags flags;
  flags.add_options(app, Flags::kConfigArgument | Flags::kDevice | Flags::kProblems | Flags::kPlugins);
  app.footer(
      "Examples:\n"
      "  gemmdock explain --shape 4096x4096x4096\n"
      "  gemmdock explain --shape 8192x512,routine=trsm\n"
      "  gemmdock explain my.yaml --shape 8192x8x8192,TN --accuracy strict");
  parse(app, words);

  const Job job = flags.job();
  if (job.config.problems.empty()) core::fail(GEMMDOCK_INVALID_ARGUMENT, "no problem to explain; add --shape MxNxK");
  Session session(job);
  for (const std::string& note : session.new_notes()) say(note);
  std::vector<bench::Contender> contenders;
  for (const io::Choice& choice : flags.serving_choices(job)) {
    for (bench::Contender& found : session.resolve(choice)) contenders.push_back(std::move(found));
  }
  for (const std::string& note : session.new_notes()) say(note);

  std::vector<Json> results;
  int status = kSuccess;
  for (const verify::Workload& workload : job.config.problems) {
    bool is_served = false;
    for (const bench::Contender& contender : contenders) {
      const Json& json = results.emplace_back(explain(session, contender, workload));
      is_served |= has(json, "variant");
      if (!has(json, "variant") && !contender.may_decline) status = kBadInput;
      if (!flags.json()) print((results.size() > 1 ? "\n" : "") + explanation_text(json));
    }
    if (!is_served) status = kBadInput;
  }
  if (flags.json()) print(io::to_text({{"device", describe(session.device())}, {"results", results}}));
  return status;
}

}  // namespace gemmdock::cli
