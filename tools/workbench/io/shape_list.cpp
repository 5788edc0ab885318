#include "tools/workbench/io/shape_list.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <boost/locale/encoding_utf.hpp>
#include <boost/tokenizer.hpp>
#include <cstring>
#include <optional>
#include <unordered_set>

#include "core/support/descriptor.hpp"
#include "core/support/error.hpp"
#include "core/support/text.hpp"
#include "tools/workbench/io/shape_columns.hpp"

namespace gemmdock::io {
namespace {

using verify::Workload;

constexpr uint64_t kMostBytes = uint64_t{32} << 20;
constexpr size_t kMostTitleLines = 100, kMostColumns = 1024, kMostNamedRows = 100;

// Turns a file's bytes, as they come, into whole lines: UTF-8 with '\n' line ends, plain spaces and no byte-order mark.
class LineDecoder {
 public:
  std::string add(std::string_view bytes, bool is_last) {
    held_ += bytes;
    if (line_feed_.empty() && held_.size() > 1) {
      // UTF-16, as spreadsheets and PowerShell write it, starts with its byte-order mark or with an ASCII character.
      const bool big_endian = held_.starts_with("\xfe\xff") || held_.starts_with('\0');
      const bool little_endian = held_.starts_with("\xff\xfe") || held_[1] == '\0';
      line_feed_ = big_endian ? kBigEndian : (little_endian ? kLittleEndian : "\n");
    }
    const size_t end = is_last ? held_.size() : end_of_lines();
    std::string text = held_.substr(0, end);
    held_.erase(0, end);
    if (line_feed_.size() > 1) {
      std::u16string units(text.size() / 2, u'\0');
      line_feed_ == kBigEndian ? swab(text.data(), units.data(), 2 * units.size())
                               : void(std::memcpy(units.data(), text.data(), 2 * units.size()));
      text = boost::locale::conv::utf_to_utf<char>(units);
    }
    for (const auto& [from, to] : std::initializer_list<std::pair<const char*, const char*>>{{"\r\n", "\n"},
                                                                                             {"\r", "\n"},
                                                                                             {"\xef\xbb\xbf", ""},
                                                                                             {"\xc2\xa0", " "},
                                                                                             {"\xe2\x80\x8b", ""},
                                                                                             {"\x1a", ""}}) {
      if (text.find(from) != std::string::npos) boost::replace_all(text, from, to);
    }
    return text;
  }

  size_t held_bytes() const { return held_.size(); }

 private:
  static constexpr std::string_view kBigEndian{"\0\n", 2}, kLittleEndian{"\n\0", 2};

  size_t end_of_lines() const {
    if (line_feed_.empty()) return 0;
    size_t at = held_.rfind(line_feed_);
    while (at != std::string::npos && at % line_feed_.size() != 0) at = held_.rfind(line_feed_, at - 1);
    return at == std::string::npos ? 0 : at + line_feed_.size();
  }

  std::string held_;
  std::string_view line_feed_;
};

// Removes one row from the front of `rest`, and returns it as Boost.Tokenizer reads it: a quotation mark that is text,
// being doubled or within a cell, gets a backslash. A space as delimiter stands for any run of spaces.
// Nothing if a quotation is still open at the end.
std::optional<std::string> take_escaped_row(std::string_view& rest, char delimiter) {
  std::string row;
  bool quoted = false, blank = true;
  for (; !rest.empty() && (quoted || rest.front() != '\n'); rest.remove_prefix(1)) {
    const char letter = rest.front();
    const bool doubled = quoted && rest.starts_with("\"\"");
    if (doubled) rest.remove_prefix(1);
    if (letter == '"' && !doubled && (quoted || blank)) {
      quoted = !quoted;
    } else if (letter == '"' || letter == '\\') {
      row += '\\';
    }
    if (letter != ' ' || !blank) row += letter;
    blank = !quoted && (letter == delimiter || (blank && (letter == ' ' || letter == '\t')));
  }
  if (quoted) return std::nullopt;
  if (!rest.empty()) rest.remove_prefix(1);
  return row;
}

Cells cells_of(const std::string& row, char delimiter) {
  Cells cells;
  for (const std::string& cell : boost::tokenizer(row, boost::escaped_list_separator<char>('\\', delimiter))) {
    if (cells.size() == kMostColumns) core::fail(GEMMDOCK_INVALID_CONFIG, "more than {} columns", kMostColumns);
    cells.emplace_back(core::trim(cell));
  }
  return cells;
}

// Prose has fewer than the three numbers of a problem.
bool may_be_a_problem(std::string_view line) {
  int numbers = 0;
  bool follows_digit = false;
  for (const char letter : line) {
    const bool is_digit = letter >= '0' && letter <= '9';
    numbers += is_digit && !follows_digit ? 1 : 0;
    follows_digit = is_digit;
  }
  return numbers >= 3;
}

class ListReader {
 public:
  ListReader(std::string origin, Workload defaults) : origin_(std::move(origin)), defaults_(std::move(defaults)) {}

  void add(std::string_view bytes, bool is_last) {
    bytes_ += bytes.size();
    text_ += decoder_.add(bytes, is_last);
    std::string_view rest = text_;
    try {
      while (!rest.empty() && take_row(rest)) {
      }
      if (is_last && !rest.empty()) core::fail(GEMMDOCK_INVALID_CONFIG, "a quotation mark is never closed");
      if (rest.size() + decoder_.held_bytes() > kMostBytes)
        core::fail(GEMMDOCK_INVALID_CONFIG, "the row is larger than the limit of {}", core::format_bytes(kMostBytes));
    } catch (const core::Error& error) {
      core::fail(GEMMDOCK_INVALID_CONFIG, "{}:{}: {}", origin_, line_, error.what());
    }
    text_.erase(0, text_.size() - rest.size());
    if (bytes_ > kMostBytes && !(columns_ && columns_->is_call_log()))
      core::fail(GEMMDOCK_INVALID_CONFIG, "{}: larger than the limit of {}", origin_, core::format_bytes(kMostBytes));
  }

  std::vector<Workload> take_problems() {
    if (!columns_) refuse_without_header();
    if (workloads_.empty()) {
      core::fail(GEMMDOCK_INVALID_CONFIG, "{}:{}: the list has a header but no rows{}", origin_, line_,
                 row_notes_.empty() ? "" : "; " + row_notes_.front());
    }
    return std::move(workloads_);
  }

  std::vector<std::string> notes() const {
    std::vector<std::string> all = columns_ ? columns_->notes() : std::vector<std::string>();
    for (std::string& note : all) note = fmt::format("{}:{}: {}", origin_, header_line_, note);
    all.insert(all.end(), row_notes_.begin(), row_notes_.end());
    if (ignored_rows_ > row_notes_.size())
      all.push_back(fmt::format("{}: ignored {} more rows", origin_, ignored_rows_ - row_notes_.size()));
    if (repeats_ > 0)
      all.push_back(fmt::format("{}: merged {} rows into {} problems", origin_, repeats_ + seen_.size(), seen_.size()));
    return all;
  }

 private:
  [[noreturn]] void refuse_without_header() const {
    core::fail(GEMMDOCK_INVALID_CONFIG, "{}:1: {}; start the list with m,n,k", origin_,
               names_rocblas_ ? "this is a rocBLAS log, not a shape list: copy the sizes and transposes of its calls "
                                "into the columns m, n, k, transa and transb"
                              : "no header with the columns m, n and k");
  }

  // Returns false, and takes nothing, if the row goes on past the text.
  bool take_row(std::string_view& rest) {
    const std::string_view line = rest.substr(0, rest.find('\n'));
    std::string_view after = rest.substr(std::min(line.size() + 1, rest.size()));
    if (!columns_) {
      look_for_header(line);
    } else if (line.starts_with('#')) {
      if (may_be_a_problem(line)) ignore(line, "as a comment; to read it, put its first field in quotation marks");
    } else if (!core::trim(line).empty() && !line.starts_with("```")) {
      after = rest;
      const std::optional<std::string> row = take_escaped_row(after, delimiter_);
      if (!row) return false;
      read_row(*columns_, cells_of(*row, delimiter_), line);
    }
    line_ += std::count(rest.begin(), rest.end() - after.size(), '\n');
    rest = after;
    return true;
  }

  void look_for_header(std::string_view line) {
    if (line_ > kMostTitleLines) return;
    const std::string lower = core::lower_case(line);
    const auto holds = [&](const char* part) { return lower.find(part) != std::string::npos; };
    names_rocblas_ = names_rocblas_ || holds("rocblas");
    // Its calls have "-m 64" or "M: 64", which would pass for titles.
    const bool is_rocblas_call = holds("rocblas-bench ") || holds("rocblas_function:");
    for (const char delimiter : {',', ';', '\t', '|', ' '}) {
      std::string_view rest = line;
      const std::optional<std::string> row = take_escaped_row(rest, delimiter);
      // A title may hold anything.
      if (is_rocblas_call || !row || std::ranges::count(*row, delimiter) >= std::ptrdiff_t{kMostColumns}) continue;
      if (ShapeColumns columns(cells_of(*row, delimiter)); columns.is_header()) {
        merges_ = columns.repeats_problems();
        columns_ = std::move(columns);
        delimiter_ = delimiter;
        header_line_ = line_;
        return;
      }
    }
    if (may_be_a_problem(line)) ignore(line, "which is above the header");
  }

  void read_row(ShapeColumns& columns, const Cells& cells, std::string_view line) {
    const auto first = std::ranges::find_if(cells, [](const std::string& cell) { return !cell.empty(); });
    if (first == cells.end() || cells == columns.titles()) return;
    if (is_total(letters_of(*first), columns, cells)) return ignore(line, "as a row of totals");
    Workload workload = columns.read(cells, defaults_);
    if (merges_ && !seen_.insert(to_string(workload) + '\n' + workload.label).second) {
      ++repeats_;
      return;
    }
    if (workloads_.size() == kMostProblems)
      core::fail(GEMMDOCK_INVALID_CONFIG, "more than the limit of {} problems", kMostProblems);
    sums_ = {sums_[0] + workload.m, sums_[1] + workload.n, sums_[2] + workload.k};
    workloads_.push_back(std::move(workload));
  }

  // "sum" is also a name for a class, so such a row counts as totals only if it adds up, or lacks a needed field.
  bool is_total(const std::string& word, ShapeColumns& columns, const Cells& cells) const try {
    if (word != "sum") return word == "total" || word == "totals" || word == "subtotal" || word == "grandtotal";
    const Workload row = columns.read(cells, defaults_);
    return workloads_.size() > 1 && std::array{row.m, row.n, row.k} == sums_;
  } catch (const core::Error&) {
    return cells.size() < columns.titles().size() || std::ranges::count(cells, "") > 0;
  }

  void ignore(std::string_view line, const char* why) {
    if (++ignored_rows_ <= kMostNamedRows)
      row_notes_.push_back(fmt::format("{}:{}: ignored {}, {}", origin_, line_, core::quote(line), why));
  }

  std::string origin_;
  Workload defaults_;
  LineDecoder decoder_;
  std::string text_;  // Decoded, and not yet taken.
  uint64_t bytes_ = 0;
  size_t line_ = 1, header_line_ = 0;

  std::optional<ShapeColumns> columns_;
  char delimiter_ = ',';
  bool merges_ = false, names_rocblas_ = false;

  std::vector<Workload> workloads_;
  std::array<int64_t, 3> sums_{};
  std::unordered_set<std::string> seen_;
  std::vector<std::string> row_notes_;
  size_t ignored_rows_ = 0, repeats_ = 0;
};

}  // namespace

std::vector<Workload> parse_shape_list(const std::string& bytes, const std::string& origin) {
  ListReader reader(origin, {});
  reader.add(bytes, true);
  return reader.take_problems();
}

std::vector<Workload> read_shape_list(const std::filesystem::path& file, const Workload& defaults,
                                      std::vector<std::string>* notes) {
  const core::Descriptor input(::open(file.c_str(), O_RDONLY | O_CLOEXEC));
  if (!input.is_open()) core::fail(GEMMDOCK_INVALID_CONFIG, "{}: cannot open: {}", file.string(), core::errno_text());
  ListReader reader(file.string(), defaults);
  std::string block(size_t{1} << 20, '\0');
  for (ssize_t count = 1; count != 0;) {
    count = ::read(input.get(), block.data(), block.size());
    if (count >= 0) {
      reader.add({block.data(), static_cast<size_t>(count)}, count == 0);
    } else if (errno != EINTR) {
      core::fail(GEMMDOCK_INVALID_CONFIG, "{}: cannot read: {}", file.string(), core::errno_text());
    }
  }
  std::vector<Workload> problems = reader.take_problems();
  for (std::string& note : reader.notes()) {
    if (notes != nullptr && std::ranges::count(*notes, note) == 0) notes->push_back(std::move(note));
  }
  return problems;
}

}  // namespace gemmdock::io
