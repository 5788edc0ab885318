#include <algorithm>
#include <set>
#include <utility>

#include "core/select/tuning_file.hpp"
#include "tools/cli/measurement.hpp"
#include "tools/cli/results.hpp"
#include "tools/cli/session.hpp"

namespace gemmdock::cli {
namespace {

// A record counts only while its variant is there, in the build that was measured.
bool has_current_record(Session& session, const core::TuningTable& table, const verify::Workload& workload) {
  const core::Device& device = session.device();
  const core::TuningRecord* record = table.find(core::tuning_key(
      device.name, device.traits.cpu_threads, session.engine().settings().accuracy, problem_of(workload)));
  const auto is_winner = [&](const core::Variant& variant) {
    return record != nullptr && (variant.name == record->variant || record->variant == core::kNoWinner) &&
           record->is_for(*variant.plugin);
  };
  return !bench::listed_variants(session.engine(), session.device(), is_winner).empty();
}

// With the same tuning conditions.
verify::Workload workload_for(const gemmdock_problem& product) {
  verify::Workload workload = verify::workload_of(core::key_of(product));
  const auto storage = [](int64_t leading, int64_t stride, uint32_t alignment) {
    return verify::Storage{leading, stride, static_cast<int64_t>(alignment % 16 / sizeof(float))};
  };
  workload.a = storage(product.lda, product.stride_a, product.alignment_a);
  workload.b = storage(product.ldb, product.stride_b, product.alignment_b);
  workload.c = storage(product.ldc, product.stride_c, product.alignment_c);
  workload.beta = product.beta_is_zero != 0 ? 0 : 1;
  return workload;
}

// Replaces each of the other routines by the real products that the device would make of it.
std::vector<verify::Workload> lowered_problems(const Job& job) {
  const std::vector<verify::Workload>& given = job.config.problems;
  if (std::ranges::all_of(given, &verify::Workload::is_real_gemm)) return given;
  const auto lower = [&](bench::WorkerLink& link) {
    Session session(job);
    const bench::Contender automatic = session.resolve_one({"auto", ""});
    for (size_t i = 0; i < given.size(); ++i) {
      const verify::Workload& workload = given[i];
      if (workload.is_real_gemm()) link.send({{"problem", i}});
      if (workload.is_real_gemm() || workload.flops() == 0 || workload.alpha == 0.0F) continue;
      for (const auto& step : select(session.engine(), session.device(), automatic, problem_of(workload)).steps) {
        if (step.product) link.send({{"problem", i}, {"product", to_string(workload_for(*step.product))}});
      }
    }
  };
  std::vector<verify::Workload> products;
  bench::supervise(job.isolate, lower, [&](const Json& message) {
    const verify::Workload& whole = given[integer_at(message, "problem")];
    const std::string label = whole.label.empty() ? core::kRoutineNames.at(whole.routine) : whole.label;
    products.push_back(!has(message, "product")
                           ? whole
                           : verify::parse_workload(text_at(message, "product"),
                                                    {.seed = whole.seed, .label = label, .gpu_only = whole.gpu_only}));
  });
  return products;
}

bool names_a_file(const std::string& choice) { return choice.find('.') != std::string::npos; }

void tell(const std::string& warning) {
  if (!warning.empty()) say(warning);
}

bool is_faster(const Json& row) { return text_at(row, "verdict") == "faster"; }

class TuneCommand {
 public:
  int run(CLI::App& app, const Words& words) {
    app.add_flag("--again", again_, "Also measure the problems that already have a record");
    flags_.add_options(app, Flags::kConfigArgument | Flags::kDevice | Flags::kProblems | Flags::kPlugins |
                                Flags::kTiming | Flags::kWorker);
    app.footer(
        "Examples:\n"
        "  gemmdock tune --shapes shapes.csv\n"
        "  gemmdock tune --shape 4096x128x4096,TN --accuracy strict --tuning-file tuning.json\n"
        "  gemmdock tune --plugin my_kernel.cu --shape 4096");
    parse(app, words);

    prepare_job();
    records_ = core::TuningFile(file_);
    tell(records_.table().warning);
    Observer observer{[&](const Json& header) { begin(header); },
                      [&](size_t i, const auto& rows) { add_rows(i, rows); }};
    observer.should_skip = [&](Session& session, const verify::Workload& workload) {
      return workload.flops() == 0 || workload.alpha == 0.0F ||
             (!again_ && !tunes_files_ && has_current_record(session, records_.table(), workload));
    };
    try {
      measure_job(job_, observer);
    } catch (const core::Error&) {
      tell(records_.flush());
      throw;
    }
    tell(records_.flush());

    const size_t skipped = job_.config.problems.size() - results_.size();
    if (flags_.json()) {
      document_.update({{"tuning_file", file_.string()}, {"skipped", skipped}, {"results", results_}});
      print(io::to_text(document_));
    } else {
      print(fmt::format("Stored {} records in {}{}\n", stored_, printable(file_.string()),
                        skipped > 0 ? fmt::format("; {} problems had one, or need none (see --again)", skipped) : ""));
    }
    return exit_status_of(failures_);
  }

 private:
  void prepare_job() {
    job_ = flags_.job();
    job_.with_builds = true;
    io::RunConfig& config = job_.config;
    if (config.problems.empty()) {
      core::fail(GEMMDOCK_INVALID_ARGUMENT, "no problem to tune; add --shape MxNxK or --shapes FILE");
    }
    // A log of calls repeats its shapes, and one record serves them all.
    config.problems = lowered_problems(job_);
    std::set<core::TuningKey> seen;
    std::erase_if(config.problems, [&](const verify::Workload& workload) {
      return !seen.insert(core::tuning_key("", 0, job_.settings.accuracy, problem_of(workload))).second;
    });
    // A config for `run` lists the host's choice and the vendor's library, and those are no candidates.
    const auto is_automatic = [](const io::Choice& choice) {
      return choice.text == "auto" || choice.text.starts_with("auto:");
    };
    if (config.plugins.empty() || std::any_of(config.plugins.begin(), config.plugins.end(), is_automatic))
      config.plugins = {{"all", ""}};
    tunes_all_ = std::ranges::any_of(config.plugins, [](const auto& choice) { return choice.text == "all"; });
    tunes_files_ = std::any_of(config.plugins.begin(), config.plugins.end(),
                               [](const auto& choice) { return names_a_file(choice.text); });
    for (io::Choice& choice : config.plugins) {
      if (choice.text.find_first_of("./:") == std::string::npos && choice.text != "all" && choice.text != "baseline")
        choice.text += "/*";
    }
    // The gain is shown over the choice that the host makes with no records.
    file_ = std::exchange(job_.settings.tuning_file, {});
    config.baseline = {"auto", ""};
    config.timing.least_samples = std::max(config.timing.least_samples, bench::kSamplesForVerdict);
    if (file_.empty() && !tunes_files_)
      core::fail(GEMMDOCK_INVALID_ARGUMENT, "the tuning file is none; name one with --tuning-file");
  }

  void begin(const Json& header) {
    document_["device"] = field(header, "device");
    document_["accuracy"] = field(header, "accuracy");
    size_t width = 0;
    for (const Json& name : field(header, "plugins")) width = std::max(width, text_of(name).size());
    std::vector<Table::Column> columns = problem_columns(job_);
    columns.insert(columns.end(), {{"winner", width}, {"time", 9, true}, {"vs untuned", 0, true}, {"result"}});
    table_ = Table(std::move(columns));
    if (!flags_.json()) print(describe_conditions(header) + "\n" + table_.heading());
  }

  void add_rows(size_t problem, const std::vector<Json>& rows) {
    const auto rank = [](const Json& row) { return std::pair(!is_faster(row), number_at(row, "seconds")); };
    const Json* winner = nullptr;
    Json untuned;
    for (const Json& row : rows) {
      if (text_at(row, "plugin") == "auto") {
        untuned = row;
      } else if (!is_true(row, "valid")) {
        report_failure(row);
        failures_.push_back(row);
      } else if (winner == nullptr || rank(row) < rank(*winner)) {
        winner = &row;
      }
    }
    const verify::Workload& workload = job_.config.problems[problem];
    if (winner == nullptr && rows.size() == 1) failures_.push_back({{"status", "declined"}});
    const Json best = winner != nullptr ? *winner : Json();
    const std::string obstacle =
        winner != nullptr ? store(workload, best, untuned) : "no candidate accepts it and is right";
    Json& result = results_.emplace_back(describe(workload));
    result["winner"] = field(best, "plugin");
    result["seconds"] = field(best, "seconds");
    result["speedup"] = field(best, "speedup");
    result["stored"] = obstacle.empty();
    result["cause"] = obstacle.empty() ? Json() : obstacle;
    if (flags_.json()) return;
    print(table_.row({workload.label, to_string(workload), text_at(best, "plugin"), format_time(field(best, "seconds")),
                      format_number(field(best, "speedup"), "{:.2f}x"),
                      obstacle.empty() ? "stored" : "not stored: " + obstacle}));
  }

  // Returns why not, if the winner is not stored.
  std::string store(const verify::Workload& workload, const Json& winner, const Json& untuned) {
    if (file_.empty() || names_a_file(text_at(winner, "plugin")))
      return "the library chooses only from its plugin folders";
    const core::Accuracy accuracy = job_.settings.accuracy;
    if (accuracy != core::Accuracy::kTf32 &&
        text_at(winner, "accuracy").find(to_string(accuracy)) == std::string::npos) {
      return fmt::format("it does not keep {}", to_string(accuracy));
    }
    const Json& device = field(document_, "device");
    const core::TuningKey key =
        core::tuning_key(text_at(device, "name"), integer_at(device, "threads"), accuracy, problem_of(workload));
    // Any right variant beats an untuned choice that is wrong.
    if (is_true(untuned, "valid") && (!is_faster(winner) || field(winner, "variant") == field(untuned, "variant"))) {
      // So that a later run resumes after it, and an earlier winner goes.
      if (tunes_all_) {
        tell(records_.add(
            key, {std::string(core::kNoWinner), text_at(untuned, "plugin_build"), number_at(untuned, "seconds")}));
      }
      return "not measurably faster than the untuned choice";
    }
    tell(
        records_.add(key, {text_at(winner, "variant"), text_at(winner, "plugin_build"), number_at(winner, "seconds")}));
    ++stored_;
    return {};
  }

  Flags flags_;
  bool again_ = false, tunes_all_ = false, tunes_files_ = false;
  Job job_;
  std::filesystem::path file_;
  core::TuningFile records_{std::filesystem::path()};
  Table table_;
  Json document_;
  std::vector<Json> results_, failures_;
  size_t stored_ = 0;
};

}  // namespace

int tune_command(CLI::App& app, const Words& words) { return TuneCommand().run(app, words); }

}  // namespace gemmdock::cli
