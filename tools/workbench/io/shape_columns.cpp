#include "tools/workbench/io/shape_columns.hpp"

#include <algorithm>
#include <array>
#include <optional>

#include "core/support/error.hpp"
#include "core/support/spelling.hpp"
#include "core/support/text.hpp"

namespace gemmdock::io {
namespace {

// "size" is left out: beside m, n and k it would mean something else.
std::string key_of(std::string_view title) {
  constexpr std::pair<std::string_view, const char*> kOtherNames[] = {{"transposea", "transa"},
                                                                      {"transposeb", "transb"},
                                                                      {"atranspose", "transa"},
                                                                      {"btranspose", "transb"},
                                                                      {"at", "transa"},
                                                                      {"bt", "transb"},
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

// Turns a decimal comma into a point. 4,096 and 4.096 mean different numbers in different countries, so no guess is
// made.
std::string plain_number(const std::string& key, std::string cell) {
  const size_t mark = cell.find_first_of(".,");
  if (key == "class" || mark == std::string::npos) return cell;
  const bool is_scalar = key.starts_with("alpha") || key.starts_with("beta");
  const bool may_be_thousands = cell.size() == mark + 4 && mark <= 3 && cell.front() != '0' &&
                                cell.find_first_not_of("0123456789", mark + 1) == std::string::npos;
  if (may_be_thousands && !(is_scalar && cell[mark] == '.')) {
    core::fail(GEMMDOCK_INVALID_CONFIG, "{} is {}, which may hold a thousands separator; write it without one", key,
               core::quote(cell));
  }
  if (cell.find_first_of(".,", mark + 1) == std::string::npos) cell[mark] = '.';
  return cell;
}

bool is_size(std::string_view key) { return key == "m" || key == "n" || key == "k"; }

// Lists of plain products have columns with these titles too, for other things.
bool has_common_title(std::string_view key) {
  return key == "routine" || key == "type" || key == "uplo" || key == "side" || key == "diag";
}

// What gemmdock's own log says of a call, beside its problem.
bool describes_a_call(std::string_view title) {
  constexpr std::array kTitles{"count", "function", "served_by", "reason", "recomputed_share", "log_version"};
  return std::ranges::count(kTitles, title) > 0;
}

}  // namespace

std::string letters_of(std::string_view name) {
  std::string letters = core::lower_case(name);
  std::erase_if(letters, [](char letter) { return std::string_view(" _-#:").find(letter) != std::string_view::npos; });
  return letters;
}

ShapeColumns::ShapeColumns(Cells titles) : titles_(std::move(titles)), is_ignored_(titles_.size()) {
  for (const std::string& title : titles_) {
    const std::string letters = letters_of(title);
    if (letters == "a" || letters == "b" || letters == "c") operands_.push_back(keys_.size());
    keys_.push_back(key_of(title));
  }
  if (!is_header()) return;
  for (const std::string& key : keys_) {
    if (!key.empty() && std::ranges::count(keys_, key) > 1)
      core::fail(GEMMDOCK_INVALID_CONFIG, "two columns are named {}", key);
  }
}

bool ShapeColumns::is_header() const {
  const auto has = [&](const char* key) { return std::ranges::count(keys_, key) > 0; };
  return has("n") && (has("routine") ? has("m") || has("k") : has("m") && has("k"));
}

bool ShapeColumns::has_title(std::string_view title) const { return std::ranges::count(titles_, title) > 0; }

verify::Workload ShapeColumns::read(const Cells& cells, verify::Workload defaults) {
  for (size_t i = keys_.size(); i < cells.size(); ++i) {
    if (!cells[i].empty())
      core::fail(GEMMDOCK_INVALID_CONFIG, "{} fields, but the header has {}", cells.size(), keys_.size());
  }
  verify::Workload workload = std::move(defaults);
  workload.m = workload.n = workload.k = verify::kNoSize;
  read_operands(cells, workload);
  read_routine(cells, workload);
  const std::string_view implied_size =
      core::has_side(workload.routine) ? "k" : (core::updates_triangle(workload.routine) ? "m" : "");
  for (size_t i = 0; i < keys_.size(); ++i) {
    const std::string& key = keys_[i];
    if (key.empty()) {
      if (i < cells.size() && !cells[i].empty() && std::ranges::count(operands_, i) == 0) is_ignored_[i] = true;
    } else if (has_common_title(key)) {
      continue;
    } else if (i >= cells.size()) {
      core::fail(GEMMDOCK_INVALID_CONFIG, "the row ends before its {} field", key);
    } else if (!cells[i].empty() || (is_size(key) && key != implied_size)) {
      verify::set_field(workload, key, plain_number(key, cells[i]));
    }
  }
  return settle(workload);
}

void ShapeColumns::read_routine(const Cells& cells, verify::Workload& workload) {
  std::string misfit;
  for (size_t i = 0; i < std::min(keys_.size(), cells.size()); ++i) {
    if (!has_common_title(keys_[i]) || cells[i].empty()) continue;
    try {
      verify::set_field(workload, keys_[i], cells[i]);
    } catch (const core::Error& error) {
      misfits_.try_emplace(i, misfit = error.what());
    }
  }
  if (!misfit.empty() && workload.routine != GEMMDOCK_GEMM) throw core::Error(GEMMDOCK_INVALID_CONFIG, misfit);
  drop_foreign_keys(workload);
}

// CUTLASS gives each operand's order. C's is the layout, and an operand in the other order is transposed.
void ShapeColumns::read_operands(const Cells& cells, verify::Workload& workload) {
  std::array<std::optional<bool>, 3> by_rows;
  for (const size_t i : operands_) {
    if (i >= cells.size() || cells[i].empty()) continue;
    const Cells parts = core::split(core::lower_case(cells[i]), ':');
    if (parts.size() != 2 || (parts[1] != "row" && parts[1] != "column")) {
      is_ignored_[i] = true;
      continue;
    }
    by_rows.at(letters_of(titles_[i]).front() - 'a') = parts[1] == "row";
    if (parts[0] == "cf32") workload.type = GEMMDOCK_COMPLEX64;
    if (parts[0] != "f32" && parts[0] != "cf32") other_type_ = parts[0];
  }
  const auto [a, b, c] = by_rows;
  workload.row_major = c.value_or(workload.row_major);
  if (a) workload.transpose_a = *a != workload.row_major ? GEMMDOCK_TRANSPOSE : GEMMDOCK_NO_TRANSPOSE;
  if (b) workload.transpose_b = *b != workload.row_major ? GEMMDOCK_TRANSPOSE : GEMMDOCK_NO_TRANSPOSE;
}

std::vector<std::string> ShapeColumns::notes() const {
  std::vector<std::string> absent_keys = verify::workload_keys();
  std::erase_if(absent_keys,
                [&](const auto& key) { return key_of(key).empty() || std::ranges::count(keys_, key) > 0; });

  std::vector<std::string> notes, others;
  for (size_t i = 0; i < titles_.size(); ++i) {
    if (!is_ignored_[i] || (is_call_log() && describes_a_call(titles_[i]))) continue;
    const std::string name = titles_[i].empty() ? fmt::format("number {}", i + 1) : core::quote(titles_[i]);
    if (const std::string* nearest = core::nearest_name(titles_[i], absent_keys)) {
      notes.push_back(fmt::format("ignored the column {}; did you mean {}?", name, core::quote(*nearest)));
    } else {
      others.push_back(name);
    }
  }
  if (!others.empty())
    notes.push_back(fmt::format("ignored the column{} {}", others.size() > 1 ? "s" : "", core::join(others, ", ")));
  for (const auto& [i, cause] : misfits_)
    notes.push_back(fmt::format("ignored what is unknown in the column {}: {}", core::quote(titles_[i]), cause));
  if (!other_type_.empty())
    notes.push_back(fmt::format("element types such as {} are read as float32", core::quote(other_type_)));
  return notes;
}

}  // namespace gemmdock::io
