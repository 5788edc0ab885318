#include "core/execute/captured_call.hpp"

#include <algorithm>

#include "core/execute/submission.hpp"

namespace gemmdock::core {
namespace {

// Sharing adds three nodes, of a microsecond or two each.
constexpr double kLeastSecondsForSharing = 80e-6;
constexpr size_t kStepsForSharing = 2;

template <class Call, class... Arguments>
void emplace_if_supported(std::optional<Call>& call, Arguments&&... arguments) {
  try {
    call.emplace(std::forward<Arguments>(arguments)...);
  } catch (const Error& error) {
    if (error.status() != GEMMDOCK_NOT_SUPPORTED && error.status() != GEMMDOCK_OUT_OF_MEMORY) throw;
  }
}

class CapturedCall {
 public:
  CapturedCall(Dispatcher& dispatcher, GpuState& state, const Canonical& call, const CallOptions& options,
               cuda::StreamHandle stream)
      : dispatcher_(dispatcher),
        state_(state),
        call_(call),
        options_(options),
        stream_(stream),
        usual_(dispatcher, state, call, options, stream, true) {
    const uint64_t most = state_.most_workspace_for_a_captured_call();
    if (usual_.prepared().workspace_bytes > most) usual_.take_smaller_plan(most);
    if (usual_.prepared().workspace_bytes > 0) find_fallback_plan();
    least_nodes_ = usual_.step_count();
    nodes_to_share_ = least_nodes_ + (fallback_ ? fallback_->step_count() + kStepsForSharing : 0);
  }

  [[nodiscard]] size_t least_nodes() const { return least_nodes_; }
  [[nodiscard]] size_t nodes_to_share() const { return nodes_to_share_; }

  // `nodes` is least_nodes() or more.
  Outcome capture(size_t nodes) {
    if (options_.dry_run) return usual_.outcome();
    std::optional<SharedBlockClaim> claim;
    const Prepared* const first_choice = &usual_.prepared();
    const auto acquire = [&](WorkspaceDemand demand) {
      demand.can_share = fallback_ && nodes_to_share_ <= nodes && &usual_.prepared() == first_choice;
      WorkspaceLease own = state_.workspace(stream_, demand, true);
      if (own.room() && demand.can_share) claim = state_.claim_shared_block(stream_, demand.bytes);
      return claim ? WorkspaceLease() : std::move(own);
    };
    WorkspaceLease lease = usual_.lease_workspace(acquire, nodes);
    const size_t own_nodes = &usual_.prepared() == first_choice ? least_nodes_ : usual_.step_count();
    for (size_t node = claim ? nodes_to_share_ : own_nodes; node < nodes; ++node)
      host_kernels().capture_one_thread("placeholder", {}, stream_);
    return claim ? capture_both_plans(*claim) : usual_.submit(std::move(lease));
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
    emplace_if_supported(fallback_, dispatcher_, state_, conditional_call_, fallback_options_, stream_, true);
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
  size_t least_nodes_ = 0, nodes_to_share_ = 0;
};

// The same problem, on three matrices of its own that start where an allocation does. Nothing if it has such already.
std::optional<Canonical> with_ordinary_operands(Canonical call) {
  gemmdock_problem& problem = call.problem;
  const bool is_aligned = (problem.features & GEMMDOCK_FEATURE_POINTER_ARRAYS) != 0 ||
                          std::min({problem.alignment_a, problem.alignment_b, problem.alignment_c}) == kMaxAlignment;
  if (is_aligned && !has_one_matrix_twice(call.operands)) return std::nullopt;
  if (!is_aligned) problem.alignment_a = problem.alignment_b = problem.alignment_c = kMaxAlignment;
  call.operands = invented_operands(problem);
  return call;
}

}  // namespace

Outcome capture_within_budget(Dispatcher& dispatcher, GpuState& state, const Canonical& call,
                              const CallOptions& options, cuda::StreamHandle stream) {
  CapturedCall own(dispatcher, state, call, options, stream);
  const std::optional<Canonical> ordinary_call = with_ordinary_operands(call);
  std::optional<CapturedCall> other;
  if (ordinary_call) emplace_if_supported(other, dispatcher, state, *ordinary_call, options, stream);
  const size_t nodes = (other ? *other : own).nodes_to_share();
  if (own.least_nodes() <= nodes) return own.capture(nodes);

  // A plan with no workspace launches less. A product with its own transpose would lose too much by that.
  CallOptions lean_options = options;
  lean_options.only_if_faster = false;  // Forwarded, the call would have the vendor's nodes.
  lean_options.workspace_cap = 0;
  other.reset();
  if (!has_one_matrix_twice(call.operands)) emplace_if_supported(other, dispatcher, state, call, lean_options, stream);
  return other && other->least_nodes() <= nodes ? other->capture(nodes) : own.capture(own.nodes_to_share());
}

}  // namespace gemmdock::core
