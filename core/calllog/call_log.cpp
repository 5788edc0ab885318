#include "core/calllog/call_log.hpp"

#include <fcntl.h>
#include <pthread.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <algorithm>
#include <atomic>
#include <charconv>
#include <cstdio>
#include <cstdlib>
#include <memory>

#include "core/support/descriptor.hpp"

namespace gemmdock::core {
namespace {

constexpr std::string_view kHeader =
    "transa,transb,m,n,k,batch,count,function,served_by,reason,recomputed_share,log_version\n";
constexpr auto kFlushInterval = std::chrono::minutes(1);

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
    auto* created = new CallLog(target == "stderr" || target == "1" ? "" : absolute(target));
    std::atexit([] {
      const std::lock_guard lock(instance()->mutex_);
      instance()->exiting_ = true;
      instance()->flush();
    });
    // The parent reports the calls made before a fork.
    pthread_atfork([] { instance()->mutex_.lock(); }, [] { instance()->mutex_.unlock(); },
                   [] {
                     for (auto& [shape, entry] : instance()->entries_) entry.calls.clear();
                     instance()->mutex_.unlock();
                   });
    return created;
  }();
  return log;
}

CallLog::Entry& CallLog::entry_of(const LoggedShape& shape) {
  if (const auto found = entries_.find(shape); found != entries_.end()) return found->second;
  if (entries_.size() == kMostShapes) {
    flush();
    entries_.clear();
  }
  const size_t counter = entries_.size();
  return entries_[shape] = {counter, std::atomic_ref(counters_[counter]).load()};
}

void CallLog::add(const LoggedShape& shape, std::string_view served_by, std::string_view reason) noexcept try {
  if (std::min({shape.m, shape.n, shape.k, shape.batch}) < 1) return;
  const std::lock_guard lock(mutex_);
  ++entry_of(shape).calls[{std::string(served_by), reason}];
  if (exiting_ || std::chrono::steady_clock::now() - flushed_at_ > kFlushInterval) flush();
} catch (const std::bad_alloc&) {  // A lost row must not fail the program's call.
}

uint64_t* CallLog::counter_for(const LoggedShape& shape) noexcept try {
  const std::lock_guard lock(mutex_);
  Entry& entry = entry_of(shape);
  entry.is_counted = true;
  return &counters_[entry.counter];
} catch (const std::bad_alloc&) {
  return nullptr;
}

std::string CallLog::take_rows() {
  std::string rows;
  for (auto& [shape, entry] : entries_) {
    double served_elements = 0;
    for (const auto& [outcome, count] : entry.calls) {
      if (outcome.second.empty())
        served_elements += double(count) * double(shape.m) * double(shape.n) * double(shape.batch);
    }
    const uint64_t recomputed = std::atomic_ref(counters_[entry.counter]).load();
    for (const auto& [outcome, count] : entry.calls) {
      const auto& [served_by, reason] = outcome;
      rows.append(shape.transpose_a ? "T," : "N,").append(shape.transpose_b ? "T," : "N,");
      for (const int64_t number : {shape.m, shape.n, shape.k, shape.batch, static_cast<int64_t>(count)})
        rows += std::to_string(number) + ',';
      rows.append(shape.function).append(",").append(served_by).append(",").append(reason).append(",");
      if (reason.empty() && entry.is_counted)
        rows += share_text(std::min(1.0, static_cast<double>(recomputed - entry.recomputed_before) / served_elements));
      rows += ",1\n";
    }
    if (served_elements > 0) entry.recomputed_before = recomputed;
    entry.calls.clear();
  }
  return rows;
}

void CallLog::flush() noexcept try {
  flushed_at_ = std::chrono::steady_clock::now();
  const std::string rows = take_rows();
  const std::string failure = rows.empty() ? "" : append(path_, rows);
  if (failure.empty() || warned_) return;
  warned_ = true;
  std::fprintf(stderr, "gemmdock: cannot write the log %s: %s\n", path_.c_str(), failure.c_str());
} catch (const std::bad_alloc&) {  // As in add().
}

}  // namespace gemmdock::core
