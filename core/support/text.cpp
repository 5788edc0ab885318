#include "core/support/text.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <limits>
#include <numeric>

#include "core/support/error.hpp"
#include "core/support/spelling.hpp"

namespace gemmdock::core {
namespace {

constexpr size_t kMaxQuotedBytes = 200;

bool is_digit(char character) { return character >= '0' && character <= '9'; }

// Drops a leading plus sign and the underscores between digits, which from_chars does not read.
std::string plain_digits(std::string_view text) {
  text = trim(text);
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  std::string plain;
  for (size_t i = 0; i < text.size(); ++i) {
    const bool separator =
        text[i] == '_' && i > 0 && i + 1 < text.size() && is_digit(text[i - 1]) && is_digit(text[i + 1]);
    if (!separator) plain += text[i];
  }
  return plain;
}

template <class Number>
std::optional<Number> parse_whole_text(const std::string& text) {
  Number value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc{} || end != text.data() + text.size()) return std::nullopt;
  return value;
}

size_t edit_distance(std::string_view left, std::string_view right) {
  std::vector<size_t> row(right.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char character : left) {
    size_t diagonal = row[0]++;
    for (size_t j = 1; j < row.size(); ++j) {
      const size_t replaced = diagonal + (character == right[j - 1] ? 0 : 1);
      diagonal = row[j];
      row[j] = std::min({replaced, row[j] + 1, row[j - 1] + 1});
    }
  }
  return row.back();
}

}  // namespace

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& character : lower) {
    if (character >= 'A' && character <= 'Z') character = static_cast<char>(character - 'A' + 'a');
  }
  return lower;
}

std::string_view trim(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  const size_t first = text.find_first_not_of(kSpace);
  return first == std::string_view::npos ? std::string_view{}
                                         : text.substr(first, text.find_last_not_of(kSpace) + 1 - first);
}

std::string join(const std::vector<std::string>& parts, std::string_view separator) {
  std::string joined;
  for (size_t i = 0; i < parts.size(); ++i) joined.append(i == 0 ? "" : separator).append(parts[i]);
  return joined;
}

std::vector<std::string> split(std::string_view text, char separator) {
  std::vector<std::string> parts;
  while (!text.empty()) {
    const size_t end = std::min(text.find(separator), text.size());
    if (end > 0) parts.emplace_back(text.substr(0, end));
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return parts;
}

std::string quote(std::string_view text) {
  std::string quoted = "\"";
  for (const char character : text) {
    const auto byte = static_cast<unsigned char>(character);
    const bool continues_utf8 = (byte & 0xC0U) == 0x80U;
    if (quoted.size() > kMaxQuotedBytes + (continues_utf8 ? 3 : 0)) return quoted + "...\"";
    if (byte < 0x20 || byte == 0x7F) {
      quoted += fmt::format("\\x{:02x}", byte);
    } else {
      quoted += character;
    }
  }
  return quoted + '"';
}

const std::string* nearest_name(std::string_view name, const std::vector<std::string>& valid) {
  const std::string lower = lower_case(name.substr(0, kMaxQuotedBytes));
  const std::string* nearest = nullptr;
  size_t nearest_distance = std::min(lower.size(), lower.size() / 4 + 2);
  for (const std::string& choice : valid) {
    if (const size_t distance = edit_distance(lower, lower_case(choice)); distance < nearest_distance) {
      nearest = &choice;
      nearest_distance = distance;
    }
  }
  return nearest;
}

std::string unknown_name(std::string_view kind, std::string_view name, const std::vector<std::string>& valid) {
  const std::string* nearest = nearest_name(name, valid);
  return fmt::format("unknown {} {}{} Valid: {}", kind, quote(name),
                     nearest != nullptr ? fmt::format("; did you mean {}?", quote(*nearest)) : ".",
                     valid.empty() ? "none" : join(valid, ", "));
}

size_t index_of_name(std::string_view kind, std::string_view name, const std::vector<std::string>& valid) {
  const auto found = std::ranges::find(valid, name);
  if (found == valid.end()) throw Error(GEMMDOCK_INVALID_ARGUMENT, unknown_name(kind, name, valid));
  return found - valid.begin();
}

std::string format_bytes(uint64_t bytes) {
  if (bytes < 1024) return fmt::format("{} bytes", bytes);
  constexpr std::array kUnits{"KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  double scaled = static_cast<double>(bytes) / 1024;
  size_t unit = 0;
  for (; scaled >= 1024; ++unit) scaled /= 1024;
  return fmt::format("{:.4g} {}", scaled, kUnits.at(unit));
}

std::optional<int64_t> parse_integer(std::string_view text) {
  if (const auto exact = parse_whole_text<int64_t>(plain_digits(text))) return exact;
  const auto number = parse_number(text);
  // Past 2^53 a double no longer tells which integer was written.
  if (!number || !(std::abs(*number) <= 0x1p53) || *number != std::trunc(*number)) return std::nullopt;
  return static_cast<int64_t>(*number);
}

std::optional<double> parse_number(std::string_view text) {
  const std::string plain = lower_case(plain_digits(text));
  if (plain == ".inf") return std::numeric_limits<double>::infinity();
  if (plain == "-.inf") return -std::numeric_limits<double>::infinity();
  if (plain == ".nan") return std::numeric_limits<double>::quiet_NaN();
  return parse_whole_text<double>(plain);
}

std::optional<uint64_t> parse_bytes(std::string_view text) {
  const std::string lower = lower_case(trim(text));
  const size_t unit_start = std::min(lower.find_first_of("kmgtb"), lower.size());
  const auto number = parse_number(lower.substr(0, unit_start));
  const std::string unit = lower.substr(unit_start);
  double factor = 1;
  if (!unit.empty() && unit != "b") {
    const size_t power = std::string_view("kmgt").find(unit[0]);
    const std::string suffix = unit.substr(1);
    if (power == std::string_view::npos || !(suffix.empty() || suffix == "i" || suffix == "ib" || suffix == "b")) {
      return std::nullopt;
    }
    factor = std::pow(suffix == "b" ? 1000.0 : 1024.0, static_cast<double>(power + 1));
  }
  if (!number || !(*number >= 0 && *number * factor < 0x1p63)) return std::nullopt;
  return static_cast<uint64_t>(*number * factor);
}

bool is_plugin_path(std::string_view choice) {
  return choice.ends_with(".so") || choice.substr(0, choice.rfind('/')).ends_with(".so");
}

std::optional<std::string> environment(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

}  // namespace gemmdock::core
