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

// Returns the cause of a failure. Under the lock, so that one header is written and a failed write can be taken back.
std::string append(const std::string& path, const std::string& rows) {
  const Descriptor file(path.empty() ? ::dup(STDERR_FILENO)
                                     : ::open(path.c_str(), O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0666));
  if (!file.is_open()) return errno_text();
  struct stat status {};
  const bool is_file = !path.empty() && ::fstat(file.get(), &status) == 0 && S_ISREG(status.st_mode);
  if (!is_file) return file.write_all(std::string(kHeader) + rows) ? "" : errno_text();

  while (::flock(file.get(), LOCK_EX) != 0 && errno == EINTR) {
  }
  const off_t old_size = ::lseek(file.get(), 0, SEEK_END);
  std::string start(kHeader.size(), '\0');
  if (old_size > 0 && (::pread(file.get(), start.data(), start.size(), 0) < 0 || start != kHeader)) {
    return "it holds something other than a log of this version";
  }
  if (file.write_all(old_size > 0 ? rows : std::string(kHeader) + rows)) return {};
  const std::string cause = errno_text();
  return ::ftruncate(file.get(), old_size) == 0 ? cause : cause + "; its last row may be cut";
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
      rows.append(problem.transpose_a ? "T," : "N,").append(problem.transpose_b ? "T," : "N,");
      for (const int64_t number : {problem.m, problem.n, problem.k, problem.batch, static_cast<int64_t>(count)})
        rows += std::to_string(number) + ',';
      rows.append(shape.function).append(",").append(served_by).append(",").append(reason).append(",");
      if (reason.empty() && entry.is_counted && has_totals)
        rows += share_text(std::min(1.0, static_cast<double>(recomputed - entry.recomputed_before) / served_elements));
      rows += ",1\n";
    }
    if (served_elements > 0) entry.recomputed_before = recomputed;
  }
  return rows;
}

void CallLog::flush() noexcept try {
  flushed_at_ = std::time(nullptr);
  const std::string rows = take_rows();
  const std::string failure = rows.empty() ? "" : append(path_, rows);
  if (failure.empty() || warned_) return;
  warned_ = true;
  std::fprintf(stderr, "gemmdock: cannot write the log %s: %s\n", path_.c_str(), failure.c_str());
} catch (const std::bad_alloc&) {  // As in add().
}

}  // namespace gemmdock::core
