#include "tools/workbench/bench/gpu_trace.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <mutex>
#include <utility>

#include "core/support/error.hpp"
#include "tools/workbench/bench/statistics.hpp"
#include "tools/workbench/bench/toolkit.hpp"

namespace gemmdock::bench {
namespace {

constexpr std::array kTracedKinds{1, 2, 10};  // Copies, fills and concurrent kernels.

// How the records of all three kinds begin.
struct Activity {
  std::array<uint64_t, 2> head;
  uint64_t start, end;  // Nanoseconds.
};

struct Span {
  uint64_t start = UINT64_MAX, end = 0;
};

template <class... Arguments>
int attempt(const char* name, Arguments... arguments) {
  static void* const library = open_toolkit_library("libcupti.so");
  if (library == nullptr) {
    core::fail(GEMMDOCK_SYSTEM_ERROR, "timing a launcher needs CUPTI: install the CUDA Toolkit, or set CUDA_HOME");
  }
  return reinterpret_cast<int (*)(Arguments...)>(dlsym(library, name))(arguments...);
}

template <class... Arguments>
void cupti(const char* name, Arguments... arguments) {
  if (const int result = attempt(name, arguments...); result != 0)
    core::fail(GEMMDOCK_SYSTEM_ERROR, "cannot time a launcher: {} gives error {}; is a profiler attached?", name,
               result);
}

// Traces while it lives, so that other contenders run as they would alone.
class Trace {
 public:
  Trace() {
    cupti("cuptiActivityRegisterCallbacks", &lend_buffer, &read_buffer);
    for (const int kind : kTracedKinds) cupti("cuptiActivityEnable", kind);
  }
  ~Trace() {  // NOLINT(bugprone-exception-escape): the constructor has found the library.
    for (const int kind : kTracedKinds) attempt("cuptiActivityDisable", kind);
  }
  Trace(const Trace&) = delete;
  Trace& operator=(const Trace&) = delete;

  // Of the work since the last time.
  static Span take_span() {
    cupti("cuptiActivityFlushAll", uint32_t{1});
    const std::lock_guard lock(mutex);
    return std::exchange(span, {});
  }

 private:
  static void lend_buffer(uint8_t** buffer, size_t* bytes, size_t* most_records) {
    *bytes = 1 << 16;
    *buffer = static_cast<uint8_t*>(std::malloc(*bytes));
    *most_records = 0;
  }

  static void read_buffer(void* /*context*/, uint32_t /*stream*/, uint8_t* buffer, size_t /*bytes*/, size_t used) {
    const std::lock_guard lock(mutex);
    for (Activity* record = nullptr; attempt("cuptiActivityGetNextRecord", buffer, used, &record) == 0;) {
      if (record->start != 0) span = {std::min(span.start, record->start), std::max(span.end, record->end)};
    }
    std::free(buffer);
  }

  static inline std::mutex mutex;
  static inline Span span;
};

}  // namespace

double traced_seconds(const Work& call, int64_t count) {
  const Trace trace;
  // The first call under a new trace pays for setting it up.
  call();
  Trace::take_span();
  double seconds = 0;
  for (int64_t i = 0; i < count; ++i) {
    call();
    const Span span = Trace::take_span();
    if (span.end == 0) core::fail(GEMMDOCK_SYSTEM_ERROR, "cannot time a launcher: CUPTI saw no work on the GPU");
    seconds += 1e-9 * static_cast<double>(span.end - span.start);
  }
  return seconds;
}

double measure_launch_gap(Backend& backend) {
  constexpr int64_t kLaunches = 32, kRounds = 5, kBytes = 4096;
  const Memory memory = backend.allocate(kBytes);
  const Work fill = [&] { backend.fill(memory.get(), 1, kBytes); };
  const Work fill_many = [&] {
    for (int64_t i = 0; i < kLaunches; ++i) fill();
  };
  const Work fill_and_wait = [&] {
    fill();
    backend.wait();
  };
  std::vector<double> gaps(kRounds);
  for (double& gap : gaps) {
    const double with_gaps = backend.time(fill, fill_many).seconds;
    gap = (with_gaps - traced_seconds(fill_and_wait, kLaunches)) / kLaunches;
  }
  return std::max(median_of(gaps).value, 0.0);
}

}  // namespace gemmdock::bench
