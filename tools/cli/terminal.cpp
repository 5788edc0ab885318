#include "tools/cli/terminal.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdio>

#include "core/support/descriptor.hpp"
#include "core/support/error.hpp"

namespace gemmdock::cli {
namespace {

bool progress_is_shown = false;

void clear_progress() {
  if (progress_is_shown) std::fputs("\r\033[K", stderr);
  progress_is_shown = false;
}

size_t width_of(std::string_view text) {
  return std::count_if(text.begin(), text.end(), [](char byte) { return (byte & 0xc0) != 0x80; });
}

}  // namespace

void print(std::string_view text) {
  clear_progress();
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0) {
    core::fail(GEMMDOCK_SYSTEM_ERROR, "cannot write to standard output: {}", core::errno_text());
  }
}

void say(std::string_view message) {
  clear_progress();
  std::fputs(fmt::format("gemmdock: {}\n", message).c_str(), stderr);
}

void show_progress(size_t done, size_t total) {
  if (isatty(STDERR_FILENO) == 0 || done >= total) return clear_progress();
  constexpr size_t kWidth = 30;
  const size_t filled = kWidth * done / total;
  std::fputs(fmt::format("\r[{:<{}}] {}/{}", std::string(filled, '#'), kWidth, done, total).c_str(), stderr);
  progress_is_shown = true;
}

std::string printable(std::string_view text) {
  std::string result(text);
  std::replace_if(
      result.begin(), result.end(), [](char byte) { return (byte >= 0 && byte < ' ') || byte == '\x7f'; }, ' ');
  return result;
}

std::string shell_word(const std::string& text) {
  constexpr const char* kSafe = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=/.,:";
  if (!text.empty() && text.find_first_not_of(kSafe) == std::string::npos) return text;
  std::string word = "'";
  for (const char letter : text) word += letter == '\'' ? std::string("'\\''") : std::string(1, letter);
  return word + "'";
}

std::string format_seconds(double seconds) {
  const char* unit = "s";
  for (const char* smaller : {"ms", "us", "ns"}) {
    if (seconds >= 1) break;
    seconds *= 1000;
    unit = smaller;
  }
  return fmt::format("{:.{}f} {}", seconds, seconds < 100 ? 2 : 1, unit);
}

Table::Table(std::vector<Column> columns) : columns_(std::move(columns)) {
  for (Column& column : columns_) column.width = std::max(column.width, column.title.size());
}

std::string Table::heading() const {
  std::vector<std::string> titles;
  titles.reserve(columns_.size());
  for (const Column& column : columns_) titles.push_back(column.title);
  return row(titles);
}

std::string Table::row(const std::vector<std::string>& cells) const {
  std::string line;
  for (size_t i = 0; i < cells.size(); ++i) {
    if (columns_[i].width == 0) continue;
    const std::string padding(columns_[i].width - std::min(columns_[i].width, width_of(cells[i])), ' ');
    line += (columns_[i].is_number ? padding + printable(cells[i]) : printable(cells[i]) + padding) + "  ";
  }
  line.erase(line.find_last_not_of(' ') + 1);
  return line + '\n';
}

std::string Table::whole(std::vector<Column> columns, const std::vector<std::vector<std::string>>& rows) {
  for (const auto& cells : rows) {
    for (size_t i = 0; i < cells.size(); ++i) columns[i].width = std::max(columns[i].width, width_of(cells[i]));
  }
  const Table table(std::move(columns));
  std::string text = table.heading();
  for (const auto& cells : rows) text += table.row(cells);
  return text;
}

}  // namespace gemmdock::cli
