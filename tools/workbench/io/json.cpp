#include "tools/workbench/io/json.hpp"

#include <array>
#include <cmath>

#include "core/support/error.hpp"

namespace gemmdock::io {
namespace {

std::string csv_cell(const Json& value) {
  if (!value.is_string()) return value.is_null() ? "" : value.dump();
  std::string text = text_of(value);
  const size_t first = text.find_first_not_of(' ');
  if (first != std::string::npos && std::string_view("=+-@\t\r\n").find(text[first]) != std::string_view::npos) {
    text.insert(0, 1, '\'');
  }
  if (text.find_first_of(",;\t\"\r\n") == std::string::npos) return text;
  std::string quoted = "\"";
  for (const char letter : text) quoted.append(letter == '"' ? 2 : 1, letter);
  return quoted + '"';
}

}  // namespace

Json parse_json(const std::string& text, const std::string& origin) {
  constexpr int kMostDepth = 32, kMostKeys = 1024, kMostValues = 1'000'000;
  const auto refuse = [&](std::string_view cause) {
    return core::Error(GEMMDOCK_INVALID_CONFIG, fmt::format("{}: cannot be read as JSON: {}", origin, cause));
  };
  std::array<int, kMostDepth + 1> keys{};
  int values = 0;
  // A pass of its own, which keeps nothing: with a callback, the library takes quadratic time to build a long list.
  const auto check_limits = [&](int depth, Json::parse_event_t event, const Json& /*value*/) {
    using Event = Json::parse_event_t;
    if (event == Event::object_start || event == Event::array_start) {
      if (depth >= kMostDepth) throw refuse(fmt::format("nested deeper than {} levels", kMostDepth));
      keys[depth + 1] = 0;
    } else if (event != Event::key) {
      if (++values > kMostValues) throw refuse(fmt::format("more than {} values", kMostValues));
      return false;
    } else if (++keys[depth] > kMostKeys) {
      throw refuse(fmt::format("more than {} keys", kMostKeys));
    }
    return true;
  };
  try {
    std::ignore = Json::parse(text, check_limits);
    return Json::parse(text);
  } catch (const Json::exception& error) {
    const std::string_view message = error.what();
    throw refuse(message.substr(message.find("] ") + 2, 200));
  }
}

std::string to_text(const Json& value, int indent) {
  return value.dump(indent, ' ', false, Json::error_handler_t::replace) + '\n';
}

const Json& field(const Json& object, std::string_view key) {
  static const Json null;
  const auto found = object.find(std::string(key));
  return found == object.end() || (found->is_number() && !std::isfinite(found->get<double>())) ? null : *found;
}

double number_at(const Json& object, std::string_view key) {
  const Json& value = field(object, key);
  return value.is_number() ? value.get<double>() : 0;
}

int64_t integer_at(const Json& object, std::string_view key) {
  const Json& value = field(object, key);
  return value.is_number_integer() ? value.get<int64_t>() : 0;
}

std::string text_of(const Json& value) { return value.is_string() ? value.get<std::string>() : ""; }

std::string to_csv(const Json& rows, const std::vector<std::string>& last_columns) {
  if (rows.empty()) return {};
  std::vector<std::string> columns;
  for (const auto& item : rows.front().items()) {
    if (item.value().is_primitive() && std::ranges::count(last_columns, item.key()) == 0) columns.push_back(item.key());
  }
  for (const std::string& key : last_columns) {
    if (std::ranges::any_of(rows, [&](const Json& row) { return has(row, key); })) columns.push_back(key);
  }
  std::string text;
  for (const std::string& column : columns) text += column + (&column == &columns.back() ? '\n' : ',');
  for (const Json& row : rows) {
    for (const std::string& column : columns)
      text += csv_cell(field(row, column)) + (&column == &columns.back() ? '\n' : ',');
  }
  return text;
}

}  // namespace gemmdock::io
