#include "tools/cli/report.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <functional>

#include "tools/cli/measurement.hpp"
#include "tools/cli/plot.hpp"
#include "tools/cli/results.hpp"
#include "tools/cli/templates.hpp"

namespace gemmdock::cli {
namespace {

using Rows = std::vector<Json>;

double flops_of(const Json& row) { return 1e12 * number_at(row, "tflops") * number_at(row, "seconds"); }

double volume_of(const Json& row) {
  return number_at(row, "m") * number_at(row, "n") * number_at(row, "k") * number_at(row, "batch");
}

double intensity_of(const Json& row) { return flops_of(row) / number_at(row, "bytes"); }

// A series for each plugin. A wrong result has no speed, and so no point.
std::vector<Series> series_of(const Json& document, const Rows& rows, const std::function<Point(const Json&)>& place) {
  std::vector<Series> all;
  for (const Json& name : field(document, "plugins")) {
    if (std::any_of(all.begin(), all.end(), [&](const Series& known) { return known.name == text_of(name); })) continue;
    all.push_back({text_of(name)});
    for (const Json& row : rows) {
      if (text_at(row, "plugin") != text_of(name) || !is_timed(row)) continue;
      Point& point = all.back().points.emplace_back(place(row));
      if (point.note.empty())
        point.note =
            fmt::format("{} on {}: {:.3g} TFLOP/s", text_of(name), text_at(row, "shape"), number_at(row, "tflops"));
    }
  }
  return all;
}

std::string ladder(const Json& document, Rows rows) {
  const auto has_less_work = [](const Json& a, const Json& b) { return volume_of(a) < volume_of(b); };
  const std::string largest = text_at(*std::max_element(rows.begin(), rows.end(), has_less_work), "shape");
  std::erase_if(rows, [&](const Json& row) { return text_at(row, "shape") != largest; });
  return draw_bars("Each plugin on " + largest, series_of(document, rows, [](const Json& row) {
                     const double speed = number_at(row, "tflops");
                     return Point{
                         speed, 0,
                         fmt::format("{:.3g} TFLOP/s{}", speed, format_number(field(row, "speedup"), ", {:.2f}x"))};
                   }));
}

std::string roofline(const Json& document, const Rows& rows) {
  Plot plot{"Roofline",
            {"FLOP for each byte that must move", 10},
            {"TFLOP/s", 10},
            series_of(document, rows, [](const Json& row) {
              return Point{intensity_of(row), number_at(row, "tflops")};
            })};
  const Json& device = field(document, "device");
  const double bandwidth = number_at(device, "memory_bytes_per_second");
  double least = 1;
  double most = 1000;
  for (const Series& series : plot.series) {
    for (const Point& point : series.points) {
      if (point.x > 0) least = std::min(least, point.x);
      most = std::max(most, point.x);
    }
  }
  const auto add_roof = [&](const char* name, double flops) {
    if (flops <= 0) return;
    plot.limits.push_back({name,
                           {{least, std::min(least * bandwidth, flops) / 1e12},
                            {std::clamp(flops / bandwidth, least, most), flops / 1e12},
                            {std::pow(10, std::ceil(std::log10(most))), flops / 1e12}}});
  };
  add_roof(has(device, "threads") ? "nominal peak" : "FP32 units", number_at(device, "fp32_flops"));
  add_roof("a third of the FP16 tensor rate", number_at(device, "fp16_tensor_flops") / 3);
  return draw(std::move(plot));
}

std::string error_against_speed(const Json& document, const Rows& rows) {
  return draw({"Error against speed",
               {"TFLOP/s"},
               {"Normwise error against FP64", 10},
               series_of(document, rows, [](const Json& row) {
                 return Point{number_at(row, "tflops"), number_at(row, "error")};
               })});
}

struct HtmlColumn {
  const char* title;
  const char* key;
  const char* format = nullptr;  // For numbers; "time" picks a unit, and a trailing % scales a share.
};

std::string html_cell(const HtmlColumn& column, const Json& value) {
  if (column.format == nullptr) return "<td>" + escape_markup(text_of(value)) + "</td>";
  if (!value.is_number()) return "<td></td>";
  const std::string_view format = column.format;
  const std::string text = format == "time"
                               ? format_time(value)
                               : format_number(value.get<double>() * (format.ends_with('%') ? 100 : 1), column.format);
  return fmt::format(R"(<td class="number" data-value="{}">{}</td>)", value.get<double>(), text);
}

// Columns that are empty in every row are left out, and so is a table with no rows.
std::string html_table(const char* id, const char* title, std::vector<HtmlColumn> columns, const Json& rows) {
  if (rows.empty()) return {};
  std::erase_if(columns, [&](const HtmlColumn& column) {
    return std::none_of(rows.begin(), rows.end(), [&](const Json& row) {
      return column.format != nullptr ? has(row, column.key) : !text_at(row, column.key).empty();
    });
  });
  std::string html = fmt::format(R"(<h2>{}</h2><div class="scroll"><table id="{}"><thead><tr>)", title, id);
  for (const HtmlColumn& column : columns) {
    html += fmt::format("<th{}><button>{}</button></th>", column.format != nullptr ? R"( class="number")" : "",
                        column.title);
  }
  html += "</tr></thead><tbody>\n";
  for (const Json& row : rows) {
    html += field(row, "valid") == false ? R"(<tr class="failed">)" : "<tr>";
    for (const HtmlColumn& column : columns) html += html_cell(column, field(row, column.key));
    html += "</tr>\n";
  }
  return html + "</tbody></table></div>\n";
}

std::string html_tables(const Json& document, const Rows& measured) {
  Rows kernels;
  Rows profiles;
  for (const Json& row : measured) {
    if (const Json& profile = field(row, "profile"); profile.is_object())
      profiles.emplace_back(profile).update({{"shape", field(row, "shape")}, {"plugin", field(row, "plugin")}});
    for (const Json& kernel : field(row, "kernels")) {
      if (kernel.is_object())
        kernels.emplace_back(kernel).update({{"shape", field(row, "shape")}, {"plugin", field(row, "plugin")}});
    }
  }
  Json summary = field(document, "summary");
  for (Json& entry : summary) entry["class"] = has(entry, "class") ? field(entry, "class") : "all";
  return html_table("verdicts", "B against A",
                    {{"Class", "class"},
                     {"Problem", "shape"},
                     {"Time A", "seconds_a", "time"},
                     {"Time B", "seconds_b", "time"},
                     {"Speed-up", "speedup", "{:.3f}x"},
                     {"At least", "speedup_low", "{:.3f}x"},
                     {"At most", "speedup_high", "{:.3f}x"},
                     {"B is", "verdict"}},
                    has(document, "measurements") ? field(document, "results") : Json()) +
         html_table("summary", "Geometric means",
                    {{"Class", "class"},
                     {"Plugin", "plugin"},
                     {"Problems", "problems", "{:.0f}"},
                     {"Valid", "valid", "{:.0f}"},
                     {"Speed-up", "speedup", "{:.2f}x"},
                     {"Least", "least_speedup", "{:.2f}x"},
                     {"Time over floor", "time_over_floor", "{:.2f}"}},
                    summary) +
         html_table("results", "Results",
                    {{"Class", "class"},
                     {"Problem", "shape"},
                     {"Routine", "routine"},
                     {"Type", "type"},
                     {"Plugin", "plugin"},
                     {"Variant", "variant"},
                     {"Time", "seconds", "time"},
                     {"TFLOP/s", "tflops", "{:.3g}"},
                     {"Speed-up", "speedup", "{:.2f}x"},
                     {"Error", "error", "{:.1e}"},
                     {"Recomputed", "recomputed", "{:.3g}%"},
                     {"Compute roof", "compute_share", "{:.1f}%"},
                     {"Memory roof", "memory_share", "{:.1f}%"},
                     {"Throttling", "throttling"},
                     {"Status", "status"},
                     {"Cause", "cause"}},
                    measured) +
         html_table("profile", "Why it is slow",
                    {{"Problem", "shape"},
                     {"Plugin", "plugin"},
                     {"Cause", "cause"},
                     {"Cure", "cure"},
                     {"Ladder level", "ladder_level"},
                     {"Sectors for each request", "sectors_per_request", "{:.1f}"},
                     {"Used of each sector", "sector_use", "{:.0f}%"},
                     {"Bank conflicts", "bank_conflict_share", "{:.0f}%"},
                     {"FP32 pipe", "fp32_pipe", "{:.0f}%"},
                     {"Tensor pipe", "tensor_pipe", "{:.0f}%"},
                     {"L1", "l1_pipe", "{:.0f}%"},
                     {"Memory", "dram", "{:.0f}%"},
                     {"Main stall", "stall_meaning"},
                     {"Kernel", "kernel"}},
                    profiles) +
         html_table("kernels", "Kernels",
                    {{"Problem", "shape"},
                     {"Plugin", "plugin"},
                     {"Kernel", "name"},
                     {"Blocks", "blocks", "{:.0f}"},
                     {"Threads", "threads", "{:.0f}"},
                     {"Registers", "registers", "{:.0f}"},
                     {"Local bytes", "local_bytes", "{:.0f}"},
                     {"Shared bytes", "shared_bytes", "{:.0f}"},
                     {"Occupancy", "occupancy", "{:.0f}%"},
                     {"Waves", "waves", "{:.2f}"},
                     {"Limited by", "limited_by"}},
                    kernels);
}

}  // namespace

std::string speed_against_size(const Json& document, const Rows& measured) {
  const bool all_square = std::all_of(measured.begin(), measured.end(), [&](const Json& row) {
    const auto is_alike = [&](const char* key) { return text_at(row, key) == text_at(measured.front(), key); };
    return integer_at(row, "m") == integer_at(row, "k") && integer_at(row, "n") == integer_at(row, "k") &&
           integer_at(row, "batch") == 1 && is_alike("data") && is_alike("routine") && is_alike("type");
  });
  const auto place = [](const Json& row) { return Point{std::cbrt(volume_of(row)), number_at(row, "tflops")}; };
  return draw({"Speed against size, on " + text_at(field(document, "device"), "name"),
               {all_square ? "m = n = k" : "Cube root of m x n x k x batch", 2},
               {"TFLOP/s"},
               series_of(document, measured, place),
               {},
               all_square});
}

std::string html_report(const Json& document, const Rows& measured) {
  const auto paragraph = [](const std::string& text, bool is_warning = false) {
    return fmt::format("<p{}>{}</p>\n", is_warning ? R"( class="failed")" : "", escape_markup(text));
  };
  std::string body = paragraph(describe_conditions(document));
  body += paragraph(fmt::format(
      "gemmdock {}{}. Validated against {}.{}", text_at(document, "gemmdock"),
      has(document, "driver") ? ", driver " + text_at(document, "driver") : "", text_at(document, "reference"),
      has(document, "baseline") ? " Speed-ups are over " + text_at(document, "baseline") + "." : ""));
  for (const Json& warning : field(document, "warnings")) body += paragraph("Warning: " + text_of(warning), true);
  const auto failed = std::count_if(measured.begin(), measured.end(), [](const Json& row) { return !is_timed(row); });
  if (failed > 0)
    body += paragraph(fmt::format("{} of {} results are not valid, and have no speed.", failed, measured.size()), true);
  body += R"(<div class="plots">)" + ladder(document, measured) + speed_against_size(document, measured) +
          roofline(document, measured) + error_against_speed(document, measured) + "</div>\n";
  return fill_template("report.html", {{"BODY", body + html_tables(document, measured)}});
}

}  // namespace gemmdock::cli
