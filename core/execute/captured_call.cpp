#include "core/execute/captured_call.hpp"

#include "core/execute/attempt.hpp"

namespace gemmdock::core {
namespace {

// Sharing adds three nodes, of a microsecond or two each.
constexpr double kLeastSecondsForSharing = 80e-6;
constexpr size_t kStepsForSharing = 2;

class CapturedCall {
 public:
  CapturedCall(Dispatcher& dispatcher, GpuSite& site, const Canonical& call, const Wish& wish,
               cuda::StreamHandle stream)
      : dispatcher_(dispatcher),
        site_(site),
        call_(call),
        wish_(wish),
        stream_(stream),
        usual_(dispatcher, site, call, wish, stream, true) {}

  Outcome capture() {
    const uint64_t most = site_.most_workspace_for_a_captured_call();
    if (usual_.prepared().workspace_bytes > most) usual_.take_smaller_plan(most);
    if (usual_.prepared().workspace_bytes == 0 || wish_.dry_run) return usual_.submit({});
    find_reserve_plan();
    const size_t steps = usual_.step_count() + (reserve_ ? reserve_->step_count() + kStepsForSharing : 0);

    std::optional<SharedBlockClaim> claim;
    const Prepared* const first_choice = &usual_.prepared();
    const auto acquire = [&](WorkspaceDemand demand) {
      demand.can_share = reserve_ && &usual_.prepared() == first_choice;
      WorkspaceLease own = site_.workspace(stream_, demand, true);
      if (own.room() && demand.can_share) claim = site_.claim_shared_block(stream_, demand.bytes);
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
  void find_reserve_plan() {
    const Prepared& usual = usual_.prepared();
    if (usual.seconds < kLeastSecondsForSharing || (usual.variant->traits.features & GEMMDOCK_FEATURE_CONDITION) == 0)
      return;
    conditional_call_.problem.features |= GEMMDOCK_FEATURE_CONDITION;
    reserve_wish_.only_if_faster = false;
    reserve_wish_.workspace_cap = 0;
    try {
      reserve_.emplace(dispatcher_, site_, conditional_call_, reserve_wish_, stream_, true);
    } catch (const Error& error) {
      if (error.status() != GEMMDOCK_NOT_SUPPORTED) throw;
    }
  }

  Outcome capture_both_plans(SharedBlockClaim claim) {
    gemmdock_operands operands = call_.operands;
    operands.condition = &claim.table->claims[claim.index].has_block;
    reserve_->record(operands, nullptr);
    operands.condition_value = 1;
    usual_.record(operands, claim.block, GEMMDOCK_FEATURE_CONDITION);
    const auto capture_lock_step = [&](bool unlocks) {
      host_kernels().capture_one_thread("try_lock_or_unlock", {&claim.table, &claim.index, &unlocks}, stream_);
    };
    capture_lock_step(false);
    try {
      usual_.run(nullptr);
      reserve_->run(nullptr);
      capture_lock_step(true);
    } catch (const std::exception& error) {
      throw Error(GEMMDOCK_EXECUTION_FAILED, error.what());
    }
    return usual_.outcome();
  }

  LoadedPlugin& host_kernels() { return site_.load(dispatcher_.host_plugin()); }

  Dispatcher& dispatcher_;
  GpuSite& site_;
  const Canonical& call_;
  const Wish& wish_;
  cuda::StreamHandle stream_;
  Canonical conditional_call_ = call_;
  Wish reserve_wish_ = wish_;
  Attempt usual_;
  std::optional<Attempt> reserve_;
};

}  // namespace

Outcome capture_within_budget(Dispatcher& dispatcher, GpuSite& site, const Canonical& call, const Wish& wish,
                              cuda::StreamHandle stream) {
  return CapturedCall(dispatcher, site, call, wish, stream).capture();
}

}  // namespace gemmdock::core
