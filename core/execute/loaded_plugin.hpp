#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/cuda/graph_cache.hpp"
#include "core/cuda/module.hpp"
#include "core/execute/plan.hpp"
#include "core/support/read_mostly_map.hpp"

namespace gemmdock::core {

// A plugin made ready in one context, or on the CPU: its module, its kernels and what its open hook stored.
// On a GPU, the context must be current for everything but abandon().
class LoadedPlugin {
 public:
  // Throws GEMMDOCK_PLUGIN_ERROR, naming the plugin, with the JIT log.
  LoadedPlugin(const Plugin& plugin, const gemmdock_device& device, const cuda::JitOptions& jit);
  ~LoadedPlugin();
  LoadedPlugin(const LoadedPlugin&) = delete;
  LoadedPlugin& operator=(const LoadedPlugin&) = delete;

  struct Queue {
    cuda::StreamHandle stream;
    bool capturing;
    cuda::GraphCache* graphs;  // May be null.
  };

  // Holds every launch against its kernel.
  void check(const Plan& plan, const Variant& variant);
  // Checks the plan, and only then submits its steps. `arguments` is scratch space.
  void run(const Plan& plan, const Variant& variant, const Queue& queue, std::vector<void*>& arguments);
  // For the host's own kernels.
  void capture_one_thread(const char* name, std::vector<void*> arguments, cuda::StreamHandle stream);

  [[nodiscard]] const Plugin& plugin() const { return plugin_; }
  [[nodiscard]] std::string jit_log() const { return module_ ? module_->jit_log() : std::string(); }
  [[nodiscard]] cuda::Kernel kernel(const char* name) const;

  // Leaves the module and the plugin's state as they are: their context has ended, or a graph may still need them.
  void abandon();

 private:
  struct Launchable {
    cuda::Kernel kernel;
    uint32_t max_threads;
    uint32_t max_dynamic_shared_bytes;
    std::optional<std::vector<size_t>> parameter_bytes;
    bool takes_any_cluster;
  };

  void load_module(const cuda::JitOptions& jit);
  const Launchable& launchable(const char* name);
  void check(const Plan& plan, const Step& step);
  cuda::KernelLaunch launch_of(const Plan& plan, const Step& step, bool capturing, std::vector<void*>& arguments);
  bool launch_as_graph(const Plan& plan, const Queue& queue, std::vector<void*>& arguments);
  void fill(const Step& step, cuda::StreamHandle stream) const;
  void call_back(const Plan& plan, const Step& step, cuda::StreamHandle stream) const;

  const Plugin& plugin_;
  gemmdock_device device_;
  std::optional<cuda::Module> module_;
  bool launches_dependents_ = false;
  ReadMostlyMap<Launchable> kernels_;  // By the name's address, which the ABI keeps fixed.
  void* state_ = nullptr;
  bool must_close_ = false;
};

}  // namespace gemmdock::core
