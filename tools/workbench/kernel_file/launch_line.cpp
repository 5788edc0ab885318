#include "tools/workbench/kernel_file/launch_line.hpp"

#include <gemmdock/plugin.h>

#include <algorithm>
#include <cctype>

#include "core/config/settings.hpp"
#include "core/support/error.hpp"
#include "core/support/text.hpp"

namespace gemmdock::kernel_file {
namespace {

constexpr int64_t kLargestValue = int64_t{1} << 30;

template <class... Arguments>
[[noreturn]] void refuse(fmt::format_string<const Arguments&...> format, const Arguments&... arguments) {
  core::fail(GEMMDOCK_INVALID_ARGUMENT, format, arguments...);
}

size_t word_length(std::string_view text) {
  const auto in_word = [](unsigned char letter) { return std::isalnum(letter) != 0 || letter == '_'; };
  return std::find_if_not(text.begin(), text.end(), in_word) - text.begin();
}

std::string substitute(std::string_view text, const Macros& macros) {
  std::string result;
  while (!text.empty()) {
    const std::string_view word = text.substr(0, std::max<size_t>(word_length(text), 1));
    const auto found =
        std::find_if(macros.begin(), macros.end(), [&](const auto& macro) { return macro.first == word; });
    result += found == macros.end() ? std::string(word) : std::to_string(found->second);
    text.remove_prefix(word.size());
  }
  return result;
}

// Whole numbers, with + - * / % and brackets.
class Expression {
 public:
  explicit Expression(std::string text) : text_(std::move(text)), rest_(text_) {}

  int64_t value() {
    constexpr size_t kLongest = 256;
    if (text_.size() > kLongest) refuse("an expression is longer than {} characters", kLongest);
    const int64_t result = sum();
    if (!rest_.empty()) reject();
    return result;
  }

 private:
  [[noreturn]] void reject() const {
    refuse("cannot evaluate {}: use whole numbers up to 2^30, + - * / % ( ), and names given with -DNAME=VALUE",
           core::quote(text_));
  }
  int64_t bounded(int64_t number) const {
    if (number > kLargestValue || number < -kLargestValue) reject();
    return number;
  }
  bool take(char sign) {
    if (!rest_.starts_with(sign)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  int64_t sum() {
    for (int64_t result = product();;) {
      const bool adds = take('+');
      if (!adds && !take('-')) return result;
      result = bounded(adds ? result + product() : result - product());
    }
  }

  int64_t product() {
    for (int64_t result = factor();;) {
      const bool multiplies = take('*');
      const bool divides = !multiplies && take('/');
      if (!multiplies && !divides && !take('%')) return result;
      const int64_t other = factor();
      if (!multiplies && other == 0) refuse("{} divides by zero", core::quote(text_));
      result = bounded(multiplies ? result * other : (divides ? result / other : result % other));
    }
  }

  int64_t factor() {
    if (take('(')) {
      const int64_t inner = sum();
      if (!take(')')) reject();
      return inner;
    }
    const std::string_view word = rest_.substr(0, word_length(rest_));
    rest_.remove_prefix(word.size());
    const auto number = core::parse_integer(word);
    if (!number) reject();
    return bounded(*number);
  }

  std::string text_;
  std::string_view rest_;
};

// "64*8<=1024"
bool holds(const std::string& comparison) {
  const size_t first = std::min(comparison.find_first_of("<>=!"), comparison.size());
  const size_t last = std::min(comparison.find_first_not_of("<>=!", first), comparison.size());
  const size_t sign =
      core::index_of_name("comparison", comparison.substr(first, last - first), {"<", "<=", "==", "!=", ">=", ">"});
  const int64_t excess = Expression(comparison.substr(0, first)).value() - Expression(comparison.substr(last)).value();
  return std::array{excess<0, excess <= 0, excess == 0, excess != 0, excess >= 0, excess> 0}[sign];
}

// Fills the first `least` to all of `values` from "16,16" or "16x16".
template <size_t kCount>
void read_sizes(const std::string& key, std::string text, size_t least, std::array<int64_t, kCount>& values) {
  if (text.find_first_not_of("0123456789x") == std::string::npos) std::replace(text.begin(), text.end(), 'x', ',');
  const std::vector<std::string> parts = core::split(text, ',');
  if (parts.size() < least || parts.size() > kCount) {
    refuse("{} has {} values, but takes {}{}", key, parts.size(), least < kCount ? "up to " : "", kCount);
  }
  for (size_t i = 0; i < parts.size(); ++i) {
    values[i] = Expression(parts[i]).value();
    if (values[i] < 1) refuse("{} holds {}, but must be at least 1", key, values[i]);
  }
}

size_t index_among(const char* kind, const std::string& word, const std::vector<std::string>& names) {
  for (size_t i = 0; i < names.size(); ++i) {
    if (core::lower_case(word) == core::lower_case(names[i])) return i;
  }
  refuse("{}", core::unknown_name(kind, word, names));
}

void read_arguments(const std::string& text, Launch& launch) {
  launch.arguments.clear();
  for (const std::string& name : core::split(text, ',')) {
    const auto argument =
        static_cast<Argument>(index_among("argument", name, {kArgumentNames.begin(), kArgumentNames.end()}));
    if (launch.takes(argument)) refuse("the argument {} is listed twice", name);
    launch.arguments.push_back(argument);
  }
  if (const auto missing = missing_argument(launch.arguments))
    refuse("arguments must list {}", kArgumentNames[static_cast<size_t>(*missing)]);
}

const std::vector<std::string>& setting_names() {
  static const std::vector<std::string> names{"kernel",   "block",   "tile",      "grid",     "shared",
                                              "multiple", "align",   "arguments", "accuracy", "repeatable",
                                              "entry",    "reads_c", "layout",    "require"};
  return names;
}

void apply_setting(const std::string& key, const std::string& written, Launch& launch) {
  const std::string value = substitute(written, launch.macros);
  if (key == "kernel") launch.kernel = value;
  if (key == "entry") launch.entry = value;
  if (key == "reads_c") launch.reads_c = index_among("value", written, {"false", "true"}) == 1;
  if (key == "layout") launch.is_column_major = index_among("layout", written, {"row", "column"}) == 1;
  if (key == "block") read_sizes(key, value, 1, launch.block);
  if (key == "tile") read_sizes(key, value, 2, launch.tile);
  if (key == "multiple") read_sizes(key, value, 3, launch.multiple);
  if (key == "grid")
    launch.grid = static_cast<Grid>(index_among("grid", written, {"columns,rows", "rows,columns", "flat"}));
  if (key == "arguments") read_arguments(written, launch);
  if (key == "repeatable") launch.repeatable = index_among("value", written, {"false", "true"}) == 1;
  if (key == "shared" && (launch.shared_bytes = Expression(value).value()) < 0) refuse("shared is negative");
  if (key == "align")
    launch.alignment = int64_t{4} << index_among("alignment", value, {"4", "8", "16", "32", "64", "128", "256"});
  if (key != "accuracy") return;
  launch.accuracy_classes = 0;
  for (const std::string& name : core::split(written, ',')) {
    launch.accuracy_classes |= static_cast<uint32_t>(core::parse_accuracy(name));
  }
}

// Gives every combination so far each value of "NAME=1,2,3".
void sweep(const std::string& name, const std::string& values, std::vector<Macros>& combinations) {
  if (name.empty() || word_length(name) != name.size() || std::isdigit(static_cast<unsigned char>(name[0])) != 0) {
    refuse("{} is not the name of a macro", core::quote(name));
  }
  std::vector<Macros> grown;
  for (const Macros& macros : combinations) {
    for (const std::string& value : core::split(values, ',')) {
      const int64_t number = Expression(substitute(value, macros)).value();
      if (number < 0) refuse("{} is negative", name);
      grown.push_back(macros);
      grown.back().emplace_back(name, number);
      if (grown.size() > kMostCombinations) refuse("the sweep passes the limit of {} combinations", kMostCombinations);
    }
  }
  if (grown.empty()) refuse("{} has no value", name);
  combinations = std::move(grown);
}

struct Setting {
  std::string key, value, location;
};

void check_constraints(const Setting& setting, Launch& launch) {
  for (const std::string& constraint : core::split(setting.value, ',')) {
    if (launch.broken_constraint.empty() && !holds(substitute(constraint, launch.macros)))
      launch.broken_constraint = constraint;
  }
}

void add_settings(const Line& line, std::vector<Setting>& settings) {
  std::string text = line.text;
  std::replace(text.begin(), text.end(), '\t', ' ');
  for (const std::string& word : core::split(text, ' ')) {
    const size_t equals = word.find('=');
    if (equals == std::string::npos || equals + 1 == word.size()) {
      refuse("{} is not key=value; write each setting with no spaces", core::quote(word));
    }
    Setting setting{word.substr(0, equals), word.substr(equals + 1), line.location};
    if (!word.starts_with("-D")) setting.key = setting_names()[index_among("setting", setting.key, setting_names())];
    const auto same = [&](const Setting& other) { return other.key == setting.key && other.key != "require"; };
    const auto earlier = std::find_if(settings.begin(), settings.end(), same);
    constexpr size_t kMostSettings = 64;
    if (settings.size() == kMostSettings) refuse("more than {} settings", kMostSettings);
    (earlier == settings.end() ? settings.emplace_back() : *earlier) = setting;
  }
}

}  // namespace

std::optional<Argument> missing_argument(const std::vector<Argument>& arguments) {
  using enum Argument;
  const auto lacks = [&](Argument argument) { return std::ranges::count(arguments, argument) == 0; };
  const bool is_square = lacks(kM) && lacks(kK) && !lacks(kN);
  for (const Argument argument : {kA, kB, kC, kM, kN, kK}) {
    if (lacks(argument) && (argument <= kC || !is_square)) return argument;
  }
  return std::nullopt;
}

bool Launch::takes(Argument argument) const {
  return std::find(arguments.begin(), arguments.end(), argument) != arguments.end();
}

std::string Launch::variant_name() const {
  std::vector<std::string> parts;
  parts.reserve(macros.size());
  for (const auto& [name, value] : macros) parts.push_back(name + std::to_string(value));
  return parts.empty() ? "default" : core::join(parts, "_");
}

std::vector<Line> find_launch_lines(const std::string& source, const std::string& file, std::string_view comment) {
  constexpr std::string_view kMarker = "gemmdock:";
  std::vector<Line> lines;
  std::string_view rest = source;
  for (int number = 1; !rest.empty(); ++number) {
    std::string_view line = rest.substr(0, rest.find('\n'));
    rest.remove_prefix(std::min(line.size() + 1, rest.size()));
    line = core::trim(line);
    if (!line.starts_with(comment) || !(line = core::trim(line.substr(comment.size()))).starts_with(kMarker)) continue;
    lines.push_back({std::string(line.substr(kMarker.size())), fmt::format("{}:{}", file, number)});
  }
  return lines;
}

std::vector<Launch> parse_launches(const std::vector<Line>& lines) {
  std::vector<Setting> settings;
  for (const Line& line : lines) core::at_location(line.location, [&] { add_settings(line, settings); });
  const auto has = [&](std::string_view key) {
    return std::any_of(settings.begin(), settings.end(), [&](const Setting& setting) { return setting.key == key; });
  };

  std::vector<Macros> combinations(1);
  for (const Setting& setting : settings) {
    if (!setting.key.starts_with("-D")) continue;
    core::at_location(setting.location, [&] { sweep(setting.key.substr(2), setting.value, combinations); });
  }
  std::vector<Launch> launches;
  for (Macros& macros : combinations) {
    Launch& launch = launches.emplace_back();
    launch.macros = std::move(macros);
    launch.accuracy_classes = GEMMDOCK_CLASS_STRICT;
    launch.has_block = has("block");
    for (const Setting& setting : settings) {
      if (setting.key == "require") core::at_location(setting.location, [&] { check_constraints(setting, launch); });
    }
    for (const Setting& setting : settings) {
      if (setting.key.starts_with("-D") || !launch.broken_constraint.empty()) continue;
      core::at_location(setting.location, [&] { apply_setting(setting.key, setting.value, launch); });
    }
    // One thread for each element.
    const bool x_is_rows = launch.grid == Grid::kRowsColumns;
    if (!has("tile")) launch.tile = {launch.block[x_is_rows ? 0 : 1], launch.block[x_is_rows ? 1 : 0]};
  }
  return launches;
}

}  // namespace gemmdock::kernel_file
