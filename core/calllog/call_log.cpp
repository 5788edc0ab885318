#include "core/calllog/call_log.hpp"

#include <fcntl.h>
#include <pthread.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <algorithm>
#include <charconv>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <memory>
#include <utility>

#include "core/support/descriptor.hpp"
#include "core/support/hash.hpp"

namespace gemmdock::core {
namespace {

constexpr std::string_view kHeader =
    "transa,transb,m,n,k,batch,count,function,served_by,reason,recomputed_share,log_version\n";
// A log gains these columns with its first row that needs them, so one of real GEMMs alone reads as it always has.
constexpr std::string_view kRoutineTitles = ",routine,type,uplo,side,diag", kNoRoutine = ",,,,,";
constexpr std::time_t kSecondsBetweenFlushes = 60;

std::string absolute(const std::string& path) {
  const std::unique_ptr<char, void (*)(void*)> folder(getcwd(nullptr, 0), std::free);
  return path.starts_with('/') || !folder ? path : folder.get() + ('/' + path);
}

// Not printf, which would follow the program's locale.
std::string share_text(double share) {
  std::array<char, 32> text{};
  return {text.data(), std::to_chars(text.data(), text.data() + text.size(), share, std::chars_format::general, 3).ptr};
}

std::string routine_cells(const ProblemKey& problem) {
  if (is_real_gemm(problem)) return {};
  std::string cells = std::string(",") + kRoutineNames[problem.routine] + ',' + kTypeNames[problem.type] + ',';
  cells.append(problem.structure != GEMMDOCK_STRUCTURE_FULL ? kStructureNames[problem.structure] : "").append(",");
  cells.append(has_side(problem.routine) ? kSideNames[problem.right_side ? 1 : 0] : "").append(",");
  return cells.append(has_triangular_a(problem.routine) ? kDiagonalNames[problem.unit_diagonal ? 1 : 0] : "");
}

// Adds the routine's columns to each line that lacks them.
std::string widened(std::string_view text) {
  std::string wide;
  while (!text.empty()) {
    const std::string_view line = text.substr(0, text.find('\n'));
    wide += line;
    if (std::ranges::count(line, ',') == std::ranges::count(kHeader, ','))
      wide += text.starts_with(kHeader) ? kRoutineTitles : kNoRoutine;
    wide += '\n';
    text.remove_prefix(std::min(line.size() + 1, text.size()));
  }
  return wide;
}

std::string start_of(const Descriptor& file, size_t bytes) {
  std::string start(bytes, '\0');
  start.resize(std::max<ssize_t>(::pread(file.get(), start.data(), bytes, 0), 0));
  return start;
}

// Returns the cause of a failure. Under the lock, so that one header is written and a failed write can be taken back.
std::string append(const std::string& path, const std::string& rows, bool has_routines) {
  const Descriptor file(path.empty() ? ::dup(STDERR_FILENO)
                                     : ::open(path.c_str(), O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0666));
  if (!file.is_open()) return errno_text();
  const auto with_header = [&] {
    return has_routines ? widened(std::string(kHeader) + rows) : std::string(kHeader) + rows;
  };
  struct stat status {};
  const bool is_file = !path.empty() && ::fstat(file.get(), &status) == 0 && S_ISREG(status.st_mode);
  if (!is_file) return file.write_all(with_header()) ? "" : errno_text();

  while (::flock(file.get(), LOCK_EX) != 0 && errno == EINTR) {
  }
  const off_t old_size = ::lseek(file.get(), 0, SEEK_END);
  const std::string wide_header = widened(kHeader), start = start_of(file, wide_header.size());
  const bool is_wide = start == wide_header, must_widen = has_routines && start.starts_with(kHeader);
  if (old_size > 0 && !is_wide && !start.starts_with(kHeader))
    return "it holds something other than a log of this version";
  std::string text = must_widen ? start_of(file, old_size) : "";
  if (must_widen && std::ssize(text) != old_size) return "it cannot be read";
  text = old_size == 0 ? with_header() : is_wide || must_widen ? widened(text + rows) : rows;

  // A file that is rewritten grows first, so that a full disk leaves the old rows as they were.
  const size_t rewritten = must_widen ? old_size : 0;
  if (!file.write_all(std::string_view(text).substr(rewritten))) {
    const std::string cause = errno_text();
    return ::ftruncate(file.get(), old_size) == 0 ? cause : cause + "; its last row may be cut";
  }
  const bool is_done = !must_widen || (::fcntl(file.get(), F_SETFL, 0) == 0 && ::lseek(file.get(), 0, SEEK_SET) == 0 &&
                                       file.write_all(std::string_view(text).substr(0, rewritten)));
  return is_done ? "" : errno_text();
}

}  // namespace

CallLog* CallLog::instance() {
  static CallLog* const log = []() -> CallLog* {
    const char* variable = std::getenv("GEMMDOCK_LOG");
    const std::string target = variable != nullptr ? variable : "";
    if (target.empty() || target == "0") return nullptr;
    static auto* const created = new CallLog(target == "stderr" || target == "1" ? "" : absolute(target));
    std::atexit([] {
      const std::lock_guard lock(created->mutex_);
      created->exiting_ = true;
      created->flush();
    });
    pthread_atfork(nullptr, nullptr, [] { created->start_afresh_in_child(); });
    return created;
  }();
  return log;
}

// The parent reports the calls made before a fork. Another of its threads may have been changing the table.
void CallLog::start_afresh_in_child() noexcept {
  new (&mutex_) std::mutex;
  new (&table_) Table;
  read_counters_ = nullptr;
}

CallLog::Entry& CallLog::entry_of(const LoggedShape& shape) {
  auto& [entries, places, names] = table_;
  const ProblemKey& problem = shape.problem;
  const uint64_t hash = hash_bytes(std::array{problem.m, problem.n, problem.k, problem.batch});
  size_t probe = hash % places.size();
  for (; places[probe] != 0; probe = (probe + 1) % places.size()) {
    if (Entry& entry = entries[places[probe] - 1]; entry.shape == shape) return entry;
  }
  if (entries.size() == kCounters) {
    flush();
    entries.clear();
    places.fill(0);
    probe = hash % places.size();
  }
  entries.push_back({.shape = shape, .recomputed_before = totals_[entries.size()]});
  places[probe] = static_cast<uint16_t>(entries.size());
  return entries.back();
}

void CallLog::add(const LoggedShape& shape, std::string_view served_by, std::string_view reason) noexcept try {
  const ProblemKey& problem = shape.problem;
  if (std::min({problem.m, problem.n, problem.k, problem.batch}) < 1) return;
  const std::lock_guard lock(mutex_);
  Entry& entry = entry_of(shape);
  const auto is_same = [&](const Tally& tally) { return tally.served_by == served_by && tally.reason == reason; };
  if (is_same(entry.first)) {
    ++entry.first.count;
  } else if (const auto other = std::ranges::find_if(entry.others, is_same); other != entry.others.end()) {
    ++other->count;
  } else {
    const Tally tally{*table_.names.emplace(served_by).first, reason, 1};
    (entry.first.served_by.empty() ? entry.first : entry.others.emplace_back()) = tally;
  }
  if (exiting_ || std::abs(std::time(nullptr) - flushed_at_) > kSecondsBetweenFlushes) flush();
} catch (const std::bad_alloc&) {  // A lost row must not fail the program's call.
}

std::optional<size_t> CallLog::counter_for(const LoggedShape& shape, CounterReader read) noexcept try {
  const std::lock_guard lock(mutex_);
  read_counters_ = read;
  Entry& entry = entry_of(shape);
  entry.is_counted = true;
  return &entry - table_.entries.data();
} catch (const std::bad_alloc&) {
  return std::nullopt;
}

std::string CallLog::take_rows() {
  const bool has_totals = read_counters_ != nullptr && read_counters_(totals_);
  std::map<LoggedShape, Entry*> in_order;
  for (Entry& entry : table_.entries) {
    if (!entry.first.served_by.empty()) in_order[entry.shape] = &entry;
  }
  std::string rows;
  for (const auto& [shape, found] : in_order) {
    Entry& entry = *found;
    const ProblemKey& problem = shape.problem;
    std::vector<Tally> calls = std::exchange(entry.others, {});
    calls.push_back(std::exchange(entry.first, {}));
    std::ranges::sort(calls);
    double served_elements = 0;
    for (const Tally& tally : calls) {
      if (tally.reason.empty())
        served_elements += double(tally.count) * double(problem.m) * double(problem.n) * double(problem.batch);
    }
    const uint64_t recomputed = totals_[found - table_.entries.data()];
    for (const auto& [served_by, reason, count] : calls) {
      for (const uint8_t transpose : {problem.transpose_a, problem.transpose_b})
        rows.append(kTransposeNames[transpose]).append(",");
      for (const int64_t number : {problem.m, problem.n, problem.k, problem.batch, static_cast<int64_t>(count)})
        rows += std::to_string(number) + ',';
      rows.append(shape.function).append(",").append(served_by).append(",").append(reason).append(",");
      if (reason.empty() && entry.is_counted && has_totals)
        rows += share_text(std::min(1.0, static_cast<double>(recomputed - entry.recomputed_before) / served_elements));
      rows.append(",1").append(routine_cells(problem)).append("\n");
    }
    if (served_elements > 0) entry.recomputed_before = recomputed;
  }
  return rows;
}

void CallLog::flush() noexcept try {
  flushed_at_ = std::time(nullptr);
  const bool has_routines =
      std::ranges::any_of(table_.entries, [](const Entry& entry) { return !is_real_gemm(entry.shape.problem); });
  const std::string rows = take_rows();
  const std::string failure = rows.empty() ? "" : append(path_, rows, has_routines);
  if (failure.empty() || warned_) return;
  warned_ = true;
  std::fprintf(stderr, "gemmdock: cannot write the log %s: %s\n", path_.c_str(), failure.c_str());
} catch (const std::bad_alloc&) {  // As in add().
}

}  // namespace gemmdock::core
