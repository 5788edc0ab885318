#include "core/execute/submission.hpp"

#include "core/execute/trace_range.hpp"
#include "core/support/fork_guard.hpp"

namespace gemmdock::core {

Submission::Submission(Dispatcher& dispatcher, DeviceState& state, const Canonical& call, const CallOptions& options,
                       cuda::StreamHandle stream, bool capturing)
    : dispatcher_(dispatcher),
      state_(state),
      call_(call),
      options_(options),
      stream_(stream),
      device_(limited_device(state, options, capturing)) {
  select();
  if (prepared_->variant == nullptr) throw Error(GEMMDOCK_NOT_SUPPORTED, prepared_->label);
}

void Submission::select() { prepared_ = &dispatcher_.select(*scratch_, state_, call_.problem, device_, options_); }

Outcome Submission::outcome() const {
  const Device& place = state_.device();
  return {prepared_->variant, prepared_->workspace_bytes, prepared_->seconds, place.is_gpu() ? place.id.index : -1};
}

size_t Submission::step_count() const {
  gemmdock_operands operands = invented_operands(call_.problem);
  if (has_one_matrix_twice(call_.operands)) operands.b = operands.a, operands.b_array = operands.a_array;
  Plan plan;
  plan.record(*prepared_->variant, call_.problem, device_, operands,
              prepared_->workspace_bytes > 0 ? invented_workspace() : nullptr);
  return plan.steps().size();
}

void Submission::take_smaller_plan(uint64_t room, size_t most_steps, const std::string& shortage) {
  const Prepared& larger = *prepared_;
  for (device_.workspace_cap = room; select(), prepared_->variant != nullptr; device_.workspace_cap /= 8) {
    if (most_steps == SIZE_MAX || device_.workspace_cap == 0 || step_count() <= most_steps) return;
  }
  if (!shortage.empty()) fail(GEMMDOCK_OUT_OF_MEMORY, "{}: {}", larger.variant->name, shortage);
  fail(GEMMDOCK_OUT_OF_MEMORY, "{} needs {} of workspace, but the cap, graphs and the free memory leave {}",
       larger.variant->name, format_bytes(larger.workspace_bytes), format_bytes(room));
}

void Submission::record(const gemmdock_operands& operands, void* workspace, uint32_t added_features) {
  gemmdock_problem problem = call_.problem;
  problem.features |= added_features;
  Scratch& scratch = *scratch_;
  scratch.tensor_maps.use_context(state_.id());
  scratch.plan.record(*prepared_->variant, problem, device_, operands, workspace, &scratch.tensor_maps);
}

void Submission::run(cuda::GraphCache* graphs) {
  Scratch& scratch = *scratch_;
  const TraceRange range(prepared_->label.c_str());
  std::optional<ForkGuard::Pause> forks_allowed;
  if (!state_.device().is_gpu()) forks_allowed.emplace();
  prepared_->plugin->run(scratch.plan, *prepared_->variant, {stream_, device_.capturing != 0, graphs},
                         scratch.arguments);
}

Outcome Submission::submit(WorkspaceLease lease) {
  if (options_.dry_run) return outcome();
  record(call_.operands, lease.address());
  run(lease.graphs());
  try {
    lease.end();
  } catch (const std::exception& error) {
    throw Error(GEMMDOCK_EXECUTION_FAILED, error.what());
  }
  return outcome();
}

}  // namespace gemmdock::core
