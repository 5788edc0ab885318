// Results go to standard output; messages and progress go to standard error.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace gemmdock::cli {

// Throws GEMMDOCK_SYSTEM_ERROR if the output cannot be written.
void print(std::string_view text);
void say(std::string_view message);

// Shown only on a terminal, until the next output.
void show_progress(size_t done, size_t total);

// Users' text with control characters replaced, so that it cannot move the cursor or start a line.
std::string printable(std::string_view text);
// One word for a shell.
std::string shell_word(const std::string& text);

// "12.3 us"
std::string format_seconds(double seconds);

// Columns of fixed width, so that rows can be printed as they come.
class Table {
 public:
  struct Column {
    std::string title;
    size_t width = 0;
    bool is_number = false;
  };

  explicit Table(std::vector<Column> columns = {});
  std::string heading() const;
  std::string row(const std::vector<std::string>& cells) const;

  // With columns as wide as their cells.
  static std::string whole(std::vector<Column> columns, const std::vector<std::vector<std::string>>& rows);

 private:
  std::vector<Column> columns_;
};

}  // namespace gemmdock::cli
