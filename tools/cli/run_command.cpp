#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "core/support/error.hpp"
#include "tools/cli/measurement.hpp"
#include "tools/cli/results.hpp"

namespace gemmdock::cli {
namespace {

Table run_table(const Job& job, const Json& header) {
  size_t plugin_width = 0;
  for (const Json& name : field(header, "plugins")) plugin_width = std::max(plugin_width, text_of(name).size());
  std::vector<Table::Column> columns = problem_columns(job);
  columns.insert(columns.end(), {{"plugin", plugin_width},
                                 {"time", 9, true},
                                 {"TFLOP/s", 0, true},
                                 {has(header, "baseline") ? "vs " + text_at(header, "baseline") : "", 0, true},
                                 {"error", 7, true},
                                 {"worst", 7, true},
                                 {"recomputed", 0, true},
                                 {"result"}});
  return Table(std::move(columns));
}

std::string run_result(const Json& row) {
  if (!is_true(row, "valid")) {
    if (is_timed(row)) return "timed, but " + text_at(row, "cause");
    const std::string status = text_at(row, "status");
    return fmt::format("{}: {}", status == "declined" ? status : (status == "wrong" ? "WRONG" : "FAILED"),
                       text_at(row, "cause"));
  }
  std::string text = "ok";
  if (has(row, "variant") && text_at(row, "variant") != text_at(row, "plugin")) text += ", " + text_at(row, "variant");
  if (has(row, "throttling")) {
    text += fmt::format(", {} of {} samples under {}", integer_at(row, "throttled_samples"), integer_at(row, "samples"),
                        text_at(row, "throttling"));
  }
  return text;
}

std::string run_line(const Table& table, const Json& row, bool is_first) {
  const double recomputed = number_at(row, "recomputed");
  return table.row(
      {is_first ? text_at(row, "class") : "", is_first ? text_at(row, "shape") : "", text_at(row, "plugin"),
       format_time(field(row, "seconds")),
       format_number(field(row, "tflops"), number_at(row, "tflops") < 1 ? "{:.4f}" : "{:.2f}"),
       format_number(field(row, "speedup"), "{:.2f}x"), format_number(field(row, "error"), "{:.1e}"),
       format_number(field(row, "worst_error"), "{:.1f}u"),
       recomputed > 0 ? fmt::format("{:.3g}%", 100 * recomputed) : format_number(field(row, "recomputed"), "{:.0f}"),
       run_result(row)});
}

}  // namespace

int run_command(CLI::App& app, const Words& words) {
  Flags flags;
  flags.add_options(app, ~0U);
  app.footer(
      "Examples:\n"
      "  gemmdock run --shape 4096x4096x4096\n"
      "  gemmdock run --shape 8192x8x8192,TN --plugin all --plugin baseline\n"
      "  gemmdock run --shape 4096,CN,type=complex64 --shape 8192x512,routine=trsm,uplo=upper\n"
      "  gemmdock run --shapes shapes.csv --data softmax --csv results.csv\n"
      "  gemmdock run configs/ladder.yaml --details --html ladder.html");
  parse(app, words);

  Job job = flags.job();
  job.command_line = words;
  job.command_line.insert(job.command_line.begin(), "run");
  io::RunConfig& config = job.config;
  if (config.plugins.empty()) config.plugins = {config.own_choice, {"baseline", ""}};
  // A config's `auto` is what the library would use, but a flag overrides the `plugin` setting.
  for (io::Choice& choice : config.plugins) {
    if (choice.text == "auto" && !choice.location.empty()) choice = config.own_choice;
  }
  add_default_problems(config);
  check_outputs(job);
  const bool prints_details = std::exchange(job.with_details, job.with_details || !config.outputs.html.empty());

  Json document;
  Table table;
  std::vector<Json> rows;
  const auto begin = [&](const Json& header) {
    document = header;
    table = run_table(job, header);
    if (!flags.json()) print(describe_conditions(header) + "\n" + table.heading());
  };
  const auto add_rows = [&](size_t /*problem*/, const std::vector<Json>& more) {
    rows.insert(rows.end(), more.begin(), more.end());
    for (const Json& row : more) {
      if (!flags.json()) {
        print(run_line(table, row, &row == more.data()) + (prints_details ? describe_details(row) : ""));
      } else {
        report_failure(row);
      }
    }
    if (!flags.json()) print(describe_profiles(more));
  };
  measure_job(job, {begin, add_rows});

  if (rows.empty()) core::fail(GEMMDOCK_INVALID_ARGUMENT, "every problem needs a GPU");
  document["summary"] = summarize(rows);
  document["results"] = rows;
  write_outputs(config.outputs, document, rows);
  if (flags.json()) {
    print(io::to_text(document));
  } else if (rows.front()["shape"] != rows.back()["shape"]) {
    print("\n" + summary_table(field(document, "summary"), text_at(document, "baseline")));
  }
  return exit_status_of(rows);
}

}  // namespace gemmdock::cli
