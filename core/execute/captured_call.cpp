#include "core/execute/captured_call.hpp"

#include "core/execute/submission.hpp"

namespace gemmdock::core {
namespace {

// Sharing adds three nodes, of a microsecond or two each.
constexpr double kLeastSecondsForSharing = 80e-6;
constexpr size_t kStepsForSharing = 2;

class CapturedCall {
 public:
  CapturedCall(Dispatcher& dispatcher, GpuState& state, const Canonical& call, const CallOptions& options,
               cuda::StreamHandle stream)
      : dispatcher_(dispatcher),
        state_(state),
        call_(call),
        options_(options),
        stream_(stream),
        usual_(dispatcher, state, call, options, stream, true) {}

  Outcome capture() {
    const uint64_t most = state_.most_workspace_for_a_captured_call();
    if (usual_.prepared().workspace_bytes > most) usual_.take_smaller_plan(most);
    if (usual_.prepared().workspace_bytes == 0 || options_.dry_run) return usual_.submit({});
    find_fallback_plan();
    const size_t steps = usual_.step_count() + (fallback_ ? fallback_->step_count() + kStepsForSharing : 0);

    std::optional<SharedBlockClaim> claim;
    const Prepared* const first_choice = &usual_.prepared();
    const auto acquire = [&](WorkspaceDemand demand) {
      demand.can_share = fallback_ && &usual_.prepared() == first_choice;
      WorkspaceLease own = state_.workspace(stream_, demand, true);
      if (own.room() && demand.can_share) claim = state_.claim_shared_block(stream_, demand.bytes);
      return claim ? WorkspaceLease() : std::move(own);
    };
    WorkspaceLease lease = usual_.lease_workspace(acquire, steps);
    if (claim) return capture_both_plans(*claim);
    for (size_t step = usual_.step_count(); step < steps; ++step)
      host_kernels().capture_one_thread("placeholder", {}, stream_);
    return usual_.submit(std::move(lease));
  }

 private:
  // One with no workspace, for the times when another graph has the shared block.
  void find_fallback_plan() {
    const Prepared& usual = usual_.prepared();
    if (usual.seconds < kLeastSecondsForSharing || (usual.variant->traits.features & GEMMDOCK_FEATURE_CONDITION) == 0)
      return;
    conditional_call_.problem.features |= GEMMDOCK_FEATURE_CONDITION;
    fallback_options_.only_if_faster = false;
    fallback_options_.workspace_cap = 0;
    try {
      fallback_.emplace(dispatcher_, state_, conditional_call_, fallback_options_, stream_, true);
    } catch (const Error& error) {
      if (error.status() != GEMMDOCK_NOT_SUPPORTED) throw;
    }
  }

  Outcome capture_both_plans(SharedBlockClaim claim) {
    gemmdock_operands operands = call_.operands;
    operands.condition = &claim.table->claims[claim.index].has_block;
    fallback_->record(operands, nullptr);
    operands.condition_value = 1;
    usual_.record(operands, claim.block, GEMMDOCK_FEATURE_CONDITION);
    const auto capture_lock_step = [&](bool unlocks) {
      host_kernels().capture_one_thread("try_lock_or_unlock", {&claim.table, &claim.index, &unlocks}, stream_);
    };
    capture_lock_step(false);
    try {
      usual_.run(nullptr);
      fallback_->run(nullptr);
      capture_lock_step(true);
    } catch (const std::exception& error) {
      throw Error(GEMMDOCK_EXECUTION_FAILED, error.what());
    }
    return usual_.outcome();
  }

  LoadedPlugin& host_kernels() { return state_.load(dispatcher_.host_plugin()); }

  Dispatcher& dispatcher_;
  GpuState& state_;
  const Canonical& call_;
  const CallOptions& options_;
  cuda::StreamHandle stream_;
  Canonical conditional_call_ = call_;
  CallOptions fallback_options_ = options_;
  Submission usual_;
  std::optional<Submission> fallback_;
};

}  // namespace

Outcome capture_within_budget(Dispatcher& dispatcher, GpuState& state, const Canonical& call,
                              const CallOptions& options, cuda::StreamHandle stream) {
  return CapturedCall(dispatcher, state, call, options, stream).capture();
}

}  // namespace gemmdock::core
