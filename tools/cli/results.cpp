#include "tools/cli/results.hpp"

#include <algorithm>
#include <map>

#include "core/support/error.hpp"
#include "core/support/files.hpp"
#include "core/support/text.hpp"
#include "tools/cli/report.hpp"
#include "tools/workbench/bench/statistics.hpp"

namespace gemmdock::cli {
namespace {

using io::Json;

struct Group {
  std::string label, plugin;
  std::vector<double> speedups{}, over_floor{}, over_best{};
  int64_t problems = 0, valid = 0, by_vendor = 0;
};

Json mean_of(const std::vector<double>& values) { return values.empty() ? Json() : bench::geometric_mean(values); }

// The least time on each problem among gemmdock's own variants that were named, not chosen.
std::map<std::string, double> best_times(const std::vector<Json>& rows) {
  std::map<std::string, double> best;
  for (const Json& row : rows) {
    if (!row["valid"].is_true() || row["vendor"].is_true() || row["plugin"].text().starts_with("auto")) continue;
    double& least = best.try_emplace(row["shape"].text(), row["seconds"].number()).first->second;
    least = std::min(least, row["seconds"].number());
  }
  return best;
}

}  // namespace

std::string describe_conditions(const Json& header) {
  const Json& device = header["device"];
  const std::string& mode = header["mode"].text();
  const char* meaning = mode == "cold" ? "buffers rotated past the cache" : "the same buffers on every call";
  const std::string threads = device.has("threads") ? fmt::format(", {} threads", device["threads"].integer()) : "";
  return fmt::format("{} ({}{}), accuracy {}, {} mode: {}", printable(device["name"].text()), device["id"].text(),
                     threads, header["accuracy"].text(), mode, meaning);
}

std::string format_number(const Json& value, const char* format) {
  return value.kind() == Json::Kind::kNull ? "" : fmt::format(fmt::runtime(format), value.number());
}

std::string format_time(const Json& seconds) {
  return seconds.kind() == Json::Kind::kNull ? "" : format_seconds(seconds.number());
}

std::string describe_details(const Json& row) {
  if (!row.has("compute_share")) return {};
  std::string text =
      fmt::format("    {}: {:.1f}% of the compute roof, {:.1f}% of the memory roof, {} of workspace\n",
                  row["variant"].text(), 100 * row["compute_share"].number(), 100 * row["memory_share"].number(),
                  core::format_bytes(row["workspace_bytes"].integer()));
  for (const Json& kernel : row["kernels"].items()) {
    text += fmt::format(
        "      {}: {} blocks of {} threads, {} registers, {} bytes of spills and stack, {} shared, {:.0f}% occupancy "
        "(limited by {}), {:.2f} waves\n",
        printable(kernel["name"].text()), kernel["blocks"].integer(), kernel["threads"].integer(),
        kernel["registers"].integer(), kernel["local_bytes"].integer(),
        core::format_bytes(kernel["shared_bytes"].integer()), 100 * kernel["occupancy"].number(),
        kernel["limited_by"].text(), kernel["waves"].number());
  }
  return text;
}

void report_failure(const Json& row) {
  if (!row["valid"].is_true())
    say(fmt::format("{} on {}: {}", row["plugin"].text(), row["shape"].text(), row["cause"].text()));
}

std::vector<Table::Column> problem_columns(const Job& job) {
  constexpr size_t kWidest = 48;
  std::vector<Table::Column> columns{{""}, {"problem"}};
  for (const verify::Workload& workload : job.config.problems) {
    if (!workload.label.empty()) columns[0].title = "class";
    columns[0].width = std::min(kWidest, std::max(columns[0].width, workload.label.size()));
    columns[1].width = std::min(kWidest, std::max(columns[1].width, to_string(workload).size()));
  }
  return columns;
}

Json summarize(const std::vector<Json>& rows) {
  const std::map<std::string, double> best = best_times(rows);
  std::vector<Group> classes;
  std::vector<Group> totals;
  std::map<std::pair<std::string, std::string>, size_t> places;
  const auto add = [&](std::vector<Group>& groups, const std::string& label, const Json& row) {
    const auto [place, is_new] = places.try_emplace({label, row["plugin"].text()}, groups.size());
    if (is_new) groups.push_back({label, row["plugin"].text()});
    Group& group = groups[place->second];
    ++group.problems;
    if (!row["valid"].is_true()) return;
    ++group.valid;
    group.by_vendor += row["vendor"].is_true() ? 1 : 0;
    const double seconds = row["seconds"].number();
    if (row.has("speedup")) group.speedups.push_back(row["speedup"].number());
    if (row["floor_seconds"].number() > 0) group.over_floor.push_back(seconds / row["floor_seconds"].number());
    if (const auto found = best.find(row["shape"].text()); found != best.end() && row["plugin"].text() == "auto") {
      group.over_best.push_back(seconds / found->second);
    }
  };
  for (const Json& row : rows) {
    if (!row["class"].text().empty()) add(classes, row["class"].text(), row);
    add(totals, "", row);
  }
  classes.insert(classes.end(), totals.begin(), totals.end());

  std::vector<Json> summary;
  for (const Group& group : classes) {
    Json& entry = summary.emplace_back();
    entry.set("class", group.label.empty() ? Json() : group.label).set("plugin", group.plugin);
    entry.set("problems", group.problems).set("valid", group.valid).set("served_by_vendor", group.by_vendor);
    // A mean over the problems that a plugin got right would flatter it.
    const bool whole = group.valid == group.problems && !group.speedups.empty();
    entry.set("speedup", whole ? mean_of(group.speedups) : Json());
    entry.set("least_speedup", whole ? *std::min_element(group.speedups.begin(), group.speedups.end()) : Json());
    entry.set("time_over_floor", group.valid == group.problems ? mean_of(group.over_floor) : Json());
    entry.set("time_over_best", mean_of(group.over_best));
  }
  return summary;
}

std::string summary_table(const Json& summary, const std::string& baseline) {
  std::vector<std::vector<std::string>> lines;
  bool has_best = false;
  for (const Json& entry : summary.items()) {
    const int64_t by_vendor = entry["plugin"].text().starts_with("auto") ? entry["served_by_vendor"].integer() : 0;
    has_best |= entry.has("time_over_best");
    lines.push_back({entry.has("class") ? entry["class"].text() : "all", entry["plugin"].text(),
                     fmt::format("{}/{}", entry["valid"].integer(), entry["problems"].integer()),
                     format_number(entry["speedup"], "{:.2f}x"), format_number(entry["least_speedup"], "{:.2f}x"),
                     format_number(entry["time_over_floor"], "{:.2f}"),
                     format_number(entry["time_over_best"], "{:.3f}"),
                     by_vendor > 0 ? fmt::format("{} served by the vendor's library", by_vendor) : ""});
  }
  const bool compared = !baseline.empty();
  return "Geometric means:\n" + Table::whole({{"class"},
                                              {"plugin"},
                                              {"valid", 0, true},
                                              {compared ? "vs " + baseline : "", 0, true},
                                              {compared ? "least" : "", 0, true},
                                              {"time/floor", 0, true},
                                              {has_best ? "time/best" : "", 0, true},
                                              {""}},
                                             lines);
}

void check_outputs(const Job& job) {
  std::map<std::filesystem::path, const char*> uses;
  const auto claim = [&](const std::filesystem::path& file, const char* use) {
    std::error_code unnamed;  // A pipe has no canonical path.
    return uses.try_emplace(std::filesystem::weakly_canonical(std::filesystem::absolute(file), unnamed), use);
  };
  for (const auto& file : job.inputs) claim(file, "an input");
  if (!job.settings.tuning_file.empty()) claim(job.settings.tuning_file, "the tuning file");
  std::vector<io::Choice> choices = job.config.plugins;
  if (job.config.baseline) choices.push_back(*job.config.baseline);
  for (const io::Choice& choice : choices) {
    // A file may be followed by the name of something in it.
    for (const auto& file : {std::filesystem::path(choice.text), std::filesystem::path(choice.text).parent_path()}) {
      if (file.has_extension()) claim(file, "an input");
    }
  }
  const io::Outputs& outputs = job.config.outputs;
  for (const auto& file : {outputs.json, outputs.csv, outputs.html, outputs.svg}) {
    if (file.empty()) continue;
    check_writable(file);
    if (file.extension() == ".so") {
      core::fail(GEMMDOCK_INVALID_ARGUMENT, "cannot write {}: it is named like a plugin", file.string());
    }
    if (const auto [earlier, is_new] = claim(file, "another output"); !is_new) {
      core::fail(GEMMDOCK_INVALID_ARGUMENT, "cannot write {}: it is also {}", file.string(), earlier->second);
    }
  }
}

void write_outputs(const io::Outputs& outputs, const Json& document, const std::vector<Json>& measured) {
  if (!outputs.json.empty()) core::write_file_atomically(outputs.json, document.dump(1) + "\n");
  if (!outputs.csv.empty()) core::write_file_atomically(outputs.csv, io::to_csv(document["results"].items()));
  if (!outputs.html.empty()) core::write_file_atomically(outputs.html, html_report(document, measured));
  if (!outputs.svg.empty()) core::write_file_atomically(outputs.svg, speed_against_size(document, measured));
}

}  // namespace gemmdock::cli
