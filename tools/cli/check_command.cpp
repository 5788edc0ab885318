#include <algorithm>
#include <set>

#include "tools/cli/session.hpp"
#include "tools/cli/terminal.hpp"
#include "tools/workbench/conformance/suite.hpp"

namespace gemmdock::cli {
namespace {

using bench::Contender;
using bench::Status;
using io::Json;

constexpr int64_t kMostFailuresEach = 5;

struct CheckPlan {
  Job job;
  conformance::SuiteOptions suite;
  std::vector<std::string> groups;
  bool exact_buffers = false;
};

// Every variant that the choices stand for, whatever its accuracy class.
std::vector<Contender> variants_to_check(const Job& job, Session& session) {
  std::vector<Contender> variants;
  const auto add = [&](const Contender& contender) {
    const auto same = [&](const Contender& other) { return other.variant == contender.variant; };
    if (std::none_of(variants.begin(), variants.end(), same)) variants.push_back(contender);
  };
  for (const io::Choice& choice : job.config.plugins) {
    if (choice.text == "all") {
      const auto is_own = [](const core::Variant& variant) { return !variant.is_baseline(); };
      for (const Contender& contender : bench::listed_variants(session.engine(), session.device(), is_own))
        add(contender);
      continue;
    }
    for (const Contender& contender : session.resolve(choice)) {
      if (contender.is_automatic()) core::fail(GEMMDOCK_INVALID_ARGUMENT, "check needs a plugin, or all, not auto");
      for (const Contender& one :
           contender.variant != nullptr ? std::vector{contender} : session.resolve({contender.name + "/*", ""})) {
        add(one);
      }
    }
  }
  if (variants.empty()) core::fail(GEMMDOCK_INVALID_ARGUMENT, "no plugin to check; see `gemmdock plugins`");
  session.require_backend(variants);
  return variants;
}

Json describe_failure(const CheckPlan& plan, bench::Bench& bench, const conformance::Case& test,
                      const Contender& contender, const bench::Finding& finding, bool crashed) {
  Json failure;
  failure.set("group", test.group).set("shape", to_string(test.workload)).set("cause", finding.cause);
  const std::string device = "--device " + core::to_string(bench.device().id);
  if (test.method != conformance::Method::kValidate && test.method != conformance::Method::kProbe) {
    return failure.set("command", fmt::format("gemmdock check {} {} --only {} --seed {}{}", shell_word(contender.name),
                                              device, test.group, plan.suite.seed, plan.suite.quick ? " --quick" : ""));
  }
  const std::string smallest =
      to_string(crashed ? test.workload : conformance::shrink(bench, test, contender, finding));
  failure.set("smallest_shape", smallest);
  return failure.set("command", fmt::format("gemmdock run --plugin {} {} --shape {} --validate whole",
                                            shell_word(contender.name), device, shell_word(smallest)));
}

void check_in_worker(const CheckPlan& plan, bench::WorkerLink& link) {
  Session session(plan.job);
  const std::vector<Contender> contenders = variants_to_check(plan.job, session);
  Contender vendor = session.resolve_one({"baseline", ""});
  vendor.accuracy = core::Accuracy::kFp32;
  conformance::SuiteOptions suite = plan.suite;
  suite.on_gpu = session.device().is_gpu();
  std::vector<conformance::Case> cases = conformance::make_cases(suite);
  std::erase_if(cases, [&](const conformance::Case& test) {
    return !plan.groups.empty() && std::find(plan.groups.begin(), plan.groups.end(), test.group) == plan.groups.end();
  });
  if (cases.empty()) core::fail(GEMMDOCK_INVALID_ARGUMENT, "no case of those groups runs on this device in this mode");

  using Buffers = bench::Bench::Buffers;
  bench::Bench bench(session.engine(), session.device(), plan.exact_buffers ? Buffers::kExact : Buffers::kGuarded);
  watch(bench, link, plan.job.config.timeout_seconds);
  if (!link.is_resumed()) {
    Json names;
    for (const Contender& contender : contenders) {
      names.push(Json().set("name", contender.name).set("file", contender.owner()->path.string()));
    }
    for (const std::string& note : session.new_notes()) link.send(Json().set("note", note));
    link.send(Json().set("device", describe(session.device())).set("variants", names).set("cases", cases.size()));
  }

  std::vector<int64_t> failures(contenders.size());
  for (size_t item = link.first_item(); item < cases.size(); ++item) {
    link.begin_item(item);
    std::vector<bench::Finding> findings = first_findings(link, contenders);
    std::vector<bool> skipped(contenders.size());
    for (size_t i = 0; i < contenders.size(); ++i) {
      skipped[i] = failures[i] >= kMostFailuresEach || !conformance::applies(cases[item], *contenders[i].variant);
      if (skipped[i]) findings[i].set(Status::kDeclined, "");
    }
    try {
      conformance::run_case(bench, cases[item], contenders, vendor, findings);
    } catch (const core::Error& error) {
      if (error.status() != GEMMDOCK_OUT_OF_MEMORY) throw;
      for (bench::Finding& finding : findings) finding.set(error);
    }
    Json outcomes;
    for (size_t i = 0; i < contenders.size(); ++i) {
      const Status status = findings[i].status;
      if (status != Status::kWrong && status != Status::kFailed) {
        outcomes.push(
            Json().set("status", skipped[i] ? "skipped" : to_string(status)).set("reason", findings[i].cause));
        continue;
      }
      ++failures[i];
      const bool crashed = link.casualty(contenders[i].name).has_value();
      outcomes.push(describe_failure(plan, bench, cases[item], contenders[i], findings[i], crashed));
    }
    link.send(Json().set("item", item).set("outcomes", outcomes));
  }
}

struct Score {
  std::string variant, file;
  int64_t passed = 0, declined = 0, skipped = 0, out_of_memory = 0;
  std::string first_refusal{};
  std::vector<Json> failures{};
  bool is_excused = false;  // It may decline everything here, since a variant beside it does not.

  void add(const Json& outcome) {
    const std::string& status = outcome["status"].text();
    if (outcome.has("cause") && failures.size() < kMostFailuresEach) return failures.push_back(outcome);
    if (status == "declined" && declined == 0) first_refusal = outcome["reason"].text();
    ++(status == "ok" ? passed
                      : (status == "declined" ? declined : (status == "out_of_memory" ? out_of_memory : skipped)));
  }

  // With --only, a variant whose claims cover none of the cases has nothing to fail.
  bool conforms() const { return failures.empty() && (passed > 0 || declined + out_of_memory == 0 || is_excused); }

  std::string verdict() const {
    if (failures.size() >= kMostFailuresEach) return fmt::format("FAILS (stopped after {} failures)", failures.size());
    if (!failures.empty()) return "FAILS";
    if (passed == 0 && declined > 0) {
      return fmt::format("{}: it declines every problem ({})", is_excused ? "not checked" : "FAILS", first_refusal);
    }
    if (passed == 0) return out_of_memory > 0 ? "not checked: out of memory" : "not checked: no case applies";
    return out_of_memory > 0 ? fmt::format("passes ({} cases did not fit in memory)", out_of_memory) : "passes";
  }

  Json json() const {
    Json json;
    json.set("plugin", variant).set("conforms", conforms()).set("passed", passed).set("declined", declined);
    return json.set("skipped", skipped).set("out_of_memory", out_of_memory).set("failures", failures);
  }
};

std::string score_text(const std::vector<Score>& scores) {
  std::string text;
  std::vector<std::vector<std::string>> lines;
  for (const Score& score : scores) {
    lines.push_back({score.variant, std::to_string(score.passed), std::to_string(score.failures.size()),
                     std::to_string(score.declined), std::to_string(score.skipped), score.verdict()});
    std::set<std::string> commands;
    for (const Json& failure : score.failures) {
      if (!commands.insert(failure["command"].text()).second) continue;
      text += fmt::format("{} fails {} ({})\n  {}\n", printable(score.variant), failure["shape"].text(),
                          failure["group"].text(), failure["cause"].text());
      if (failure.has("smallest_shape"))
        text += "  smallest failing problem: " + failure["smallest_shape"].text() + "\n";
      text += "  to repeat: " + printable(failure["command"].text()) + "\n\n";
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

class CheckCommand final : public Command {
 public:
  Options options() override {
    Options list{{"PLUGIN", &plugins_, "", "Names, variants, .so, .cu or .ptx files, or all", true},
                 {"--quick", &quick_, "", "Only a few small problems"},
                 {"--exact-buffers", &exact_buffers_, "", "Leave no padding round the matrices, for memory checkers"},
                 {"--only", &groups_, "GROUP", "Run only these: " + core::join(conformance::group_names(), ", ")},
                 {"--random", &random_, "COUNT", "The number of random problems (default 200; with --quick, 24)"},
                 {"--seed", &seed_, "N", "For the data and the random problems"}};
    for (Option& option : flags_.options(Flags::kDevice | Flags::kWorker)) list.push_back(std::move(option));
    return list;
  }

  std::string examples() const override {
    return "  gemmdock check my_kernel.cu\n"
           "  gemmdock check build/my_plugin.so --only random --random 5000\n"
           "  compute-sanitizer --report-api-errors no gemmdock check tiled --quick --exact-buffers --in-process";
  }

  int run() override {
    const CheckPlan plan = make_plan();
    Json document;
    std::vector<Score> scores;
    const auto receive = [&](const Json& message) {
      if (message.has("note")) return say(message["note"].text());
      if (message.has("device")) document.set("device", message["device"]).set("cases", message["cases"]);
      for (const Json& name : message["variants"].items()) scores.push_back({name["name"].text(), name["file"].text()});
      for (size_t i = 0; i < message["outcomes"].items().size(); ++i) scores[i].add(message["outcomes"].items()[i]);
      show_progress(message["item"].integer() + 1, document["cases"].integer());
    };
    bench::supervise(
        plan.job.isolate, [&](bench::WorkerLink& link) { check_in_worker(plan, link); }, receive);

    Json results;
    const bool checks_all = plugins_ == std::vector<std::string>{"all"};
    for (Score& score : scores) {
      score.is_excused = std::any_of(scores.begin(), scores.end(), [&](const Score& other) {
        return other.passed > 0 && (checks_all || other.file == score.file);
      });
      results.push(score.json());
    }
    print(flags_.json() ? document.set("results", results).dump(1) + "\n" : score_text(scores));
    const auto conforms = [](const Score& score) { return score.conforms(); };
    return std::all_of(scores.begin(), scores.end(), conforms) ? kSuccess : kWrongResult;
  }

 private:
  CheckPlan make_plan() const {
    CheckPlan plan{flags_.job(), {.quick = quick_}, listed(groups_), exact_buffers_};
    plan.job.config.plugins.clear();
    for (const std::string& plugin : plugins_) plan.job.config.plugins.push_back({plugin, ""});
    if (!random_.empty()) plan.suite.random_cases = integer_flag("--random", random_, 0, 1'000'000);
    plan.suite.seed = seed_.empty() ? plan.job.config.defaults.seed : integer_flag("--seed", seed_, 0, INT64_MAX);
    const std::vector<std::string>& known = conformance::group_names();
    for (const std::string& group : plan.groups) {
      if (std::find(known.begin(), known.end(), group) != known.end()) continue;
      throw core::Error(GEMMDOCK_INVALID_ARGUMENT, core::unknown_name("group", group, known));
    }
    return plan;
  }

  Flags flags_;
  std::vector<std::string> plugins_, groups_;
  std::string random_, seed_;
  bool quick_ = false, exact_buffers_ = false;
};

}  // namespace

std::unique_ptr<Command> make_check_command() { return std::make_unique<CheckCommand>(); }

}  // namespace gemmdock::cli
