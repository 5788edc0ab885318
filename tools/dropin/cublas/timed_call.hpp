// For the summary: times a few calls of each shape between two events, which are read later, so the program never
// waits.
#pragma once

#include <gemmdock/gemmdock.h>

#include "core/calllog/call_log.hpp"
#include "tools/dropin/common/summary_table.hpp"

namespace gemmdock::cublas {

struct TimingSlot;

class TimedCall {
 public:
  // Just before the call is served or forwarded. Does nothing unless it is this call's turn; then the call gets a
  // counter of recomputed elements, which is the log's if there is one.
  void begin(gemmdock_call& call, const core::LoggedShape& shape, core::CallLog* log) noexcept;
  // Just after. The time will go to `row`, unless that is null.
  void end(dropin::SummaryRow* row) noexcept;

 private:
  TimingSlot* slot_ = nullptr;
};

// Describes the current context's GPU, unless some process has described one.
void describe_gpu(dropin::SummaryTable& table) noexcept;

}  // namespace gemmdock::cublas
