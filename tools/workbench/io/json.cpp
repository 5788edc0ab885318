#include "tools/workbench/io/json.hpp"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "core/support/error.hpp"

namespace gemmdock::io {
namespace {

using Library = nlohmann::ordered_json;

constexpr int kMostJsonDepth = 32;
constexpr size_t kMostJsonKeys = 1024;

Library to_library(const Json& value) {
  Library result;
  switch (value.kind()) {
    case Json::Kind::kNull:
      return result;
    case Json::Kind::kBool:
      return value.is_true();
    case Json::Kind::kInteger:
      return value.integer();
    case Json::Kind::kNumber:
      return value.number();
    case Json::Kind::kText:
      return value.text();
    case Json::Kind::kArray:
      result = Library::array();
      for (const Json& item : value.items()) result.push_back(to_library(item));
      return result;
    case Json::Kind::kObject:
      for (size_t i = 0; i < value.keys().size(); ++i) result[value.keys()[i]] = to_library(value.items()[i]);
      return result;
  }
  return result;
}

// Receives the parser's events. The library's own tree has no limit on depth, and would be built only to be copied.
class Builder {
 public:
  explicit Builder(const std::string& origin) : origin_(origin) {}

  bool null() { return add({}); }
  bool boolean(bool value) { return add(value); }
  bool number_integer(int64_t value) { return add(value); }
  bool number_unsigned(uint64_t value) {
    return add(value > INT64_MAX ? Json(static_cast<double>(value)) : Json(value));
  }
  bool number_float(double value, const std::string& /*text*/) { return add(value); }
  bool string(std::string& value) { return add(std::move(value)); }
  static bool binary(Library::binary_t& /*bytes*/) { return false; }
  bool start_object(size_t /*size*/) { return open({}); }
  bool start_array(size_t /*size*/) { return open(std::vector<Json>{}); }
  bool end_object() { return close(); }
  bool end_array() { return close(); }

  bool key(std::string& name) {
    if (open_.back().value.keys().size() == kMostJsonKeys) refuse(fmt::format("more than {} keys", kMostJsonKeys));
    open_.back().key = std::move(name);
    return true;
  }

  bool parse_error(size_t /*position*/, const std::string& /*token*/, const std::exception& error) {
    const std::string_view message = error.what();
    refuse(std::string(message.substr(message.find("] ") + 2, 200)));
  }

  Json result;

 private:
  struct Level {
    Json value;
    std::string key;
  };

  [[noreturn]] void refuse(const std::string& cause) const {
    core::fail(GEMMDOCK_INVALID_CONFIG, "{}: cannot be read as JSON: {}", origin_, cause);
  }

  bool open(Json container) {
    if (open_.size() == kMostJsonDepth) refuse(fmt::format("nested deeper than {} levels", kMostJsonDepth));
    open_.push_back({std::move(container), {}});
    return true;
  }

  bool close() {
    Json value = std::move(open_.back().value);
    open_.pop_back();
    return add(std::move(value));
  }

  bool add(Json value) {
    if (++values_ > kMostValues) refuse(fmt::format("more than {} values", kMostValues));
    if (open_.empty()) {
      result = std::move(value);
    } else if (Level& level = open_.back(); level.value.kind() == Json::Kind::kArray) {
      level.value.push(std::move(value));
    } else {
      level.value.set(level.key, std::move(value));
    }
    return true;
  }

  static constexpr size_t kMostValues = 1'000'000;
  const std::string& origin_;
  std::vector<Level> open_;
  size_t values_ = 0;
};

std::string csv_cell(const Json& value) {
  if (value.kind() == Json::Kind::kNull) return {};
  if (value.kind() != Json::Kind::kText) return value.dump();
  std::string text = value.text();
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

Json::Json() = default;
Json::Json(bool value) : kind_(Kind::kBool), integer_(value ? 1 : 0) {}
Json::Json(double value)
    : kind_(std::isfinite(value) ? Kind::kNumber : Kind::kNull), number_(std::isfinite(value) ? value : 0) {}
Json::Json(int64_t value) : kind_(Kind::kInteger), integer_(value), number_(static_cast<double>(value)) {}
Json::Json(std::string value) : kind_(Kind::kText), text_(std::move(value)) {}
Json::Json(const char* value) : Json(value == nullptr ? Json() : Json(std::string(value))) {}
Json::Json(std::vector<Json> items) : kind_(Kind::kArray), items_(std::move(items)) {}
Json::Json(const Json& other) = default;
Json::Json(Json&& other) noexcept = default;
Json& Json::operator=(const Json& other) = default;
Json& Json::operator=(Json&& other) noexcept = default;
Json::~Json() = default;

Json Json::parse(const std::string& text, const std::string& origin) {
  Builder builder(origin);
  Library::sax_parse(text, &builder);
  return std::move(builder.result);
}

std::string Json::dump(int indent) const {
  return to_library(*this).dump(indent, ' ', false, Library::error_handler_t::replace);
}

Json& Json::set(std::string_view key, Json value) {
  kind_ = Kind::kObject;
  const size_t index = std::find(keys_.begin(), keys_.end(), key) - keys_.begin();
  if (index < keys_.size()) {
    items_[index] = std::move(value);
    return *this;
  }
  keys_.emplace_back(key);
  items_.push_back(std::move(value));
  return *this;
}

Json& Json::push(Json value) {
  kind_ = Kind::kArray;
  items_.push_back(std::move(value));
  return *this;
}

const Json& Json::operator[](std::string_view key) const {
  static const Json null;
  const size_t index = std::find(keys_.begin(), keys_.end(), key) - keys_.begin();
  return index < keys_.size() ? items_[index] : null;
}

std::string to_csv(const std::vector<Json>& rows) {
  if (rows.empty()) return {};
  std::vector<std::string> columns;
  for (const std::string& key : rows.front().keys()) {
    if (rows.front()[key].kind() < Json::Kind::kArray) columns.push_back(key);
  }
  std::string text;
  for (const std::string& column : columns) text += column + (&column == &columns.back() ? '\n' : ',');
  for (const Json& row : rows) {
    for (const std::string& column : columns) text += csv_cell(row[column]) + (&column == &columns.back() ? '\n' : ',');
  }
  return text;
}

}  // namespace gemmdock::io
