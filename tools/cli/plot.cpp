#include "tools/cli/plot.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "tools/cli/terminal.hpp"
#include "tools/workbench/io/json.hpp"

namespace gemmdock::cli {
namespace {

constexpr double kWidth = 640, kLeft = 68, kRight = 616, kTop = 44, kBottom = 320, kLetterWidth = 7;
// Okabe and Ito's colours, which people with colour blindness can tell apart.
constexpr std::array kColours{"#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#333333"};

const char* colour_of(size_t series) { return kColours[series % kColours.size()]; }

std::string svg_text(double x, double y, const char* anchor, const std::string& text, const char* more = "") {
  return fmt::format(R"(<text x="{:.1f}" y="{:.1f}" text-anchor="{}" {}>{}</text>)", x, y, anchor, more,
                     escape_markup(text));
}

std::string svg_document(const std::string& title, double height, const std::string& content) {
  return fmt::format(
      R"(<svg xmlns="http://www.w3.org/2000/svg" width="{0}" height="{1}" viewBox="0 0 {0} {1}" role="img" aria-label="{2}" )"
      R"(font-family="system-ui, sans-serif" font-size="12" fill="#1c2330"><rect width="100%" height="100%" fill="#fff"/>{3}{4}</svg>)"
      "\n",
      kWidth, height, escape_markup(title), svg_text(16, 26, "start", title, R"(font-size="15" font-weight="600")"),
      content);
}

// The colours repeat, first hollow and then square.
std::string marker(size_t series, double x, double y, const std::string& note) {
  const size_t style = series / kColours.size();
  return fmt::format(
      R"(<rect x="{:.1f}" y="{:.1f}" width="7" height="7" rx="{}" fill="{}" stroke="{}" stroke-width="1.5"><title>{}</title></rect>)",
      x - 3.5, y - 3.5, style / 2 % 2 == 0 ? 3.5 : 0, style % 2 == 0 ? colour_of(series) : "#fff", colour_of(series),
      escape_markup(note));
}

std::string shortened(const std::string& name) {
  constexpr size_t kLongest = 40;
  return name.size() <= kLongest ? name : "..." + name.substr(name.size() - kLongest);
}

// Maps values to pixels, between round ends.
class Scale {
 public:
  Scale(const Axis& axis, const std::vector<double>& values, double first_pixel, double last_pixel)
      : base_(axis.log_base), first_pixel_(first_pixel), last_pixel_(last_pixel) {
    constexpr double kMostTicks = 8;
    if (values.empty()) return;
    const auto [least, most] = std::minmax_element(values.begin(), values.end());
    if (base_ != 0) {
      low_ = std::floor(linear(*least) + 1e-9);
      step_ = std::max(1.0, std::ceil((linear(*most) - low_) / kMostTicks));
    } else if (*most > 0) {
      const double power = std::pow(10, std::floor(std::log10(*most / kMostTicks)));
      for (const int multiple : {10, 5, 2, 1})
        step_ = *most <= multiple * power * kMostTicks ? multiple * power : step_;
    }
    steps_ = std::max(1, static_cast<int>(std::ceil((linear(*most) - low_) / step_ - 1e-9)));
  }

  double pixel(double value) const {
    return first_pixel_ + (last_pixel_ - first_pixel_) * (linear(value) - low_) / (steps_ * step_);
  }

  std::vector<double> ticks() const {
    std::vector<double> values;
    for (int i = 0; i <= steps_; ++i) values.push_back(base_ != 0 ? std::pow(base_, low_ + i * step_) : i * step_);
    return values;
  }

 private:
  double linear(double value) const { return base_ != 0 ? std::log(value) / std::log(base_) : value; }

  int base_;
  double first_pixel_, last_pixel_;
  double low_ = 0, step_ = 1;
  int steps_ = 1;
};

std::string draw_axes(const Plot& plot, const Scale& x, const Scale& y) {
  std::string svg;
  for (const double tick : x.ticks()) {
    svg += fmt::format(R"(<path d="M{:.1f} {}V{}" stroke="#e1e4ea"/>)", x.pixel(tick), kTop, kBottom);
    svg += svg_text(x.pixel(tick), kBottom + 17, "middle", fmt::format("{:g}", tick));
  }
  for (const double tick : y.ticks()) {
    svg += fmt::format(R"(<path d="M{} {:.1f}H{}" stroke="#e1e4ea"/>)", kLeft, y.pixel(tick), kRight);
    svg += svg_text(kLeft - 7, y.pixel(tick) + 4, "end", fmt::format("{:g}", tick));
  }
  return svg + svg_text((kLeft + kRight) / 2, kBottom + 36, "middle", plot.x.label) +
         svg_text(-(kTop + kBottom) / 2, 18, "middle", plot.y.label, R"x(transform="rotate(-90)")x");
}

std::string draw_line(const Series& series, const Scale& x, const Scale& y, const std::string& style) {
  std::string places;
  for (const Point& point : series.points) places += fmt::format("{:.1f},{:.1f} ", x.pixel(point.x), y.pixel(point.y));
  return fmt::format(R"(<polyline points="{}" fill="none" {}/>)", places, style);
}

}  // namespace

std::string draw(Plot plot) {
  std::vector<double> xs;
  std::vector<double> ys;
  for (std::vector<Series>* group : {&plot.series, &plot.limits}) {
    for (Series& series : *group) {
      std::erase_if(series.points, [&](const Point& point) {
        return !std::isfinite(point.x + point.y) || (plot.x.log_base != 0 && point.x <= 0) ||
               (plot.y.log_base != 0 && point.y <= 0);
      });
      std::stable_sort(series.points.begin(), series.points.end(),
                       [](const Point& a, const Point& b) { return a.x < b.x; });
      for (const Point& point : series.points) {
        xs.push_back(point.x);
        ys.push_back(point.y);
      }
    }
  }
  const Scale x(plot.x, xs, kLeft, kRight);
  const Scale y(plot.y, ys, kBottom, kTop);
  std::string svg = draw_axes(plot, x, y);
  for (const Series& limit : plot.limits) {
    if (limit.points.empty()) continue;
    svg += draw_line(limit, x, y, R"(stroke="#6b7383" stroke-dasharray="5 4")");
    svg += svg_text(x.pixel(limit.points.back().x), y.pixel(limit.points.back().y) - 5, "end", limit.name,
                    R"(fill="#6b7383")");
  }

  double legend_x = kLeft;
  double legend_y = kBottom + 62;
  for (size_t i = 0; i < plot.series.size(); ++i) {
    const Series& series = plot.series[i];
    if (series.points.empty()) continue;
    if (plot.connected) svg += draw_line(series, x, y, fmt::format(R"(stroke="{}" stroke-width="2")", colour_of(i)));
    for (const Point& point : series.points) svg += marker(i, x.pixel(point.x), y.pixel(point.y), point.note);
    const std::string name = shortened(series.name);
    const double width = 30 + kLetterWidth * name.size();
    if (legend_x + width > kWidth) {
      legend_x = kLeft;
      legend_y += 18;
    }
    svg += marker(i, legend_x + 4, legend_y - 4, series.name) + svg_text(legend_x + 14, legend_y, "start", name);
    legend_x += width;
  }
  return svg_document(plot.title, legend_y + 16, svg);
}

std::string draw_bars(const std::string& title, const std::vector<Series>& series) {
  double longest = 0;
  double left = 0;
  for (const Series& bar : series) {
    if (!bar.points.empty()) longest = std::max(longest, bar.points.front().x);
    left = std::max(left, 24 + kLetterWidth * shortened(bar.name).size());
  }
  constexpr double kLabelRoom = 150;
  const double pitch = std::clamp(330.0 / series.size(), 20.0, 48.0);
  std::string svg;
  double top = kTop + 6;
  for (size_t i = 0; i < series.size(); ++i) {
    if (series[i].points.empty()) continue;
    const Point& point = series[i].points.front();
    const double length = longest > 0 ? (kWidth - left - kLabelRoom) * point.x / longest : 0;
    const double baseline = top + 0.35 * pitch + 4;
    svg += fmt::format(R"(<rect x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{:.1f}" fill="{}"/>)", left, top, length,
                       0.7 * pitch, colour_of(i));
    svg += svg_text(left - 8, baseline, "end", shortened(series[i].name)) +
           svg_text(left + length + 6, baseline, "start", point.note);
    top += pitch;
  }
  return svg_document(title, top + 12, svg);
}

std::string escape_markup(std::string_view text) {
  // A trip through JSON replaces the bytes that are not UTF-8, which XML forbids.
  const io::Json valid = io::Json::parse(io::to_text(printable(text)));
  std::string escaped;
  for (const char letter : io::text_of(valid)) {
    const bool is_special = std::string_view("<>&\"'").find(letter) != std::string_view::npos;
    escaped += is_special ? fmt::format("&#{};", int{letter}) : std::string(1, letter);
  }
  return escaped;
}

}  // namespace gemmdock::cli
