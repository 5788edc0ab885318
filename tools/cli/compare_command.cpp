#include <algorithm>
#include <map>

#include "core/support/error.hpp"
#include "core/support/files.hpp"
#include "core/support/text.hpp"
#include "tools/cli/measurement.hpp"
#include "tools/cli/results.hpp"
#include "tools/workbench/bench/statistics.hpp"

namespace gemmdock::cli {
namespace {

constexpr uint64_t kMostSavedBytes = 32 << 20;

// One side of the comparison: its rows, and the header that says how they were measured.
struct Side {  // NOLINT(bugprone-exception-escape): a null Json allocates nothing.
  std::string name;
  bool is_saved = false;
  Json header{};
  std::vector<Json> rows{};
  std::map<std::string, size_t> row_of_shape{};

  const Json* row_for(const std::string& shape) const {
    const auto found = row_of_shape.find(shape);
    return found == row_of_shape.end() ? nullptr : &rows[found->second];
  }
};

// With no name given: the file's only plugin, or the only one that was not its baseline.
std::string saved_plugin(const Json& document, const std::string& file, const std::string& wanted) {
  std::vector<std::string> names;
  for (const Json& name : field(document, "plugins")) names.push_back(text_of(name));
  if (std::find(names.begin(), names.end(), wanted) != names.end()) return wanted;
  if (!wanted.empty())
    core::fail(GEMMDOCK_INVALID_ARGUMENT, "{}: {}", file, core::unknown_name("plugin", wanted, names));
  if (names.size() == 1 || (names.size() == 2 && has(document, "baseline"))) {
    return names.front() == text_at(document, "baseline") ? names.back() : names.front();
  }
  core::fail(GEMMDOCK_INVALID_ARGUMENT, "{0} holds the plugins {1}; name one as {0}/PLUGIN", file,
             core::join(names, ", "));
}

// "FILE.json" and "FILE.json/PLUGIN" are saved results; anything else is measured now.
Side read_side(const std::string& name) {
  constexpr std::string_view kEnding = ".json/";
  const size_t at = (name + "/").find(kEnding);
  if (at == std::string::npos) return {name};
  const std::string file = name.substr(0, at + kEnding.size() - 1);
  Side side{name, true, io::parse_json(core::read_file(file, kMostSavedBytes), file)};
  const Json& document = side.header;
  if (text_at(document, "format") != kResultsFormat) {
    core::fail(GEMMDOCK_INVALID_CONFIG, "{}: not the results of `gemmdock run` or `compare`", file);
  }
  if (integer_at(document, "version") != kResultsVersion) {
    core::fail(GEMMDOCK_INVALID_CONFIG, "{}: its format has version {}, but this gemmdock reads version {}", file,
               field(document, "version").dump(), kResultsVersion);
  }
  const std::string plugin = saved_plugin(document, file, name.substr(std::min(file.size() + 1, name.size())));
  for (const Json& row : field(document, has(document, "measurements") ? "measurements" : "results")) {
    if (text_at(row, "plugin") != plugin) continue;
    if (is_timed(row) &&
        !(number_at(row, "seconds_low") > 0 && number_at(row, "seconds") >= number_at(row, "seconds_low") &&
          number_at(row, "seconds_high") >= number_at(row, "seconds"))) {
      core::fail(GEMMDOCK_INVALID_CONFIG, "{}: the times of {} are missing or damaged", file,
                 core::quote(text_at(row, "shape")));
    }
    // Where a plugin was compared with itself, the later row is B's.
    const auto [place, is_new] = side.row_of_shape.try_emplace(text_at(row, "shape"), side.rows.size());
    (is_new ? side.rows.emplace_back() : side.rows[place->second]) = row;
  }
  if (side.rows.empty()) core::fail(GEMMDOCK_INVALID_CONFIG, "{}: no results for {}", file, core::quote(plugin));
  return side;
}

std::vector<std::string> differing_conditions(const Side& a, const Side& b) {
  std::vector<std::string> warnings;
  const auto contrast = [&](const char* what, const Json& first, const Json& second) {
    if (first == second) return;
    warnings.push_back(fmt::format("the sides were measured with another {}: {} and {}", what,
                                   core::trim(io::to_text(first, -1)), core::trim(io::to_text(second, -1))));
  };
  contrast("device", field(field(a.header, "device"), "name"), field(field(b.header, "device"), "name"));
  contrast("number of threads", field(field(a.header, "device"), "threads"),
           field(field(b.header, "device"), "threads"));
  contrast("mode", field(a.header, "mode"), field(b.header, "mode"));
  return warnings;
}

bench::Estimate saved_time(const Json& row) {
  return {number_at(row, "seconds"), number_at(row, "seconds_low"), number_at(row, "seconds_high"),
          bench::is_enough_for_confidence(integer_at(row, "samples"))};
}

Json compare_rows(const verify::Workload& workload, const Json& a, const Json& b, bool interleaved) {
  Json result = describe(workload);
  result["valid"] = is_true(a, "valid") && is_true(b, "valid");
  const bool timed = is_timed(a) && is_timed(b);
  if (timed && !interleaved) {
    const bench::Estimate speedup = bench::unpaired_ratio(saved_time(a), saved_time(b));
    result["speedup"] = speedup.value;
    result["speedup_low"] = speedup.low;
    result["speedup_high"] = speedup.high;
    result["verdict"] = bench::verdict_of(speedup);
  } else {
    for (const char* key : {"speedup", "speedup_low", "speedup_high"}) result[key] = timed ? field(b, key) : Json();
    result["verdict"] = timed ? field(b, "verdict") : "unclear";
  }
  for (const std::string key :
       {"variant", "seconds", "error", "worst_error", "samples", "throttled_samples", "cause", "profile"}) {
    result[key + "_a"] = field(a, key);
    result[key + "_b"] = field(b, key);
  }
  result["throttling"] = has(a, "throttling") ? field(a, "throttling") : field(b, "throttling");
  return result;
}

std::string compare_line(const Table& table, const Json& result) {
  std::vector<std::string> parts;
  if (has(result, "speedup")) parts.push_back(text_at(result, "verdict"));
  for (const std::string side : {"A", "B"}) {
    const std::string suffix = "_" + core::lower_case(side);
    if (!has(result, "cause" + suffix)) continue;
    parts.push_back(fmt::format("{}{} {}", side,
                                has(result, "seconds" + suffix) ? "" : " FAILS:", text_at(result, "cause" + suffix)));
  }
  std::string verdict = core::join(parts, "; ");
  if (has(result, "throttling")) verdict += ", under " + text_at(result, "throttling");
  const std::string interval =
      has(result, "speedup")
          ? fmt::format("{:.3f} to {:.3f}", number_at(result, "speedup_low"), number_at(result, "speedup_high"))
          : "";
  return table.row({text_at(result, "class"), text_at(result, "shape"), format_time(field(result, "seconds_a")),
                    format_time(field(result, "seconds_b")), format_number(field(result, "speedup"), "{:.3f}x"),
                    interval, format_number(field(result, "error_a"), "{:.1e}"),
                    format_number(field(result, "error_b"), "{:.1e}"), verdict});
}

class CompareCommand {
 public:
  int run(CLI::App& app, const Words& words) {
    app.add_option("A", name_a_, "A plugin, a variant, a .so, a kernel file, or saved results (.json)")
        ->type_name("")
        ->required();
    app.add_option("B", name_b_, "Likewise; the speed-up is A's time over B's")->type_name("")->required();
    app.add_option("--fail-if-slower", limit_, "Exit with 1 if B is surely slower, and by more than this")
        ->type_name("PERCENT");
    flags_.add_options(app, Flags::kDevice | Flags::kProblems | Flags::kTiming | Flags::kWorker | Flags::kReports |
                                Flags::kKernelFiles);
    app.footer(
        "Examples:\n"
        "  gemmdock compare cublas my_kernel.cu --shape 4096\n"
        "  gemmdock compare cublas triton_matmul.py --settings accuracy=tf32 --profile\n"
        "  gemmdock compare old/tiled.so new/tiled.so --shapes shapes.csv --save tiled.json\n"
        "  gemmdock compare tiled.json new/tiled.so --fail-if-slower 2");
    parse(app, words);

    if (limit_.size() > 1 && limit_.ends_with('%')) limit_.pop_back();
    const double limit = limit_.empty() ? 0 : number_flag("--fail-if-slower", limit_, 0, 1e6);
    sides_ = {read_side(name_a_), read_side(name_b_)};
    prepare_job();
    job_.command_line = words;
    job_.command_line.insert(job_.command_line.begin(), "compare");
    if (job_.config.plugins.empty()) {
      begin(sides_[1].header);
      for (size_t i = 0; i < job_.config.problems.size(); ++i) add_rows(i, {});
    } else {
      measure_job(job_,
                  {[&](const Json& header) { begin(header); }, [&](size_t i, const auto& rows) { add_rows(i, rows); }},
                  true);
    }
    finish();

    int status = exit_status_of(measurements_);
    for (const Json& result : results_) {
      const double excess = 100 * (1 / number_at(result, "speedup") - 1);
      if (limit_.empty() || text_at(result, "verdict") != "slower" || excess <= limit) continue;
      say(fmt::format("B takes {:.1f}% longer on {}, past the limit of {}%", excess, text_at(result, "shape"), limit));
      status = kWrongResult;
    }
    return status;
  }

 private:
  void prepare_job() {
    job_ = flags_.job();
    io::RunConfig& config = job_.config;
    config.plugins = {{name_a_, ""}, {name_b_, ""}};
    check_outputs(job_);
    prints_details_ = job_.with_details;
    job_.with_details |= !config.outputs.html.empty();
    config.timing.seconds = config.timing.seconds.value_or(1);
    config.timing.least_samples = std::max(config.timing.least_samples, bench::kSamplesForVerdict);
    config.plugins.clear();
    for (const Side& side : sides_) {
      if (!side.is_saved) config.plugins.push_back({side.name, ""});
      if (!side.is_saved || !config.problems.empty()) continue;
      if (flags_.chooses_data()) {
        core::fail(GEMMDOCK_INVALID_ARGUMENT, "the problems of {} bring their own data; --data and --seed need --shape",
                   side.name);
      }
      for (const Json& row : side.rows) {
        config.problems.push_back(verify::parse_workload(text_at(row, "shape"), {.label = text_at(row, "class")}));
      }
    }
    add_default_problems(config);
    for (const Side& side : sides_) {
      if (side.is_saved) check_saved(side);
    }
  }

  void check_saved(const Side& side) {
    std::string thin;
    for (const verify::Workload& workload : job_.config.problems) {
      const std::string shape = to_string(workload);
      const Json* row = side.row_for(shape);
      if (row == nullptr) core::fail(GEMMDOCK_INVALID_ARGUMENT, "{} has no result for {}", side.name, shape);
      if (is_timed(*row) && !bench::is_enough_for_confidence(integer_at(*row, "samples"))) thin = shape;
    }
    if (thin.empty()) return;
    const std::string cause = fmt::format("{} has too few samples of {} for a verdict; save it with --min-samples {}",
                                          side.name, thin, bench::kSamplesForVerdict);
    // With no verdict, the gate would let any regression through.
    if (!limit_.empty()) throw core::Error(GEMMDOCK_INVALID_ARGUMENT, cause);
    warnings_.push_back(cause);
  }

  void begin(const Json& header) {
    for (Side& side : sides_) {
      if (!side.is_saved) side.header = header;
    }
    document_ = header;
    for (const char* key : {"results", "measurements", "summary"}) document_.erase(key);
    for (std::string& warning : differing_conditions(sides_[0], sides_[1])) warnings_.push_back(std::move(warning));
    for (const std::string& warning : warnings_) say("warning: " + warning);
    document_["plugins"] = Json::array({name_a_, name_b_});
    document_["baseline"] = name_a_;
    document_["warnings"] = warnings_;

    std::vector<Table::Column> columns = problem_columns(job_);
    columns.insert(columns.end(), {{"time A", 9, true},
                                   {"time B", 9, true},
                                   {"speed-up", 0, true},
                                   {"99% interval", 14, true},
                                   {"error A", 0, true},
                                   {"error B", 0, true},
                                   {"B is"}});
    table_ = Table(std::move(columns));
    if (flags_.json()) return;
    print(fmt::format("{}\nA: {}\nB: {}\n{}", describe_conditions(header), printable(name_a_), printable(name_b_),
                      table_.heading()));
  }

  void add_rows(size_t problem, const std::vector<Json>& live) {
    const verify::Workload& workload = job_.config.problems[problem];
    Json a = sides_[0].is_saved ? *sides_[0].row_for(to_string(workload)) : live.front();
    Json b = sides_[1].is_saved ? *sides_[1].row_for(to_string(workload)) : live.back();
    const Json& result = results_.emplace_back(compare_rows(workload, a, b, live.size() == 2));
    a.update({{"plugin", name_a_}, {"speedup", is_timed(a) ? Json(1.0) : Json()}});
    b.update({{"plugin", name_b_}, {"speedup", field(result, "speedup")}});
    measurements_.insert(measurements_.end(), {a, b});
    if (!flags_.json()) {
      return print(compare_line(table_, result) + (prints_details_ ? describe_details(a) + describe_details(b) : "") +
                   describe_profiles({a, b}));
    }
    for (const Json& row : {a, b}) report_failure(row);
  }

  void finish() {
    if (results_.empty()) core::fail(GEMMDOCK_INVALID_ARGUMENT, "every problem needs a GPU");
    std::vector<double> speedups;
    for (const Json& result : results_) {
      if (has(result, "speedup")) speedups.push_back(number_at(result, "speedup"));
    }
    const Json mean = speedups.size() == results_.size() ? bench::geometric_mean(speedups) : Json();
    document_["geometric_mean"] = mean;
    document_["results"] = results_;
    document_["measurements"] = measurements_;
    write_outputs(job_.config.outputs, document_, measurements_);
    if (flags_.json()) return print(io::to_text(document_));
    if (speedups.size() == results_.size()) print(fmt::format("Geometric mean: {:.3f}x\n", mean.get<double>()));
  }

  Flags flags_;
  std::string name_a_, name_b_, limit_;
  std::array<Side, 2> sides_;
  Job job_;
  std::vector<std::string> warnings_;
  bool prints_details_ = false;
  Table table_;
  Json document_;
  std::vector<Json> results_, measurements_;
};

}  // namespace

int compare_command(CLI::App& app, const Words& words) { return CompareCommand().run(app, words); }

}  // namespace gemmdock::cli
