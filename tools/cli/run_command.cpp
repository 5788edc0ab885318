#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "core/support/error.hpp"
#include "tools/cli/measurement.hpp"
#include "tools/cli/results.hpp"

namespace gemmdock::cli {
namespace {

using io::Json;

Table run_table(const Job& job, const Json& header) {
  size_t plugin_width = 0;
  for (const Json& name : header["plugins"].items()) plugin_width = std::max(plugin_width, name.text().size());
  std::vector<Table::Column> columns = problem_columns(job);
  columns.insert(columns.end(), {{"plugin", plugin_width},
                                 {"time", 9, true},
                                 {"TFLOP/s", 0, true},
                                 {header.has("baseline") ? "vs " + header["baseline"].text() : "", 0, true},
                                 {"error", 7, true},
                                 {"worst", 7, true},
                                 {"recomputed", 0, true},
                                 {"result"}});
  return Table(std::move(columns));
}

std::string run_result(const Json& row) {
  if (!row["valid"].is_true()) {
    const std::string& status = row["status"].text();
    return fmt::format("{}: {}", status == "declined" ? status : (status == "wrong" ? "WRONG" : "FAILED"),
                       row["cause"].text());
  }
  std::string text = "ok";
  if (row.has("variant") && row["variant"].text() != row["plugin"].text()) text += ", " + row["variant"].text();
  if (row.has("throttling")) {
    text += fmt::format(", {} of {} samples under {}", row["throttled_samples"].integer(), row["samples"].integer(),
                        row["throttling"].text());
  }
  return text;
}

std::string run_line(const Table& table, const Json& row, bool is_first) {
  const double recomputed = row["recomputed"].number();
  return table.row(
      {is_first ? row["class"].text() : "", is_first ? row["shape"].text() : "", row["plugin"].text(),
       format_time(row["seconds"]), format_number(row["tflops"], row["tflops"].number() < 1 ? "{:.4f}" : "{:.2f}"),
       format_number(row["speedup"], "{:.2f}x"), format_number(row["error"], "{:.1e}"),
       format_number(row["worst_error"], "{:.1f}u"),
       recomputed > 0 ? fmt::format("{:.3g}%", 100 * recomputed) : format_number(row["recomputed"], "{:.0f}"),
       run_result(row)});
}

class RunCommand final : public Command {
 public:
  Options options() override { return flags_.options(~0U); }

  std::string examples() const override {
    return "  gemmdock run --shape 4096x4096x4096\n"
           "  gemmdock run --shape 8192x8x8192,TN --plugin all --plugin baseline\n"
           "  gemmdock run --shapes shapes.csv --data softmax --csv results.csv\n"
           "  gemmdock run configs/ladder.yaml --details --html ladder.html";
  }

  int run() override {
    Job job = flags_.job();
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
      if (!flags_.json()) print(describe_conditions(header) + "\n" + table.heading());
    };
    const auto add_rows = [&](size_t /*problem*/, const std::vector<Json>& more) {
      rows.insert(rows.end(), more.begin(), more.end());
      for (const Json& row : more) {
        if (!flags_.json()) {
          print(run_line(table, row, &row == more.data()) + (prints_details ? describe_details(row) : ""));
        } else {
          report_failure(row);
        }
      }
    };
    measure_job(job, {begin, add_rows});

    if (rows.empty()) core::fail(GEMMDOCK_INVALID_ARGUMENT, "every problem needs a GPU");
    document.set("summary", summarize(rows)).set("results", rows);
    write_outputs(config.outputs, document, rows);
    if (flags_.json()) {
      print(document.dump(1) + "\n");
    } else if (rows.front()["shape"].text() != rows.back()["shape"].text()) {
      print("\n" + summary_table(document["summary"], document["baseline"].text()));
    }
    return exit_status_of(rows);
  }

 private:
  Flags flags_;
};

}  // namespace

std::unique_ptr<Command> make_run_command() { return std::make_unique<RunCommand>(); }

}  // namespace gemmdock::cli
