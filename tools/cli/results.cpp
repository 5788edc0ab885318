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

// They come last in a CSV file, so that the other columns are in the same place for every routine.
const std::vector<std::string> kRoutineColumns{"routine", "type", "uplo", "side", "diag", "alpha_imag", "beta_imag"};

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
    if (!is_true(row, "valid") || is_true(row, "vendor") || text_at(row, "plugin").starts_with("auto")) continue;
    double& least = best.try_emplace(text_at(row, "shape"), number_at(row, "seconds")).first->second;
    least = std::min(least, number_at(row, "seconds"));
  }
  return best;
}

}  // namespace

std::string describe_conditions(const Json& header) {
  const Json& device = field(header, "device");
  const std::string mode = text_at(header, "mode");
  const char* meaning = mode == "cold" ? "buffers rotated past the cache" : "the same buffers on every call";
  const std::string threads = has(device, "threads") ? fmt::format(", {} threads", integer_at(device, "threads")) : "";
  return fmt::format("{} ({}{}), accuracy {}, {} mode: {}", printable(text_at(device, "name")), text_at(device, "id"),
                     threads, text_at(header, "accuracy"), mode, meaning);
}

std::string format_number(const Json& value, const char* format) {
  return !value.is_number() ? "" : fmt::format(fmt::runtime(format), value.get<double>());
}

std::string format_time(const Json& seconds) {
  return !seconds.is_number() ? "" : format_seconds(seconds.get<double>());
}

std::string describe_details(const Json& row) {
  if (!has(row, "compute_share")) return {};
  std::string text =
      fmt::format("    {}: {:.1f}% of the compute roof, {:.1f}% of the memory roof, {} of workspace\n",
                  text_at(row, "variant"), 100 * number_at(row, "compute_share"), 100 * number_at(row, "memory_share"),
                  core::format_bytes(integer_at(row, "workspace_bytes")));
  for (const Json& kernel : field(row, "kernels")) {
    text += fmt::format(
        "      {}: {} blocks of {} threads, {} registers, {} bytes of spills and stack, {} shared, {:.0f}% occupancy "
        "(limited by {}), {:.2f} waves\n",
        printable(text_at(kernel, "name")), integer_at(kernel, "blocks"), integer_at(kernel, "threads"),
        integer_at(kernel, "registers"), integer_at(kernel, "local_bytes"),
        core::format_bytes(integer_at(kernel, "shared_bytes")), 100 * number_at(kernel, "occupancy"),
        text_at(kernel, "limited_by"), number_at(kernel, "waves"));
  }
  return text;
}

std::string describe_profiles(const std::vector<Json>& rows) {
  constexpr std::pair<const char*, const char*> kShares[] = {
      {"bytes used of each sector", "sector_use"}, {"shared accesses lost to bank conflicts", "bank_conflict_share"},
      {"FP32 pipe in use", "fp32_pipe"},           {"tensor pipe in use", "tensor_pipe"},
      {"L1 and shared memory in use", "l1_pipe"},  {"memory bandwidth in use", "dram"}};
  std::string causes;
  std::vector<Table::Column> columns{{"profile"}};
  std::vector<std::vector<std::string>> lines{{"sectors for each global load request"}};
  for (const auto& [title, key] : kShares) lines.push_back({title});
  lines.push_back({"main stall"});
  for (const Json& row : rows) {
    if (!has(row, "profile")) continue;
    const Json& profile = field(row, "profile");
    causes += fmt::format(
        "{}: {}; {}{}\n", printable(text_at(row, "plugin")), text_at(profile, "cause"), text_at(profile, "cure"),
        has(profile, "ladder_level") ? " (ladder level " + text_at(profile, "ladder_level") + ")" : "");
    columns.push_back({text_at(row, "plugin")});
    auto line = lines.begin();
    (line++)->push_back(format_number(field(profile, "sectors_per_request"), "{:.1f}"));
    for (const auto& [title, key] : kShares)
      (line++)->push_back(has(profile, key) ? fmt::format("{:.0f}%", 100 * number_at(profile, key)) : "");
    line->push_back(text_at(profile, "stall_meaning"));
  }
  return causes.empty() ? "" : "\n" + causes + Table::whole(columns, lines) + "\n";
}

void report_failure(const Json& row) {
  if (!is_true(row, "valid"))
    say(fmt::format("{} on {}: {}", text_at(row, "plugin"), text_at(row, "shape"), text_at(row, "cause")));
}

std::vector<Table::Column> problem_columns(const Job& job) {
  constexpr size_t kWidest = 64;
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
    const auto [place, is_new] = places.try_emplace({label, text_at(row, "plugin")}, groups.size());
    if (is_new) groups.push_back({label, text_at(row, "plugin")});
    Group& group = groups[place->second];
    ++group.problems;
    if (!is_true(row, "valid")) return;
    ++group.valid;
    group.by_vendor += is_true(row, "vendor") ? 1 : 0;
    const double seconds = number_at(row, "seconds");
    if (has(row, "speedup")) group.speedups.push_back(number_at(row, "speedup"));
    if (number_at(row, "floor_seconds") > 0) group.over_floor.push_back(seconds / number_at(row, "floor_seconds"));
    if (const auto found = best.find(text_at(row, "shape")); found != best.end() && text_at(row, "plugin") == "auto") {
      group.over_best.push_back(seconds / found->second);
    }
  };
  for (const Json& row : rows) {
    if (!text_at(row, "class").empty()) add(classes, text_at(row, "class"), row);
    add(totals, "", row);
  }
  classes.insert(classes.end(), totals.begin(), totals.end());

  std::vector<Json> summary;
  for (const Group& group : classes) {
    // A mean over the problems that a plugin got right would flatter it.
    const bool whole = group.valid == group.problems && !group.speedups.empty();
    summary.push_back(
        {{"class", group.label.empty() ? Json() : group.label},
         {"plugin", group.plugin},
         {"problems", group.problems},
         {"valid", group.valid},
         {"served_by_vendor", group.by_vendor},
         {"speedup", whole ? mean_of(group.speedups) : Json()},
         {"least_speedup", whole ? *std::min_element(group.speedups.begin(), group.speedups.end()) : Json()},
         {"time_over_floor", group.valid == group.problems ? mean_of(group.over_floor) : Json()},
         {"time_over_best", mean_of(group.over_best)}});
  }
  return summary;
}

std::string summary_table(const Json& summary, const std::string& baseline) {
  std::vector<std::vector<std::string>> lines;
  bool has_best = false;
  for (const Json& entry : summary) {
    const int64_t by_vendor = text_at(entry, "plugin").starts_with("auto") ? integer_at(entry, "served_by_vendor") : 0;
    has_best |= has(entry, "time_over_best");
    lines.push_back({has(entry, "class") ? text_at(entry, "class") : "all", text_at(entry, "plugin"),
                     fmt::format("{}/{}", integer_at(entry, "valid"), integer_at(entry, "problems")),
                     format_number(field(entry, "speedup"), "{:.2f}x"),
                     format_number(field(entry, "least_speedup"), "{:.2f}x"),
                     format_number(field(entry, "time_over_floor"), "{:.2f}"),
                     format_number(field(entry, "time_over_best"), "{:.3f}"),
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
  if (!outputs.json.empty()) core::write_file_atomically(outputs.json, io::to_text(document));
  if (!outputs.csv.empty())
    core::write_file_atomically(outputs.csv, io::to_csv(field(document, "results"), kRoutineColumns));
  if (!outputs.html.empty()) core::write_file_atomically(outputs.html, html_report(document, measured));
  if (!outputs.svg.empty()) core::write_file_atomically(outputs.svg, speed_against_size(document, measured));
}

}  // namespace gemmdock::cli
