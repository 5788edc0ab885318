#include "core/select/tuning.hpp"

#include <span>
#include <utility>

#include "core/problem/key_json.hpp"
#include "core/select/tuning_file.hpp"
#include "core/support/error.hpp"
#include "core/support/files.hpp"
#include "core/support/text.hpp"

namespace gemmdock::core {
namespace {

// Not ordered_json for reading: the linker would take the program's unoptimised copy of that parser.
using Json = nlohmann::json;
using OrderedJson = nlohmann::ordered_json;
using Records = std::map<TuningKey, TuningRecord>;
namespace fs = std::filesystem;

constexpr std::string_view kFormat = "gemmdock-tuning";
constexpr int kVersion = 1;
constexpr uint64_t kMaxFileBytes = uint64_t{32} << 20U;
constexpr int kMaxDepth = 8;

const Json& field(const Json& object, const char* name, bool (Json::*has_type)() const noexcept) {
  const auto found = object.find(name);
  if (found == object.end() || !((*found).*has_type)())
    fail(GEMMDOCK_INVALID_CONFIG, "\"{}\" is missing or invalid", name);
  return *found;
}

std::string text_field(const Json& object, const char* name) {
  return field(object, name, &Json::is_string).get<std::string>();
}

int64_t size_field(const Json& object, const char* name, int64_t least = 1) {
  const auto value = field(object, name, &Json::is_number_integer).get<int64_t>();
  if (value < least) fail(GEMMDOCK_INVALID_CONFIG, "\"{}\" is {}", name, value);
  return value;
}

uint8_t choice_field(const Json& object, const char* name, std::span<const char* const> choices) {
  const std::string text = text_field(object, name);
  const auto found = std::ranges::find(choices, text);
  if (found == choices.end()) fail(GEMMDOCK_INVALID_CONFIG, "\"{}\" is {}", name, quote(text));
  return static_cast<uint8_t>(found - choices.begin());
}

void add_record(const Json& object, Records& records) {
  TuningKey key{text_field(object, "device"),
                parse_accuracy(text_field(object, "accuracy")),
                {size_field(object, "m"), size_field(object, "n"), size_field(object, "k"), size_field(object, "batch"),
                 choice_field(object, "transa", kTransposeNames), choice_field(object, "transb", kTransposeNames)}};
  if (object.contains("type")) key.problem.type = choice_field(object, "type", kTypeNames);
  if (object.contains("uplo")) key.problem.structure = choice_field(object, "uplo", kStructureNames);
  if (object.contains("routine")) key.problem.routine = choice_field(object, "routine", kRoutineNames);
  if (object.contains("side")) key.problem.right_side = choice_field(object, "side", kSideNames) != 0;
  if (object.contains("diag")) key.problem.unit_diagonal = choice_field(object, "diag", kDiagonalNames) != 0;
  if (object.contains("alignment")) {
    key.conditions = {size_field(object, "alignment"), field(object, "beta_is_zero", &Json::is_boolean).get<bool>(),
                      size_field(object, "threads", 0)};
  }
  records[key] = {text_field(object, "variant"), text_field(object, "plugin_version"),
                  field(object, "seconds", &Json::is_number).get<double>()};
}

// Takes each record as it is parsed, so that memory follows the table and not the JSON tree.
Records parse_records(const std::string& text) {
  constexpr int kRecordDepth = 2;
  constexpr size_t kMaxLooseValues = 1000;
  Records records;
  std::string complaint;
  size_t loose_values = 0;
  const Json root = Json::parse(text, [&](int depth, Json::parse_event_t event, const Json& value) {
    if (depth > kMaxDepth || ++loose_values > kMaxLooseValues)
      fail(GEMMDOCK_INVALID_CONFIG, "it is not a list of records");
    if (depth != kRecordDepth || event != Json::parse_event_t::object_end) return true;
    try {
      add_record(value, records);
    } catch (const Error& error) {
      complaint = error.what();  // Another version's records may differ, and its number is the better explanation.
    }
    loose_values = 0;
    return false;
  });
  if (text_field(root, "format") != kFormat) fail(GEMMDOCK_INVALID_CONFIG, "it is not a tuning file");
  if (const int64_t version = size_field(root, "version"); version != kVersion) {
    fail(GEMMDOCK_INVALID_CONFIG, "it has version {}, but this gemmdock reads version {}", version, kVersion);
  }
  if (!complaint.empty()) fail(GEMMDOCK_INVALID_CONFIG, "in a record, {}", complaint);
  if (!field(root, "records", &Json::is_array).empty()) fail(GEMMDOCK_INVALID_CONFIG, "a record is not an object");
  return records;
}

std::string format_lines(const Records& records) {
  std::vector<std::string> lines;
  for (const auto& [key, record] : records) {
    OrderedJson json{{"device", key.device}, {"accuracy", to_string(key.accuracy)}};
    json.update(OrderedJson(key.problem));
    if (const auto& given = key.conditions) {
      json.update(
          {{"alignment", given->alignment}, {"beta_is_zero", given->beta_is_zero}, {"threads", given->threads}});
    }
    json.update({{"variant", record.variant}, {"plugin_version", record.plugin_version}, {"seconds", record.seconds}});
    std::string& line = lines.emplace_back("  " + json.dump(0, ' ', false, Json::error_handler_t::replace));
    std::ranges::replace(line, '\n', ' ');
  }
  return join(lines, ",\n");
}

// Formatting a large table again would take far longer than writing it, so new records go at the end of its text.
std::string with_records(const std::string& text, Records& records, const Records& added) {
  constexpr std::string_view kEnd = "\n]}\n";
  const std::string start = fmt::format("{{\"format\": \"{}\", \"version\": {}, \"records\": [\n", kFormat, kVersion);
  bool can_append = !records.empty() && text.starts_with(start) && text.ends_with(kEnd);
  for (const auto& [key, record] : added) can_append = records.insert_or_assign(key, record).second && can_append;
  if (!can_append) return fmt::format("{}{}{}", start, format_lines(records), kEnd);
  return fmt::format("{},\n{}{}", std::string_view(text).substr(0, text.size() - kEnd.size()), format_lines(added),
                     kEnd);
}

// Replaces `text` and `table`, unless the file still holds that text.
void read_if_changed(const fs::path& file, std::string& text, TuningTable& table) {
  const std::string known = std::exchange(text, {});
  try {
    std::error_code ignored;
    if (file.empty() || !fs::exists(file, ignored)) return void(table = {});
    std::string now = read_file(file, kMaxFileBytes);
    if (known.empty() || now != known) table = {parse_records(now), ""};
    text = std::move(now);
  } catch (const Error& error) {
    table = {{}, fmt::format("ignoring the tuning file {}: {}", file.string(), error.what())};
  } catch (const Json::exception& error) {
    table = {{}, fmt::format("ignoring the tuning file {}: it is damaged: {}", file.string(), quote(error.what()))};
  }
}

fs::path copy_aside(const fs::path& file) {
  for (int number = 1;; ++number) {
    fs::path copy = fmt::format("{}.old{}", file.string(), number);
    std::error_code error;
    if (fs::copy_file(file, copy, error)) return copy;
    if (error != std::errc::file_exists) {
      fail(GEMMDOCK_SYSTEM_ERROR, "{}: cannot copy it to {}: {}", file.string(), copy.string(), error.message());
    }
  }
}

}  // namespace

TuningKey tuning_key(std::string_view device_name, uint32_t cpu_threads, Accuracy accuracy, const gemmdock_problem& p) {
  constexpr int64_t kWidestAccess = 16;
  const int64_t steps = (p.lda | p.ldb | p.ldc | p.stride_a | p.stride_b | p.stride_c) & (kWidestAccess - 1);
  const int64_t bits = steps * element_bytes(p.type) | p.alignment_a | p.alignment_b | p.alignment_c | kWidestAccess;
  return {std::string(device_name), accuracy, key_of(p), {{bits & -bits, p.beta_is_zero != 0, cpu_threads}}};
}

const TuningRecord* TuningTable::find(TuningKey key) const {
  if (!records.contains(key)) key.conditions.reset();
  const auto found = records.find(key);
  return found != records.end() ? &found->second : nullptr;
}

TuningTable read_tuning(const fs::path& file) {
  std::string text;
  TuningTable table;
  read_if_changed(file, text, table);
  return table;
}

TuningFile::TuningFile(fs::path file) : file_(std::move(file)) { read_if_changed(file_, text_, table_); }

std::string TuningFile::add(const TuningKey& key, const TuningRecord& record) {
  if (file_.empty()) fail(GEMMDOCK_INVALID_ARGUMENT, "no tuning file is set; name one with GEMMDOCK_TUNING_FILE");
  if (!std::isfinite(record.seconds) ||
      std::min({key.problem.m, key.problem.n, key.problem.k, key.problem.batch}) < 1) {
    fail(GEMMDOCK_INVALID_ARGUMENT, "a tuning record needs a finite time and sizes of at least 1");
  }
  waiting_[key] = record;
  return Clock::now() < next_flush_ ? std::string() : flush();
}

std::string TuningFile::flush() {
  if (waiting_.empty()) return {};
  std::error_code ignored;  // Taking the lock reports a missing folder.
  fs::create_directories(file_.parent_path(), ignored);

  std::string note;
  with_file_lock(fs::weakly_canonical(file_, ignored).string() + ".lock", [&] {
    const Clock::time_point start = Clock::now();
    read_if_changed(file_, text_, table_);
    if (const std::string warning = std::exchange(table_.warning, {}); !warning.empty())
      note = fmt::format("{}; kept a copy as {}", warning, copy_aside(file_).string());
    std::string text = with_records(std::exchange(text_, {}), table_.records, waiting_);
    if (text.size() > kMaxFileBytes) {
      fail(GEMMDOCK_SYSTEM_ERROR, "{}: would pass the limit of {}", file_.string(), format_bytes(kMaxFileBytes));
    }
    write_file_atomically(file_, text);
    text_ = std::move(text);
    next_flush_ = start + 20 * (Clock::now() - start);
  });
  waiting_.clear();
  return note;
}

}  // namespace gemmdock::core
