// One call on its way from a selection to a plan that has its workspace, and into the stream.
#pragma once

#include "core/execute/dispatcher.hpp"
#include "core/support/error.hpp"

namespace gemmdock::core {

class Submission {
 public:
  // Selects. On the CPU the stream is null.
  Submission(Dispatcher& dispatcher, DeviceState& state, const Canonical& call, const CallOptions& options,
             cuda::StreamHandle stream, bool capturing);

  [[nodiscard]] const Prepared& prepared() const { return *prepared_; }
  [[nodiscard]] Scratch& scratch() const { return *scratch_; }
  [[nodiscard]] Outcome outcome() const;
  [[nodiscard]] size_t step_count() const;

  // Selects again under a lower cap, which it lowers further for a plan of at most `most_steps`. Throws
  // GEMMDOCK_OUT_OF_MEMORY if nothing is left.
  void take_smaller_plan(uint64_t room, size_t most_steps = SIZE_MAX, const std::string& shortage = {});

  // Takes smaller plans until `acquire` grants a WorkspaceDemand.
  template <class Acquire>
  WorkspaceLease lease_workspace(const Acquire& acquire, size_t most_steps = SIZE_MAX) {
    for (std::string shortage; !options_.dry_run && prepared_->workspace_bytes > 0;) {
      uint64_t room = prepared_->workspace_bytes / 2;
      try {
        WorkspaceLease lease = acquire(WorkspaceDemand{prepared_->workspace_bytes, options_.is_mandatory()});
        if (!lease.room()) return lease;
        room = *lease.room();
      } catch (const Error& error) {
        if (error.status() != GEMMDOCK_OUT_OF_MEMORY) throw;
        if (options_.is_mandatory()) fail(error.status(), "{}: {}", prepared_->variant->name, error.what());
        shortage = error.what();
      }
      take_smaller_plan(room, most_steps, shortage);
    }
    return {};
  }

  // Nothing runs unless the whole plan is legal.
  void record(const gemmdock_operands& operands, void* workspace, uint32_t added_features = 0);
  void run(cuda::GraphCache* graphs);
  // Both, and the lease's end; in a dry run, neither.
  Outcome submit(WorkspaceLease lease);

 private:
  void select();

  const ScratchLease scratch_;
  Dispatcher& dispatcher_;
  DeviceState& state_;
  const Canonical& call_;
  const CallOptions& options_;
  cuda::StreamHandle stream_;
  gemmdock_device device_;
  const Prepared* prepared_ = nullptr;
};

}  // namespace gemmdock::core
