#pragma once

namespace gemmdock::core {

// An NVTX range. It costs a test of one pointer unless a profiler is attached.
class TraceRange {
 public:
  explicit TraceRange(const char* label);
  ~TraceRange();
  TraceRange(const TraceRange&) = delete;
  TraceRange& operator=(const TraceRange&) = delete;
};

}  // namespace gemmdock::core
