#include "core/execute/device_state.hpp"

#include <utility>

namespace gemmdock::core {

LoadedPlugin& DeviceState::load(const Plugin& plugin) {
  return plugins_.find_or_add(reinterpret_cast<uintptr_t>(&plugin), [&] {
    std::optional<cuda::RelaxedCapture> relaxed;
    if (device_.is_gpu()) relaxed.emplace();
    return LoadedPlugin(plugin, device_.traits, jit_);
  });
}

GpuState::GpuState(const cuda::ContextScope& context, const Settings& settings)
    : DeviceState(gpu_device(context.gpu(), settings), settings.jit, context.id()),
      context_(context.handle()),
      graph_workspaces_(context.gpu(), device().traits.workspace_cap, settings.graph_workspace_cap),
      stream_workspaces_(context.gpu(), device().traits.workspace_cap, graph_workspaces_.held_bytes()) {}

WorkspaceLease GpuState::workspace(cuda::StreamHandle stream, WorkspaceDemand demand, bool capturing) {
  const cuda::RelaxedCapture relaxed;
  if (!capturing) return stream_workspaces_.acquire(stream, demand);
  WorkspaceLease lease = graph_workspaces_.acquire(stream, demand);
  stream_workspaces_.make_way_for_graphs();
  return lease;
}

std::optional<SharedBlockClaim> GpuState::claim_shared_block(cuda::StreamHandle stream, uint64_t bytes) {
  const cuda::RelaxedCapture relaxed;
  const std::optional<SharedBlockClaim> claim = graph_workspaces_.claim_shared_block(stream, bytes);
  stream_workspaces_.make_way_for_graphs();
  return claim;
}

Stage& GpuState::stage(uint64_t worker) {
  return *stages_.find_or_add(worker, [&] { return std::make_unique<Stage>(device().id.index); });
}

uint64_t GpuState::staged_bytes() {
  uint64_t bytes = 0;
  stages_.for_each([&](const std::unique_ptr<Stage>& stage) { bytes += stage->pool.reserved_bytes(); });
  return bytes;
}

void GpuState::abandon() {
  if (std::exchange(abandoned_, true)) return;
  for_each_plugin([](LoadedPlugin& plugin) { plugin.abandon(); });
  stream_workspaces_.abandon();
  stages_.for_each(
      [](std::unique_ptr<Stage>& stage) { const cuda::MemoryPool survivor = std::move(stage.release()->pool); });
}

void GpuState::destroy(std::unique_ptr<GpuState> state) noexcept {
  // The objects are the parent's, and no driver call is safe here.
  if (cuda::in_forked_child()) return static_cast<void>(state.release());

  const cuda::Driver& api = *cuda::loaded_driver();
  cuda::ContextHandle context = state->context_;
  unsigned long long id = 0;
  const bool alive = !state->abandoned_ && api.context_id.attempt(context, &id) == cuda::kSuccess && id == state->id();
  if (!alive || api.push_context.attempt(context) != cuda::kSuccess) return state->abandon();

  api.synchronize_context.attempt();
  if (state->captured_) state->for_each_plugin([](LoadedPlugin& plugin) { plugin.abandon(); });
  state.reset();
  api.pop_context.attempt(&context);
}

}  // namespace gemmdock::core
