#include "tools/workbench/bench/gpu_trace.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <cstdlib>
#include <mutex>
#include <utility>

#include "core/support/error.hpp"
#include "tools/workbench/bench/toolkit.hpp"

namespace gemmdock::bench {
namespace {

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
    seconds += kLaunchSeconds + 1e-9 * static_cast<double>(span.end - span.start);
  }
  return seconds;
}

}  // namespace gemmdock::bench
