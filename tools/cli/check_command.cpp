#include <algorithm>
#include <iterator>
#include <map>
#include <set>

#include "tools/cli/check_score.hpp"
#include "tools/cli/session.hpp"
#include "tools/cli/terminal.hpp"
#include "tools/workbench/conformance/suite.hpp"

namespace gemmdock::cli {
namespace {

using bench::Contender;
using bench::Status;
constexpr int64_t kMostFailuresInGroup = 5;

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

// What the cases so far have shown of one variant.
class Progress {
 public:
  bool has_given_up(const conformance::Case& test) { return failures_[test.group] >= kMostFailuresInGroup; }

  // A plain loop on the CPU would spend minutes on a few long sums.
  bool is_too_slow_for(const conformance::Case& test) const {
    constexpr double kSlowFlops = 8e9, kLongestSeconds = 0.05;
    return best_flops_ > 0 && best_flops_ < kSlowFlops && test.workload.flops() / best_flops_ > kLongestSeconds;
  }

  void add_pass(const conformance::Case& test, const bench::Finding& finding) {
    constexpr double kLeastTellingFlops = 1e7;  // Below this, the host's own work would count.
    if (test.workload.flops() < kLeastTellingFlops || finding.outcome.variant == nullptr) return;
    best_flops_ = std::max(best_flops_, test.workload.flops() / finding.seconds);
  }

  // Returns whether the kind of fault is new. A kernel file that only reads C has still been tested on the case.
  bool add_failure(const conformance::Case& test, const bench::Finding& finding) {
    finding.reads_c ? add_pass(test, finding) : static_cast<void>(++failures_[test.group]);
    return faults_.insert(finding.fault()).second;
  }

 private:
  std::map<std::string, int64_t> failures_;
  std::set<std::string> faults_;
  double best_flops_ = 0;
};

Json describe_failure(const CheckPlan& plan, bench::Bench& bench, const conformance::Case& test,
                      const Contender& contender, const bench::Finding& finding, bool crashed) {
  Json failure{{"group", test.group}, {"shape", to_string(test.workload)}, {"cause", finding.cause}};
  const std::string& settings = plan.job.kernel_settings;
  const std::string options = "--device " + core::to_string(bench.device().id) +
                              (settings.empty() ? "" : " --settings " + shell_word(settings));
  if (test.method != conformance::Method::kValidate && test.method != conformance::Method::kProbe) {
    failure["command"] = fmt::format("gemmdock check {} {} --only {} --seed {}{}", shell_word(contender.name), options,
                                     test.group, plan.suite.seed, plan.suite.quick ? " --quick" : "");
    return failure;
  }
  const std::string smallest =
      to_string(crashed ? test.workload : conformance::shrink(bench, test, contender, finding));
  failure["smallest_shape"] = smallest;
  failure["command"] = fmt::format("gemmdock run --plugin {} {} --shape {} --validate whole",
                                   shell_word(contender.name), options, shell_word(smallest));
  return failure;
}

// Any other variant sees only real products, which the other groups cover: these would test the host.
bool checks_routines(const CheckPlan& plan, const Contender& contender) {
  std::error_code missing;
  return !plan.groups.empty() || (contender.variant->traits.features & GEMMDOCK_FEATURE_ROUTINES) != 0 ||
         std::filesystem::equivalent(contender.owner()->path.parent_path(), core::builtin_plugin_folder(), missing);
}

void check_in_worker(const CheckPlan& plan, bench::WorkerLink& link) {
  Session session(plan.job);
  const std::vector<Contender> contenders = variants_to_check(plan.job, session);
  Contender vendor = session.resolve_one({"baseline", ""});
  vendor.accuracy = core::Accuracy::kFp32;
  conformance::SuiteOptions suite = plan.suite;
  suite.on_gpu = session.device().is_gpu();
  std::vector<conformance::Case> cases = conformance::make_cases(suite);
  if (std::ranges::any_of(contenders, [&](const Contender& contender) { return checks_routines(plan, contender); }))
    std::ranges::move(conformance::make_routine_cases(suite), std::back_inserter(cases));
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
      names.push_back({{"name", contender.name}, {"file", contender.owner()->path.string()}});
    }
    for (const std::string& note : session.new_notes()) link.send({{"note", note}});
    link.send({{"device", describe(session.device())}, {"variants", names}, {"cases", cases.size()}});
  }

  const bool saves_time = !suite.on_gpu && !suite.quick && plan.groups.empty();
  std::vector<Progress> progress(contenders.size());
  for (size_t item = link.first_item(); item < cases.size(); ++item) {
    link.begin_item(item);
    const conformance::Case& test = cases[item];
    std::vector<bench::Finding> findings = first_findings(link, contenders);
    std::vector<const char*> omissions(contenders.size());
    for (size_t i = 0; i < contenders.size(); ++i) {
      if (saves_time && progress[i].is_too_slow_for(test)) omissions[i] = "too_slow";
      if (progress[i].has_given_up(test) || link.has_given_up_on(contenders[i].name) ||
          !conformance::applies(test, *contenders[i].variant) ||
          !(test.workload.is_real_gemm() || checks_routines(plan, contenders[i]))) {
        omissions[i] = "skipped";
      }
      if (omissions[i] != nullptr) findings[i].set(Status::kDeclined, "");
    }
    try {
      conformance::run_case(bench, test, contenders, vendor, findings);
    } catch (const core::Error& error) {
      if (error.status() != GEMMDOCK_OUT_OF_MEMORY) throw;
      for (bench::Finding& finding : findings) finding.set(error);
    }
    Json outcomes;
    for (size_t i = 0; i < contenders.size(); ++i) {
      bench::Finding& finding = findings[i];
      finding.conclude();
      if (finding.ok()) progress[i].add_pass(test, finding);
      // The host's own kernels did all the work.
      if (finding.ok() && !test.workload.is_real_gemm() && finding.outcome.variant != contenders[i].variant)
        omissions[i] = "skipped";
      Json outcome{{"status", omissions[i] != nullptr ? omissions[i] : to_string(finding.status)},
                   {"reason", finding.cause},
                   {"group", test.group},
                   {"shape", to_string(test.workload)}};
      if (finding.status == Status::kWrong || finding.status == Status::kFailed) {
        outcome["fault"] = finding.fault();
        const bool crashed = link.crash(contenders[i].name).has_value();
        if (progress[i].add_failure(test, finding))
          outcome["failure"] = describe_failure(plan, bench, test, contenders[i], finding, crashed);
      }
      outcomes.push_back(outcome);
    }
    link.send({{"item", item}, {"outcomes", outcomes}});
  }
}

class CheckCommand {
 public:
  int run(CLI::App& app, const Words& words) {
    app.add_option("PLUGIN", plugins_, "Names, variants, .so files, kernel files, or all")->type_name("")->required();
    app.add_flag("--quick", quick_, "Only a few small problems");
    app.add_flag("--exact-buffers", exact_buffers_, "Leave no padding round the matrices, for memory checkers");
    app.add_option("--only", groups_, "Run only these: " + core::join(conformance::group_names(), ", "))
        ->type_name("GROUP");
    app.add_option("--random", random_, "The number of random problems (default 200; with --quick, 24)")
        ->type_name("COUNT");
    app.add_option("--seed", seed_, "For the data and the random problems")->type_name("N");
    flags_.add_options(app, Flags::kDevice | Flags::kWorker | Flags::kKernelFiles);
    app.footer(
        "Examples:\n"
        "  gemmdock check my_kernel.cu\n"
        "  gemmdock check build/my_plugin.so --only random --random 5000\n"
        "  compute-sanitizer --report-api-errors no gemmdock check tiled --quick --exact-buffers --in-process");
    parse(app, words);

    const CheckPlan plan = make_plan();
    Json document;
    std::vector<Score> scores;
    const auto receive = [&](const Json& message) {
      if (has(message, "note")) return say(text_at(message, "note"));
      if (has(message, "device"))
        document.update({{"device", field(message, "device")}, {"cases", field(message, "cases")}});
      for (const Json& name : field(message, "variants"))
        scores.push_back({text_at(name, "name"), text_at(name, "file")});
      const Json& outcomes = field(message, "outcomes");
      for (size_t i = 0; i < outcomes.size(); ++i) scores[i].add(outcomes[i]);
      show_progress(integer_at(message, "item") + 1, integer_at(document, "cases"));
    };
    bench::supervise(
        plan.job.isolate, [&](bench::WorkerLink& link) { check_in_worker(plan, link); }, receive);

    const bool checks_all = plugins_ == std::vector<std::string>{"all"};
    for (Score& score : scores) {
      score.is_excused = std::any_of(scores.begin(), scores.end(), [&](const Score& other) {
        return other.passed > 0 && (checks_all || other.file == score.file);
      });
      document["results"].push_back(score.json());
    }
    print(flags_.json() ? io::to_text(document) : score_text(scores));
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
    for (const std::string& group : plan.groups) core::index_of_name("group", group, conformance::group_names());
    return plan;
  }

  Flags flags_;
  std::vector<std::string> plugins_, groups_;
  std::string random_, seed_;
  bool quick_ = false, exact_buffers_ = false;
};

}  // namespace

int check_command(CLI::App& app, const Words& words) { return CheckCommand().run(app, words); }

}  // namespace gemmdock::cli
