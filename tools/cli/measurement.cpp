#include "tools/cli/measurement.hpp"

#include <algorithm>
#include <cstdlib>

#include "core/problem/key_json.hpp"
#include "core/support/files.hpp"
#include "tools/cli/session.hpp"
#include "tools/cli/terminal.hpp"
#include "tools/workbench/bench/profile.hpp"
#include "tools/workbench/bench/resources.hpp"
#include "tools/workbench/bench/timing.hpp"

namespace gemmdock::cli {
namespace {

using bench::Contender;
using bench::Finding;
using verify::Workload;

struct Lineup {
  std::vector<Contender> contenders;
  std::optional<size_t> baseline;
};

// A config written for a GPU still runs where `auto` finds none, on those of its plugins that can.
void drop_other_backend(const Job& job, Session& session, std::vector<Contender>& contenders) {
  const auto is_foreign = [&](const Contender& contender) {
    return !contender.is_automatic() && contender.owner()->descriptor.backend != session.device().traits.backend;
  };
  if (job.settings.device.kind != core::DeviceChoice::Kind::kAuto || session.device().is_gpu() ||
      std::all_of(contenders.begin(), contenders.end(), is_foreign)) {
    return;
  }
  for (const Contender& contender : contenders) {
    if (is_foreign(contender)) session.add_note(fmt::format("left out {}, which needs a GPU", contender.name));
  }
  std::erase_if(contenders, is_foreign);
}

Lineup gather_lineup(const Job& job, Session& session, bool first_is_baseline) {
  Lineup lineup;
  std::vector<Contender>& contenders = lineup.contenders;
  for (const io::Choice& choice : job.config.plugins) {
    const auto more = first_is_baseline ? std::vector{session.resolve_one(choice)} : session.resolve(choice);
    contenders.insert(contenders.end(), more.begin(), more.end());
  }
  if (first_is_baseline) return {std::move(contenders), 0};

  drop_other_backend(job, session, contenders);
  const auto named = job.config.baseline ? std::optional(session.resolve_one(*job.config.baseline)) : std::nullopt;
  const auto found = std::find_if(contenders.begin(), contenders.end(), [&](const Contender& contender) {
    return named ? contender.name == named->name : contender.is_baseline();
  });
  if (named || found != contenders.end()) lineup.baseline = found - contenders.begin();
  if (named && found == contenders.end()) contenders.push_back(*named);
  return lineup;
}

Json header_of(const Job& job, const Session& session, const Lineup& lineup, const bench::Clocks& clocks) {
  Json header{{"format", kResultsFormat},
              {"version", kResultsVersion},
              {"gemmdock", GEMMDOCK_VERSION},
              {"device", describe(session.device())}};
  if (!clocks.driver_version().empty()) header["driver"] = clocks.driver_version();
  header["reference"] = verify::reference_library();
  header["accuracy"] = core::to_string(job.settings.accuracy);
  header["mode"] = bench::kModeNames[static_cast<size_t>(job.config.timing.mode)];
  header["validation"] = io::kValidationNames[static_cast<size_t>(job.config.validation)];
  for (const Contender& contender : lineup.contenders) header["plugins"].push_back(contender.name);
  header["baseline"] = lineup.baseline ? lineup.contenders[*lineup.baseline].name : Json();
  return header;
}

// The shortest decimal that reads back as the float.
double as_written(float value) { return core::parse_number(fmt::format("{}", value)).value_or(value); }

class RowMaker {
 public:
  RowMaker(const Job& job, bench::Bench& bench, const Lineup& lineup, const Workload& workload, bench::Timing timing)
      : job_(job), bench_(bench), lineup_(lineup), workload_(workload), timing_(std::move(timing)) {}

  Json row(size_t index, const Finding& finding) const {
    const core::Variant* variant = finding.outcome.variant;
    const bool ok = finding.ok() || finding.reads_c;
    const auto when = [](bool known, const auto& value) { return known ? Json(value) : Json(); };
    Json row{{"plugin", lineup_.contenders[index].name}, {"variant", variant != nullptr ? variant->name : Json()}};
    row.update(describe(workload_));
    row["valid"] = finding.ok();
    row["status"] = to_string(finding.status);
    row["cause"] = when(!finding.ok(), finding.cause);

    const bench::Estimate time = bench::median_of(timing_.seconds[index]);
    const bool compared = ok && lineup_.baseline && !timing_.seconds[*lineup_.baseline].empty();
    const bench::Estimate speedup =
        compared ? bench::paired_ratio(timing_.seconds[*lineup_.baseline], timing_.seconds[index]) : bench::Estimate{};
    row["seconds"] = when(ok, time.value);
    row["tflops"] = when(ok, workload_.flops() / time.value / 1e12);
    row["speedup"] = when(compared, speedup.value);
    row["error"] = when(ok, finding.verdict.normwise_error);
    row["worst_error"] = when(ok, finding.verdict.worst_error);
    row["recomputed"] = when(ok, finding.recomputed_share);
    row["estimated_seconds"] = when(variant != nullptr, finding.outcome.estimated_seconds);
    const gemmdock_device& device = bench_.device().traits;
    row["floor_seconds"] = bench::floor_seconds(workload_, device, static_cast<uint32_t>(job_.settings.accuracy));
    row["workspace_bytes"] = finding.outcome.workspace_bytes;
    row["seconds_low"] = when(ok, time.low);
    row["seconds_high"] = when(ok, time.high);
    row["speedup_low"] = when(compared, speedup.low);
    row["speedup_high"] = when(compared, speedup.high);
    row["verdict"] = when(compared, bench::verdict_of(speedup));
    row["samples"] = timing_.seconds[index].size();
    row["calls_per_sample"] = when(ok, timing_.calls_per_sample[index]);
    row["throttled_samples"] = ok ? timing_.throttled_rounds : 0;
    row["throttling"] = when(ok && timing_.throttled_rounds > 0, timing_.throttling);
    row["lowest_megahertz"] = when(timing_.lowest_megahertz > 0, timing_.lowest_megahertz);
    row["bytes"] = workload_.bytes();
    row["accuracy"] = variant != nullptr ? core::class_names(variant->traits.accuracy_classes) : Json();
    row["plugin_version"] = variant != nullptr ? variant->plugin->version : Json();
    row["vendor"] = variant != nullptr ? variant->is_baseline() : lineup_.contenders[index].is_baseline();
    if (job_.with_builds && variant != nullptr) row["plugin_build"] = core::build_of(*variant->plugin);
    if (job_.with_details && ok && variant != nullptr)
      add_details(lineup_.contenders[index], *variant, time.value, row);
    return row;
  }

 private:
  void add_details(const Contender& contender, const core::Variant& variant, double seconds, Json& row) const {
    const gemmdock_device& device = bench_.device().traits;
    const uint32_t units = (variant.traits.accuracy_classes & GEMMDOCK_CLASS_FP32) != 0 && variant.is_baseline()
                               ? uint32_t{GEMMDOCK_CLASS_STRICT}
                               : bench::class_of(&variant);
    row["compute_share"] = workload_.flops() / bench::peak_flops(device, units) / seconds;
    row["memory_share"] = workload_.bytes() / device.memory_bytes_per_second / seconds;
    const auto kernels_of = [&](const core::Variant& of, const gemmdock_problem& problem) {
      return bench::describe_kernels(bench_.engine(), bench_.device(), of, problem);
    };
    const gemmdock_problem problem = problem_of(workload_);
    Json& kernels = row["kernels"] = workload_.is_real_gemm() ? kernels_of(variant, problem) : Json::array();
    if (workload_.is_real_gemm() || workload_.flops() == 0) return;
    for (const core::StepSummary& step : select(bench_.engine(), bench_.device(), contender, problem).steps) {
      if (!step.product) continue;
      for (const Json& kernel : kernels_of(*step.variant, *step.product)) kernels.push_back(kernel);
    }
  }

  const Job& job_;
  bench::Bench& bench_;
  const Lineup& lineup_;
  const Workload& workload_;
  bench::Timing timing_;
};

Json measure_problem(const Job& job, bench::Bench& bench, bench::Clocks& clocks, const Lineup& lineup,
                     const Workload& workload, std::vector<Finding> findings) {
  const io::Validation level = job.config.validation;
  const size_t count = lineup.contenders.size();
  bench::Timing timing;
  try {
    bench::validate(bench, workload, lineup.contenders, findings,
                    {level != io::Validation::kQuick, level == io::Validation::kWhole});
    timing = bench::time_interleaved(bench, clocks, lineup.contenders, findings, job.config.timing);
  } catch (const core::Error& error) {
    if (error.status() != GEMMDOCK_OUT_OF_MEMORY) throw;
    for (Finding& finding : findings) {
      if (finding.ok()) finding.set(error);
    }
    timing.seconds.resize(count);
    timing.calls_per_sample.resize(count);
  }
  for (Finding& finding : findings) finding.conclude();
  const RowMaker maker(job, bench, lineup, workload, std::move(timing));
  const auto is_excused = [&](size_t i) {
    return findings[i].status == bench::Status::kDeclined && lineup.contenders[i].may_decline;
  };
  size_t excused = 0;
  for (size_t i = 0; i < count; ++i) excused += is_excused(i) ? 1 : 0;
  std::vector<Json> rows;
  for (size_t i = 0; i < count; ++i) {
    if (!is_excused(i) || excused == count) rows.push_back(maker.row(i, findings[i]));
  }
  return rows;
}

void work(const Job& job, const Observer& observer, bool first_is_baseline, bench::WorkerLink& link) {
  Session session(job);
  const auto send_notes = [&] {
    for (const std::string& note : session.new_notes()) link.send({{"note", note}});
  };
  if (!link.is_resumed()) send_notes();
  const Lineup lineup = gather_lineup(job, session, first_is_baseline);
  session.require_backend(lineup.contenders);
  if (job.config.timing.mode == bench::Mode::kGraph && !session.device().is_gpu()) {
    core::fail(GEMMDOCK_INVALID_ARGUMENT, "the graph mode needs a GPU");
  }
  bench::Bench bench(session.engine(), session.device());
  bench::Clocks clocks(session.device());
  watch(bench, link, job.config.timeout_seconds);
  if (link.is_resumed()) {
    session.new_notes();
  } else {
    send_notes();
    link.send({{"header", header_of(job, session, lineup, clocks)}});
  }
  for (size_t i = link.first_item(); i < job.config.problems.size(); ++i) {
    const Workload& workload = job.config.problems[i];
    if (workload.gpu_only && !session.device().is_gpu()) continue;
    if (observer.should_skip && observer.should_skip(session, workload)) continue;
    link.begin_item(i);
    const Json rows = measure_problem(job, bench, clocks, lineup, workload, first_findings(link, lineup.contenders));
    send_notes();
    link.send({{"problem", i}, {"rows", rows}});
  }
}

[[noreturn]] void make_profiled_call(const Job& job) {
  const size_t colon = job.profiled_call.find(':');
  const auto problems = static_cast<int64_t>(job.config.problems.size());
  const int64_t problem = integer_flag("--profiled-call", job.profiled_call.substr(0, colon), 0, problems - 1);
  {
    Session session(job);
    const Contender contender = session.resolve_one({job.profiled_call.substr(colon + 1), ""});
    bench::Bench bench(session.engine(), session.device());
    bench.load(job.config.problems[problem]);
    bench::call_for_profiler(bench, contender);
  }
  std::exit(kSuccess);  // NOLINT(concurrency-mt-unsafe): the other threads sleep.
}

// What keeps one row from its profile would keep the others too, so it is said once. The measurements still stand.
void add_profiles(const Job& job, std::vector<Json>& messages) {
  try {
    for (Json& message : messages) {
      for (Json& row : message["rows"]) {
        if (!is_timed(row) || !has(row, "variant")) continue;
        Words command{core::own_binary()};
        command.insert(command.end(), job.command_line.begin(), job.command_line.end());
        command.insert(command.begin() + 2,
                       fmt::format("--profiled-call={}:{}", integer_at(message, "problem"), text_at(row, "plugin")));
        row["profile"] = bench::profile_command(command);
      }
    }
  } catch (const core::Error& error) {
    say(fmt::format("--profile: {}", error.what()));
  }
}

}  // namespace

void measure_job(const Job& job, const Observer& observer, bool first_is_baseline) {
  // After a call OpenBLAS's threads spin for 2^28 cycles, which would slow the plugin whose turn is next.
  setenv("OPENBLAS_THREAD_TIMEOUT", "20", 0);
  if (!job.profiled_call.empty()) make_profiled_call(job);
  const size_t total = job.config.problems.size();
  const auto pass_on = [&](const Json& message) {
    observer.rows(integer_at(message, "problem"), field(message, "rows").get_ref<const Json::array_t&>());
  };
  // The profiler waits for the worker to end, or it would disturb the timing.
  bool profiles = false;
  std::vector<Json> waiting;
  const auto receive = [&](const Json& message) {
    if (has(message, "note")) return say(text_at(message, "note"));
    if (has(message, "header")) {
      profiles = job.with_profile && text_at(field(field(message, "header"), "device"), "backend") == "cuda";
      if (job.with_profile && !profiles) say("--profile: Nsight Compute profiles only a GPU");
      observer.begin(field(message, "header"));
      return show_progress(0, total);
    }
    profiles ? waiting.push_back(message) : pass_on(message);
    show_progress(integer_at(message, "problem") + 1, total);
  };
  bench::supervise(
      job.isolate, [&](bench::WorkerLink& link) { work(job, observer, first_is_baseline, link); }, receive);
  add_profiles(job, waiting);
  for (const Json& message : waiting) pass_on(message);
}

Json describe(const Workload& w) {
  Json json{{"class", w.label}};
  json.update(Json(w.key()));
  json.update({{"routine", core::kRoutineNames.at(w.routine)},
               {"type", core::kTypeNames.at(w.key().type)},
               {"layout", w.row_major ? "row" : "column"},
               {"alpha", as_written(w.alpha.real())},
               {"beta", as_written(w.beta.real())},
               {"data", w.data},
               {"shape", to_string(w)}});
  if (w.is_complex())
    json.update({{"alpha_imag", as_written(w.alpha.imag())}, {"beta_imag", as_written(w.beta.imag())}});
  if (w.has_epilogue()) json["epilogue"] = true;
  return json;
}

int exit_status_of(const std::vector<Json>& rows) {
  const auto any = [&](std::string_view status, bool counts_vendor = true) {
    return std::any_of(rows.begin(), rows.end(), [&](const Json& row) {
      return text_at(row, "status") == status && (counts_vendor || !is_true(row, "vendor"));
    });
  };
  // A vendor's library that fails is usually one that is not installed.
  if (any("wrong") || any("failed", false)) return kWrongResult;
  if (any("failed") || any("out_of_memory")) return kSystemFailure;
  // cuBLAS SGEMM has no bias or activation, which is no fault of the input.
  const bool is_refused = std::ranges::any_of(rows, [](const Json& row) {
    return text_at(row, "status") == "declined" && !(is_true(row, "vendor") && is_true(row, "epilogue"));
  });
  return is_refused ? kBadInput : kSuccess;
}

}  // namespace gemmdock::cli
