// Draws plots as SVG that needs no style sheet, script or font file.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace gemmdock::cli {

struct Point {
  double x = 0, y = 0;
  std::string note{};  // Shown under the pointer.
};

struct Series {
  std::string name;
  std::vector<Point> points{};
};

struct Axis {
  std::string label;
  int log_base = 0;  // Zero for a linear axis, which starts at 0.
};

struct Plot {
  std::string title;
  Axis x, y;
  std::vector<Series> series;    // A series has the same colour in every plot in which it has the same place.
  std::vector<Series> limits{};  // Dashed lines, named at their ends.
  bool connected = false;
};

// Points that a logarithmic axis cannot show are left out.
std::string draw(Plot plot);

// One bar for each series, as long as its first point's x and labelled with that point's note.
std::string draw_bars(const std::string& title, const std::vector<Series>& series);

// Safe in XML and HTML, as text or as an attribute.
std::string escape_markup(std::string_view text);

}  // namespace gemmdock::cli
