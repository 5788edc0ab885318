#include <algorithm>
#include <set>
#include <utility>

#include "tools/cli/measurement.hpp"
#include "tools/cli/results.hpp"
#include "tools/cli/session.hpp"

namespace gemmdock::cli {
namespace {

using io::Json;

// A record counts only while its variant is there, in the version that was measured.
bool has_current_record(Session& session, const core::TuningTable& table, const verify::Workload& workload) {
  const core::Accuracy accuracy = session.engine().settings().accuracy;
  const auto found = table.records.find(core::tuning_key(session.device().name, accuracy, problem_of(workload)));
  if (found == table.records.end()) return false;
  const auto is_winner = [&](const core::Variant& variant) {
    return variant.name == found->second.variant && variant.plugin->version == found->second.plugin_version;
  };
  return !bench::listed_variants(session.engine(), session.device(), is_winner).empty();
}

bool names_a_file(const std::string& choice) { return choice.find('.') != std::string::npos; }

class TuneCommand final : public Command {
 public:
  Options options() override {
    Options list{{"--again", &again_, "", "Also measure the problems that already have a record"}};
    const unsigned groups =
        Flags::kConfigArgument | Flags::kDevice | Flags::kProblems | Flags::kPlugins | Flags::kTiming | Flags::kWorker;
    for (Option& option : flags_.options(groups)) list.push_back(std::move(option));
    return list;
  }

  std::string examples() const override {
    return "  gemmdock tune --shapes shapes.csv\n"
           "  gemmdock tune --shape 4096x128x4096,TN --accuracy strict --tuning-file tuning.json\n"
           "  gemmdock tune --plugin my_kernel.cu --shape 4096";
  }

  int run() override {
    prepare_job();
    const core::TuningTable known = core::read_tuning(file_);
    if (!known.warning.empty()) say(known.warning);
    Observer observer{[&](const Json& header) { begin(header); },
                      [&](size_t i, const auto& rows) { add_rows(i, rows); }};
    observer.should_skip = [&](Session& session, const verify::Workload& workload) {
      return workload.flops() == 0 || workload.alpha == 0 ||
             (!again_ && !tunes_files_ && has_current_record(session, known, workload));
    };
    measure_job(job_, observer);

    const size_t skipped = job_.config.problems.size() - results_.size();
    if (flags_.json()) {
      print(document_.set("tuning_file", file_.string()).set("skipped", skipped).set("results", results_).dump(1) +
            "\n");
    } else {
      print(fmt::format("Stored {} records in {}{}\n", stored_, printable(file_.string()),
                        skipped > 0 ? fmt::format("; {} problems had one, or need none (see --again)", skipped) : ""));
    }
    return exit_status_of(failures_);
  }

 private:
  void prepare_job() {
    job_ = flags_.job();
    io::RunConfig& config = job_.config;
    if (config.problems.empty()) {
      core::fail(GEMMDOCK_INVALID_ARGUMENT, "no problem to tune; add --shape MxNxK or --shapes FILE");
    }
    // A log of calls repeats its shapes, and one record serves them all.
    std::set<core::TuningKey> seen;
    std::erase_if(config.problems, [&](const verify::Workload& workload) {
      return !seen.insert(core::tuning_key("", job_.settings.accuracy, problem_of(workload))).second;
    });
    // A config for `run` lists the host's choice and the vendor's library, and those are no candidates.
    const auto is_automatic = [](const io::Choice& choice) {
      return choice.text == "auto" || choice.text.starts_with("auto:");
    };
    if (config.plugins.empty() || std::any_of(config.plugins.begin(), config.plugins.end(), is_automatic))
      config.plugins = {{"all", ""}};
    tunes_files_ = std::any_of(config.plugins.begin(), config.plugins.end(),
                               [](const auto& choice) { return names_a_file(choice.text); });
    for (io::Choice& choice : config.plugins) {
      if (choice.text.find_first_of("./:") == std::string::npos && choice.text != "all" && choice.text != "baseline")
        choice.text += "/*";
    }
    // The gain is shown over the choice that the host makes with no records.
    file_ = std::exchange(job_.settings.tuning_file, {});
    config.baseline = {"auto", ""};
    if (file_.empty() && !tunes_files_)
      core::fail(GEMMDOCK_INVALID_ARGUMENT, "the tuning file is none; name one with --tuning-file");
  }

  void begin(const Json& header) {
    document_.set("device", header["device"]).set("accuracy", header["accuracy"]);
    size_t width = 0;
    for (const Json& name : header["plugins"].items()) width = std::max(width, name.text().size());
    std::vector<Table::Column> columns = problem_columns(job_);
    columns.insert(columns.end(), {{"winner", width}, {"time", 9, true}, {"vs untuned", 0, true}, {"result"}});
    table_ = Table(std::move(columns));
    if (!flags_.json()) print(describe_conditions(header) + "\n" + table_.heading());
  }

  void add_rows(size_t problem, const std::vector<Json>& rows) {
    const Json* winner = nullptr;
    for (const Json& row : rows) {
      if (row["plugin"].text() == "auto") continue;
      if (!row["valid"].is_true()) {
        report_failure(row);
        failures_.push_back(row);
      } else if (winner == nullptr || row["seconds"].number() < (*winner)["seconds"].number()) {
        winner = &row;
      }
    }
    const verify::Workload& workload = job_.config.problems[problem];
    if (winner == nullptr && rows.size() == 1) failures_.push_back(Json().set("status", "declined"));
    const Json best = winner != nullptr ? *winner : Json();
    const std::string obstacle = winner != nullptr ? store(workload, best) : "no candidate accepts it and is right";
    Json& result = results_.emplace_back(describe(workload));
    result.set("winner", best["plugin"]).set("seconds", best["seconds"]).set("speedup", best["speedup"]);
    result.set("stored", obstacle.empty()).set("cause", obstacle.empty() ? Json() : obstacle);
    if (flags_.json()) return;
    print(table_.row({workload.label, to_string(workload), best["plugin"].text(), format_time(best["seconds"]),
                      format_number(best["speedup"], "{:.2f}x"),
                      obstacle.empty() ? "stored" : "not stored: " + obstacle}));
  }

  // Each record is stored at once, so that an interrupted run keeps it. Returns why not, if it cannot be.
  std::string store(const verify::Workload& workload, const Json& winner) {
    if (file_.empty() || names_a_file(winner["plugin"].text()))
      return "the library chooses only from its plugin folders";
    const core::Accuracy accuracy = job_.settings.accuracy;
    if (accuracy != core::Accuracy::kTf32 && winner["accuracy"].text().find(to_string(accuracy)) == std::string::npos) {
      return fmt::format("it does not keep {}", to_string(accuracy));
    }
    const std::string warning =
        core::store_tuning(file_, core::tuning_key(document_["device"]["name"].text(), accuracy, problem_of(workload)),
                           {winner["variant"].text(), winner["plugin_version"].text(), winner["seconds"].number()});
    if (!warning.empty()) say(warning);
    ++stored_;
    return {};
  }

  Flags flags_;
  bool again_ = false, tunes_files_ = false;
  Job job_;
  std::filesystem::path file_;
  Table table_;
  Json document_;
  std::vector<Json> results_, failures_;
  size_t stored_ = 0;
};

}  // namespace

std::unique_ptr<Command> make_tune_command() { return std::make_unique<TuneCommand>(); }

}  // namespace gemmdock::cli
