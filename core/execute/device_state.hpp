// Where calls run: the CPU, or one CUDA context.
#pragma once

#include <atomic>

#include "core/cuda/context.hpp"
#include "core/execute/devices.hpp"
#include "core/execute/graph_workspaces.hpp"
#include "core/execute/loaded_plugin.hpp"
#include "core/execute/staging/stage.hpp"
#include "core/execute/stream_workspaces.hpp"

namespace gemmdock::core {

// A device with the plugins that have been made ready on it.
class DeviceState {
 public:
  DeviceState(Device device, const cuda::JitOptions& jit, uint64_t id)
      : device_(std::move(device)), jit_(jit), id_(id) {}

  [[nodiscard]] const Device& device() const { return device_; }
  [[nodiscard]] uint64_t id() const { return id_; }  // The context's; unused on the CPU.

  LoadedPlugin& load(const Plugin& plugin);

  template <class Visit>
  void for_each_plugin(const Visit& visit) {
    plugins_.for_each(visit);
  }

 private:
  Device device_;
  cuda::JitOptions jit_;
  uint64_t id_;
  ReadMostlyMap<LoadedPlugin> plugins_;
};

class GpuState : public DeviceState {
 public:
  GpuState(const cuda::ContextScope& context, const Settings& settings);

  [[nodiscard]] cuda::ContextHandle context() const { return context_; }

  WorkspaceLease workspace(cuda::StreamHandle stream, WorkspaceDemand demand, bool capturing);
  void review_next_refusal() { stream_workspaces_.review_next_refusal(); }
  std::optional<SharedBlockClaim> claim_shared_block(cuda::StreamHandle stream, uint64_t bytes);
  [[nodiscard]] uint64_t most_workspace_for_a_captured_call() const { return graph_workspaces_.most_for_one_call(); }
  // A graph may outlive the handle, and needs its kernels.
  void keep_modules_for_graphs() { captured_ = true; }

  // For matrices in host memory: one stage for each worker on this GPU. Only its worker may use one.
  Stage& stage(uint64_t worker);
  [[nodiscard]] uint64_t staged_bytes();

  // Forgets all that belonged to the context, which has ended.
  void abandon();

  // Waits for the context's work and frees what the state holds, if the context is still alive.
  static void destroy(std::unique_ptr<GpuState> state) noexcept;

 private:
  cuda::ContextHandle context_;
  GraphWorkspaces graph_workspaces_;
  StreamWorkspaces stream_workspaces_;
  ReadMostlyMap<std::unique_ptr<Stage>> stages_;
  std::atomic<bool> captured_{false};
  bool abandoned_ = false;
};

}  // namespace gemmdock::core
