#include "tools/workbench/io/shape_list.hpp"

#include <unistd.h>

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <boost/locale/encoding_utf.hpp>
#include <boost/tokenizer.hpp>
#include <cstring>
#include <optional>

#include "core/support/error.hpp"
#include "core/support/files.hpp"
#include "core/support/text.hpp"

namespace gemmdock::io {
namespace {

using Cells = std::vector<std::string>;

constexpr size_t kMostTitleLines = 100, kMostColumns = 1024;

// UTF-8 with '\n' line ends, plain spaces and no byte-order mark.
std::string plain_text(std::string text) {
  // UTF-16, as spreadsheets and PowerShell write it, starts with its byte-order mark or with an ASCII character.
  const bool big_endian = text.starts_with("\xfe\xff") || text.starts_with('\0');
  if (text.size() > 1 && (big_endian || text.starts_with("\xff\xfe") || text[1] == '\0')) {
    std::u16string units(text.size() / 2, u'\0');
    big_endian ? swab(text.data(), units.data(), 2 * units.size())
               : void(std::memcpy(units.data(), text.data(), 2 * units.size()));
    text = boost::locale::conv::utf_to_utf<char>(units);
  }
  for (const auto& [from, to] : std::initializer_list<std::pair<const char*, const char*>>{
           {"\r\n", "\n"}, {"\r", "\n"}, {"\xef\xbb\xbf", ""}, {"\xc2\xa0", " "}, {"\xe2\x80\x8b", ""}, {"\x1a", ""}}) {
    boost::replace_all(text, from, to);
  }
  return text;
}

// Removes one row from the front of `rest`, and returns it as Boost.Tokenizer reads it: a quotation mark that is text,
// being doubled or within a cell, gets a backslash. A space as delimiter stands for any run of spaces.
std::string take_escaped_row(std::string_view& rest, char delimiter) {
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
  if (quoted) core::fail(GEMMDOCK_INVALID_CONFIG, "a quotation mark is never closed");
  if (!rest.empty()) rest.remove_prefix(1);
  return row;
}

Cells take_row(std::string_view& rest, char delimiter) {
  const std::string row = take_escaped_row(rest, delimiter);
  Cells cells;
  for (const std::string& cell : boost::tokenizer(row, boost::escaped_list_separator<char>('\\', delimiter))) {
    if (cells.size() == kMostColumns) core::fail(GEMMDOCK_INVALID_CONFIG, "more than {} columns", kMostColumns);
    cells.emplace_back(core::trim(cell));
  }
  return cells;
}

std::string letters_of(std::string_view name) {
  std::string letters = core::lower_case(name);
  std::erase_if(letters, [](char letter) { return std::string_view(" _-#:").find(letter) != std::string_view::npos; });
  return letters;
}

// Empty for a column that is not ours. "size" is left out: beside m, n and k it would mean something else.
std::string key_of(std::string_view title) {
  constexpr std::pair<std::string_view, const char*> kOtherNames[] = {{"transposea", "transa"},
                                                                      {"transposeb", "transb"},
                                                                      {"batchcount", "batch"},
                                                                      {"batchsize", "batch"},
                                                                      {"batches", "batch"},
                                                                      {"label", "class"},
                                                                      {"size", ""}};
  const std::string letters = letters_of(title);
  for (const auto& [other, key] : kOtherNames) {
    if (letters == other) return key;
  }
  for (const std::string& key : verify::workload_keys()) {
    if (letters == letters_of(key)) return key;
  }
  return {};
}

struct Header {
  char delimiter;
  Cells titles, keys;
};

std::optional<Header> as_header(std::string_view line) {
  for (const char delimiter : {',', ';', '\t', '|', ' '}) {
    std::string_view rest = line;
    Header header{delimiter, {}, {}};
    try {
      header.titles = take_row(rest, delimiter);
    } catch (const core::Error&) {
      continue;  // A title may hold anything.
    }
    for (const std::string& title : header.titles) header.keys.push_back(key_of(title));
    const auto count = [&](const std::string& key) { return std::count(header.keys.begin(), header.keys.end(), key); };
    if (count("m") == 0 || count("n") == 0 || count("k") == 0) continue;
    for (const std::string& key : header.keys) {
      if (!key.empty() && count(key) > 1) core::fail(GEMMDOCK_INVALID_CONFIG, "two columns are named {}", key);
    }
    return header;
  }
  return std::nullopt;
}

// Turns a decimal comma into a point. 4,096 and 4.096 mean different numbers in different countries, so no guess is
// made.
std::string plain_number(const std::string& key, std::string cell) {
  const size_t mark = cell.find_first_of(".,");
  if (key == "class" || mark == std::string::npos) return cell;
  const bool is_scalar = key == "alpha" || key == "beta";
  const bool may_be_thousands = cell.size() == mark + 4 && mark <= 3 && cell.front() != '0' &&
                                cell.find_first_not_of("0123456789", mark + 1) == std::string::npos;
  if (may_be_thousands && !(is_scalar && cell[mark] == '.')) {
    core::fail(GEMMDOCK_INVALID_CONFIG, "{} is {}, which may hold a thousands separator; write it without one", key,
               core::quote(cell));
  }
  if (cell.find_first_of(".,", mark + 1) == std::string::npos) cell[mark] = '.';
  return cell;
}

// Blank rows, a header that comes again, and a spreadsheet's row of totals.
bool holds_no_problem(const Header& header, const Cells& cells) {
  const auto first = std::find_if(cells.begin(), cells.end(), [](const std::string& cell) { return !cell.empty(); });
  if (first == cells.end() || cells == header.titles) return true;
  const std::string word = letters_of(*first);
  return word == "total" || word == "totals" || word == "subtotal" || word == "grandtotal" || word == "sum";
}

verify::Workload to_workload(const Header& header, const Cells& cells, verify::Workload workload) {
  for (size_t i = header.keys.size(); i < cells.size(); ++i) {
    if (!cells[i].empty()) {
      core::fail(GEMMDOCK_INVALID_CONFIG, "{} fields, but the header has {}", cells.size(), header.keys.size());
    }
  }
  for (size_t i = 0; i < header.keys.size(); ++i) {
    const std::string& key = header.keys[i];
    if (key.empty()) continue;
    if (i >= cells.size()) core::fail(GEMMDOCK_INVALID_CONFIG, "the row ends before its {} field", key);
    if (!cells[i].empty() || key == "m" || key == "n" || key == "k") {
      verify::set_field(workload, key, plain_number(key, cells[i]));
    }
  }
  verify::check_workload(workload);
  return workload;
}

}  // namespace

std::vector<verify::Workload> parse_shape_list(const std::string& bytes, const std::string& origin,
                                               const verify::Workload& defaults) {
  const std::string text = plain_text(bytes);
  std::string_view rest = text;
  std::vector<verify::Workload> workloads;
  std::optional<Header> header;
  size_t line = 1;
  try {
    while (!rest.empty() && (header || line <= kMostTitleLines)) {
      const std::string_view before = rest;
      const std::string_view first_line = rest.substr(0, rest.find('\n'));
      if (!header || core::trim(first_line).empty() || first_line.starts_with('#') || first_line.starts_with("```")) {
        if (!header) header = as_header(first_line);
        rest.remove_prefix(std::min(first_line.size() + 1, rest.size()));
      } else if (const Cells cells = take_row(rest, header->delimiter); !holds_no_problem(*header, cells)) {
        if (workloads.size() == kMostProblems) {
          core::fail(GEMMDOCK_INVALID_CONFIG, "more than the limit of {} problems", kMostProblems);
        }
        workloads.push_back(to_workload(*header, cells, defaults));
      }
      line += std::count(before.begin(), before.end() - rest.size(), '\n');
    }
  } catch (const core::Error& error) {
    core::fail(GEMMDOCK_INVALID_CONFIG, "{}:{}: {}", origin, line, error.what());
  }
  if (!header) {
    core::fail(GEMMDOCK_INVALID_CONFIG, "{}:1: no header with the columns m, n and k; start the list with m,n,k",
               origin);
  }
  if (workloads.empty()) core::fail(GEMMDOCK_INVALID_CONFIG, "{}:{}: the list has a header but no rows", origin, line);
  return workloads;
}

std::vector<verify::Workload> read_shape_list(const std::filesystem::path& file, const verify::Workload& defaults) {
  return parse_shape_list(core::read_file(file, kMostShapeListBytes), file.string(), defaults);
}

}  // namespace gemmdock::io
